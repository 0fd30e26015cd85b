"""The kernels under Triton's interpreter, and their twins with an H100's concurrency. test_gpu.py runs this file."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from support import planted_lines, purity

import wordvane
from benchmarks.gpu import report
from benchmarks.gpu.agreement import CASES, disagreement, ragged_corpus
from benchmarks.gpu.devices import Interpreted, Simulated, all_programs, training_on
from benchmarks.quality import SIMILARITY_SETS
from wordvane.backends.gpu import GpuBackend, word2vec
from wordvane.backends.gpu.device import WORKING_BYTES
from wordvane.run import RunOptions

EVERY_METHOD = pytest.mark.parametrize("method", report.METHODS)


def train(source, method, gpu=None, **options):
    with training_on(gpu or Simulated()):
        return wordvane.train(source, method, **{"device": "cuda", "dim": 12, "progress": False} | options)


def launches(method, corpus, epoch=0):
    """The arguments of an epoch's launches."""
    gpu = Simulated()
    with RunOptions(progress=False).start() as run, training_on(gpu), patch.object(gpu, "launch") as launch:
        trainer = GpuBackend(run.device).trainer(method.resolve(corpus), corpus, run, None)
        trainer.advance(epoch, range(trainer.steps))
    return [made.kwargs for made in launch.call_args_list]


@pytest.fixture
def short_steps(monkeypatch):
    monkeypatch.setattr(word2vec, "_IDS_PER_STEP", 4000)
    monkeypatch.setattr(word2vec, "_WINDOWS_PER_SLICE", 100)
    monkeypatch.setattr("wordvane.training.blocks._CELLS_A_GROUP", 300)
    monkeypatch.setattr("wordvane.training.blocks._FEWEST_MEMBERS", 4)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_kernels_match_their_twins(case, together):
    assert disagreement(Interpreted(multiprocessors=2), CASES[case], ragged_corpus(90), together) < 1e-4


@pytest.mark.parametrize("window", [2, 10])
@pytest.mark.parametrize("kind", [wordvane.SkipGram, wordvane.CBOW])
def test_the_kernels_loss_is_word2vecs(kind, window):
    """Noise is always word 0, so the loss can be written down from the text."""
    corpus = ragged_corpus(90)
    (made,) = launches(kind(dim=8, window=window, negative=200, sample=0, epochs=1), corpus)
    made["weights"].normal_(generator=torch.Generator().manual_seed(0))
    Interpreted().launch(
        word2vec.train_tiles, 1, **made | {"noise": 0 * made["noise"], "changed": made["weights"].clone()}
    )
    inputs, outputs = np.split(made["weights"].numpy().astype(float), 2)
    words, lines = made["words"].numpy(), made["lines"].numpy()
    distance = np.abs(np.subtract.outer(*2 * [np.arange(len(words))]))
    pairs = np.maximum(window + 1 - distance, 0) / window * (distance > 0) * np.equal.outer(lines, lines)
    hidden = inputs[words]
    if kind is wordvane.CBOW:
        hidden, pairs = pairs @ hidden / np.maximum(pairs.sum(1), 1e-9)[:, None], np.diag(pairs.any(1))
    losses = np.logaddexp(0, -hidden @ outputs[words].T) + 200 * np.logaddexp(0, hidden @ outputs[0])[:, None]
    assert made["losses"][0].tolist() == pytest.approx([(pairs * losses).sum(), pairs.sum()], rel=1e-4)


@pytest.mark.parametrize(("method", "epochs"), [("skipgram", 3), ("cbow", 3), ("glove", 12)])
def test_the_kernels_find_planted_groups(method, epochs):
    lines = planted_lines(groups=3, size=4, lines=30, length=10, noise=0.1)
    rate = {"learning_rate": 0.2} | ({} if method == "glove" else {"sample": 0})
    assert purity(train(lines, method, Interpreted(), epochs=epochs, **rate), topn=3) > 0.9


@pytest.mark.usefixtures("short_steps")
def test_an_epoch_holds_each_word_once_and_joins_no_lines(planted):
    numbered = [[f"{number}w{place}" for place in range(len(line))] for number, line in enumerate(planted)]
    corpus = wordvane.Corpus(numbered, min_count=1, progress=False)
    line_of = np.array([int(word.partition("w")[0]) for word in corpus.words])
    made = launches(wordvane.SkipGram(dim=1, sample=0), corpus)
    assert len(made) > 1
    assert sorted(torch.cat([step["words"] for step in made]).tolist()) == list(range(corpus.tokens))
    for step in made:
        assert not np.diff(line_of[step["words"]])[np.diff(step["lines"]) == 0].any()
        assert sorted(step["order"].tolist()) == list(range(step["tasks"]))


def test_thinning_and_noise_have_word2vecs_chances():
    corpus = ragged_corpus(50_000)
    (made,) = launches(wordvane.SkipGram(dim=1, sample=0.01), corpus)
    ratio, noise = 0.01 * corpus.counts.sum() / corpus.counts, corpus.counts**0.75
    kept = corpus.counts * np.minimum(ratio + np.sqrt(ratio), 1)
    for found, expected in ((made["words"], kept), (made["noise"], noise / noise.sum() * len(made["noise"]))):
        assert (np.abs(np.bincount(found, minlength=len(kept)) - expected) < 5 * np.sqrt(expected) + 2).all()


@pytest.mark.usefixtures("short_steps")
def test_an_epoch_holds_each_cell_once():
    lines = planted_lines(size=30, lines=200)
    corpus = wordvane.Corpus(lines, min_count=1, progress=False)
    size, row = len(corpus.words), {word: row for row, word in enumerate(corpus.words)}
    expected, found = np.zeros((2, size, size))
    for line in lines:
        np.add.at(expected, ([row[word] for word in line[1:]], [row[word] for word in line[:-1]]), 1)
    made = launches(wordvane.GloVe(dim=1, window=1, side="left"), corpus)
    for step in made:
        np.add.at(found, (step["words"].numpy(), step["contexts"].numpy() - size), step["targets"].exp().numpy())
    assert len(made) > 1
    assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.usefixtures("short_steps")
def test_streamed_cells_train_as_held_ones(planted):
    small = Simulated(memory=WORKING_BYTES + 12_000)
    assert np.array_equal(train(planted, "glove", small, epochs=2).matrix, train(planted, "glove", epochs=2).matrix)


def test_rows_beyond_32_bit_offsets_are_reached(tmp_path):
    (made,) = launches(wordvane.SkipGram(dim=8, sample=0), ragged_corpus(40))
    size, far = made["size"], 1 << 28
    made["weights"].normal_()
    huge = torch.from_numpy(np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(far + size, 8)))
    limits = torch.from_numpy(np.memmap(tmp_path / "limits", np.float32, "w+", shape=far + size))
    huge[:size], huge[far:] = made["weights"].split(size)
    limits[:size], limits[far:] = made["limits"].split(size)
    Interpreted().launch(word2vec.train_tiles, 1, **made)
    Interpreted().launch(
        word2vec.train_tiles, 1, **made | {"weights": huge, "changed": huge, "limits": limits, "size": far}
    )
    assert torch.equal(huge[far:], made["weights"][size:])


@EVERY_METHOD
@pytest.mark.parametrize("shape", ["two words", "long runs", "one common word"])
def test_a_full_gpu_is_stable_on_few_items(method, shape):
    rng = np.random.default_rng(0)
    items = {
        "two words": np.tile([0, 1], 20_000),
        "long runs": np.repeat(rng.integers(10, size=200), 200),
        "one common word": rng.integers(300, size=40_000) * (rng.random(40_000) < 0.1),
    }[shape].reshape(100, -1)
    options = {"epochs": 5} | ({} if method == "glove" else {"sample": 0})
    with all_programs():
        model = train(items, method, **options)
    assert model.losses[-1] < model.losses[0]
    assert np.abs(model.matrix).max() < 5


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_long_repeats_do_not_multiply_the_learning_rate(method):
    """A run that overshoots ends far above the loss that a small rate reaches."""
    lines = [np.repeat(line, 30).tolist() for line in planted_lines(groups=2, size=5, lines=400, length=5, noise=0.3)]
    options = {"dim": 100, "window": 20, "negative": 20, "sample": 0}
    usual, careful = (train(lines, method, learning_rate=rate, **options).losses[-1] for rate in (None, 0.005))
    assert usual < 1.1 * careful


@EVERY_METHOD
def test_a_full_gpu_finds_planted_groups(method, planted):
    with all_programs():
        assert purity(train(planted, method, epochs=30)) > 0.95


def test_a_whole_line_can_be_the_window(planted):
    assert purity(train(planted, "skipgram", window="all")) > 0.95


@EVERY_METHOD
@pytest.mark.usefixtures("short_steps")
def test_a_resumed_run_ends_as_an_unbroken_one(method, planted, tmp_path):
    def interrupt(event):
        if event.done and event.total and event.stage == "Training":
            raise KeyboardInterrupt

    options = {"epochs": 2, "checkpoint": tmp_path / "checkpoint"}
    with pytest.raises(KeyboardInterrupt):
        train(planted, method, progress=interrupt, **options)
    assert wordvane.load(options["checkpoint"]).position.step > 0
    seen, resumed = [], train(planted, method, resume=True, **options)
    whole = train(planted, method, epochs=2, callback=seen.append)
    assert np.array_equal(resumed.matrix, whole.matrix)
    assert resumed.losses == whole.losses
    assert not np.array_equal(seen[0].matrix, seen[1].matrix)


@EVERY_METHOD
def test_gpu_and_cpu_go_on_from_each_other(method, planted):
    first = train(planted, method)
    second = train(planted, method, device="cpu", update=first, epochs=1)
    third = train(planted, method, update=second, epochs=1, freeze=["g0w0"])
    assert first.state.keys() == second.state.keys()
    assert max(second.losses[0], third.losses[0]) < first.losses[0]
    assert np.array_equal(third["g0w0"], second["g0w0"])
    assert not np.array_equal(third["g0w1"], second["g0w1"])


@EVERY_METHOD
def test_the_kernels_leave_frozen_words_alone(method):
    lines = planted_lines(groups=2, size=3, lines=6)
    start = train(lines, method, device="cpu", epochs=1)
    options = {} if method == "glove" else {"sample": 0}
    model = train(lines, method, Interpreted(), pretrained=start, freeze=["g0w0"], epochs=1, **options)
    assert [word for word in start.words if np.array_equal(model[word], start[word])] == ["g0w0"]


def test_vectors_that_outgrow_the_gpu_are_refused(planted):
    with pytest.raises(wordvane.WordvaneError, match=r"need 1\.1 GB on the GPU, which has 0\.5 GB free"):
        train(planted, "glove", Simulated(memory=500_000_000))
    with (
        patch.object(Simulated, "launch", side_effect=torch.OutOfMemoryError),
        pytest.raises(wordvane.WordvaneError, match="ran out of memory"),
    ):
        train(planted, "cbow")


def test_a_user_cannot_get_the_interpreter():
    with pytest.raises(wordvane.WordvaneError, match="TRITON_INTERPRET"):
        wordvane.train("no such file", device="cuda")


def test_the_command_that_checks_a_gpu(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(report.agreement, "CASES", {"glove": CASES["glove"]})
    (tmp_path / "corpus").write_text("\n".join(map(" ".join, planted_lines(groups=2, size=3, lines=8))))
    (tmp_path / "questions-words.txt").write_text(": family\ng0w0 g0w1 g1w0 g1w1\n")
    for name in SIMILARITY_SETS.values():
        (tmp_path / name).write_text("g0w0\tg0w1\t9\ng0w0\tg1w1\t2\ng1w0\tg0w1\t1\n")
    assert report.main(tmp_path / "corpus", tmp_path, words=150, epochs=1, without_gpu="interpret") == 1
    rows = [line.strip("|").split("|") for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    verdicts = {row[0].strip(): row[-1].strip() for row in rows}
    assert verdicts["glove, at once: error against the twin"] == "pass"
    assert verdicts["skipgram: words/s"] == verdicts["glove: cells/s"] == "FAIL"
    assert all(verdicts[f"{method}: analogy"] for method in report.METHODS)
