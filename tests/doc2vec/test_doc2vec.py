"""Document vectors: what they learn, how new texts are inferred, and how they are kept."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane.run import RunOptions

# A wider window would give away the line's group, and leave little for its document to learn.
MEMORY = {"distributed_memory": True, "train_words": True, "window": 1}
VARIANTS = {"dbow": {}, "words": {"train_words": True}, "mean": MEMORY, "sum": MEMORY | {"sum_context": True}}
both = pytest.mark.parametrize("train_words", [False, True])
every = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
LINES = planted_lines(lines=400, length=20)


def fit(source=LINES, **options):
    usual = {"dim": 12, "epochs": 15, "threads": 1, "progress": False} | (
        {} if "update" in options else {"train_words": False}
    )
    return wordvane.train(source, "doc2vec", **usual | options)


def groups(lines):
    return np.array([np.bincount([int(word[1]) for word in line]).argmax() for line in lines])


def nearest_groups(model, rows, lines=LINES):
    nearest = model.documents.neighbours(rows, topn=1, among=range(len(lines))).rows[:, 0]
    return groups(lines)[nearest]


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.mark.parametrize("threads", [1, 3])
@both
def test_documents_words_and_new_texts_find_their_groups(train_words, threads):
    model, new = fit(train_words=train_words, threads=threads), planted_lines(lines=100, length=20, seed=5)
    assert (nearest_groups(model, None) == groups(LINES)).mean() > 0.98
    assert (nearest_groups(model, model.embed(new)) == groups(new)).mean() > 0.98
    assert purity(model) > 0.95
    assert model.losses[-1] < model.losses[0]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("variant", ["mean", "sum"])
def test_in_distributed_memory_documents_learn_what_the_window_does_not_say(variant, threads):
    options, new = VARIANTS[variant] | {"threads": threads}, planted_lines(lines=100, length=20, seed=5)
    model = fit(**options)
    assert (nearest_groups(model, None) == groups(LINES)).mean() > 0.98
    assert (nearest_groups(model, model.embed(new)) == groups(new)).mean() > 0.98
    assert model.losses[-1] < model.losses[0]
    mixed = ["\n".join(map(" ".join, LINES[at : at + 20])) for at in range(0, 400, 20)]  # only words tell the group
    assert purity(fit(mixed, **options | {"window": 5}, learning_rate=0.025)) > 0.95  # more overfits 40 words


def test_distributed_memory_trains_documents_around_frozen_words():
    words = wordvane.train(LINES, dim=12, threads=1, progress=False)
    model = fit(pretrained=words, freeze=words.words, **MEMORY)
    assert (nearest_groups(model, None) == groups(LINES)).mean() > 0.98
    np.testing.assert_array_equal(model[words.words], words.matrix)
    np.testing.assert_array_equal(model.parameters["inputs"], model.matrix)


def test_words_are_trained_by_default_for_short_records_a_window_or_frozen_vectors(model):
    long = ["\n".join(map(" ".join, LINES[at : at + 4])) for at in range(0, 400, 4)]
    cases = [(LINES, {}), (long, {}), (long, {"window": 2}), (long, {"pretrained": model, "freeze_all": True})]
    chosen = [fit(source, train_words=None, epochs=1, **options).method.train_words for source, options in cases]
    assert chosen == [True, False, True, True]


def test_a_step_does_not_depend_on_how_steps_are_grouped():
    corpus, weights = wordvane.Corpus(planted_lines(lines=4000, length=20), progress=False), []
    for size in (7, 1000):
        with RunOptions(threads=1, progress=False).start() as run:
            trainer = wordvane.Doc2Vec(dim=4, train_words=True).resolve(corpus).trainer(corpus, run)
            for start in range(0, trainer.steps, size):
                trainer.advance(0, range(start, min(start + size, trainer.steps)))
        weights.append(trainer.release())
    np.testing.assert_equal(*weights)


def test_training_minimises_the_loss_of_dbow():
    """The reported loss, from shared noise and padded tiles, is the expected loss of word after word."""
    lines = [line[: 1 + at % 20] for at, line in enumerate(planted_lines(lines=2000, length=20))]
    model = fit(lines, sample=0, epochs=40, dim=4)
    scores = model.documents.matrix @ model.matrix.T
    counts = np.array([np.bincount([model.index(word) for word in line], minlength=len(model)) for line in lines])
    noise = model.counts**0.75 / (model.counts**0.75).sum()
    total = (counts * np.logaddexp(0, -scores)).sum() + 5 * counts.sum(axis=1) @ np.logaddexp(0, scores) @ noise
    assert model.losses[-1] == pytest.approx(total / counts.sum(), rel=0.02)


def test_trained_words_share_the_space_of_the_documents():
    model = fit(train_words=True)
    nearest = [int(ranking[0][0][1]) for ranking in model.most_similar_each(model.documents.matrix, topn=1)]
    assert (nearest == groups(LINES)).mean() > 0.95


@pytest.mark.parametrize("from_file", [False, True])
def test_every_record_has_its_row(from_file, tmp_path):
    """Records of any length keep their places among empty ones, and across the pieces that the stream is cut into."""
    rng = np.random.default_rng(0)
    lengths = [0, 0, *rng.choice([0, 1, 2, 63, 64, 65, 300], 200), 0]
    texts = [" ".join(f"g{at % 4}w{w}" for w in rng.integers(10, size=size)) for at, size in enumerate(lengths)]
    texts[7], lengths[7] = "unique", 0
    (tmp_path / "texts.txt").write_text("\n".join(texts) + "\n")
    documents = fit(tmp_path / "texts.txt" if from_file else texts, sample=0).documents
    assert documents.words == list(range(len(texts)))
    filled = np.flatnonzero(lengths)
    np.testing.assert_array_equal(np.flatnonzero(documents.norms), filled)
    np.testing.assert_array_equal(documents.neighbours(topn=1).rows[filled, 0] % 4, filled % 4)


def test_a_record_of_several_lines_is_one_document():
    model = fit([" ".join(line[:10]) + "\n" + " ".join(line[10:]) for line in LINES])
    assert len(model.documents) == len(LINES)
    assert (nearest_groups(model, None) == groups(LINES)).mean() > 0.98


def test_few_long_documents_are_told_apart():
    lines = planted_lines(lines=12, length=5000)
    model = fit(lines)
    np.testing.assert_array_equal(nearest_groups(model, model.embed(lines), lines), groups(lines))


@every
def test_a_row_depends_on_no_other_text_or_thread(variant):
    model = fit(**variant)
    texts = [*planted_lines(lines=300, length=40, seed=2), [], ["unknown"], ["g1w1"]]
    rows = model.embed(texts, epochs=200, threads=3)  # enough work for several tasks
    assert rows.tobytes() == model.embed(texts[::-1], epochs=200, threads=1)[::-1].tobytes()
    assert rows[[5, -1]].tobytes() == model.embed([texts[5], texts[-1]], epochs=200).tobytes()
    assert rows[-3:].any(axis=1).tolist() == [False, False, True]
    assert model.embed([]).shape == (0, 12)


def test_inference_finds_the_minimum_of_the_loss(model):
    outputs, noise, kept = (model.parameters[name].astype(float) for name in ("outputs", "noise", "kept"))
    positive = np.bincount([model.index(word) for word in LINES[0]], minlength=len(model)) * kept
    negative = model.method.negative * positive.sum() * noise

    def loss(vector):
        return positive @ np.logaddexp(0, -outputs @ vector) + negative @ np.logaddexp(0, outputs @ vector)

    best = np.zeros(model.dim)
    for _ in range(30):  # Newton's method
        chance = 1 / (1 + np.exp(-outputs @ best))
        curvature = (outputs.T * (positive + negative) * chance * (1 - chance)) @ outputs
        best -= np.linalg.solve(
            curvature + 1e-3 * np.eye(model.dim), ((positive + negative) * chance - positive) @ outputs
        )
    assert loss(model.embed(LINES[:1], epochs=20_000)[0]) == pytest.approx(loss(best), rel=0.01)


@pytest.mark.parametrize("state", [True, False])
@every
def test_a_saved_model_keeps_its_documents_and_infers_alike(variant, state, tmp_path):
    model = fit(**variant)
    model.save(tmp_path / "model", state=state)
    loaded = wordvane.load(tmp_path / "model")
    for _ in range(2):
        np.testing.assert_array_equal(loaded.documents.matrix, model.documents.matrix)
        np.testing.assert_array_equal(loaded.embed(LINES[:3]), model.embed(LINES[:3]))
        loaded = pickle.loads(pickle.dumps(loaded))


def test_the_kept_file_opens_and_infers():
    """The file is never made again. It has the records "cats chase mice", "banks lend money" and "", five times."""
    model = wordvane.load(Path(__file__).with_name("version3-doc2vec.safetensors"))
    assert (len(model), model.documents.matrix.shape) == (6, (15, 4))
    assert (model.documents.norms > 0).tolist() == [True, True, False] * 5
    assert {record for record, _ in model.documents.most_similar(model.embed(["Lend money"])[0], topn=5)} == {
        1,
        4,
        7,
        10,
        13,
    }
    assert len(fit(["cats lend mice"], update=model, dim=4).documents) == 16


@pytest.mark.parametrize("update", [False, True])
@every
def test_a_run_resumes_to_the_same_bits(variant, update, tmp_path):
    lines = planted_lines(lines=4000, length=20, seed=3)  # more than one turn of skip-gram
    options = variant | {"epochs": 3} | ({"update": fit(**variant)} if update else {})
    fit(lines, **options, checkpoint=tmp_path / "run", callback=lambda _: True)
    resumed, unbroken = fit(lines, **options, checkpoint=tmp_path / "run", resume=True), fit(lines, **options)
    assert resumed.matrix.tobytes() == unbroken.matrix.tobytes()
    assert resumed.documents.matrix.tobytes() == unbroken.documents.matrix.tobytes()


def test_a_checkpoint_with_other_empty_records_is_refused(tmp_path):
    fit([[], *LINES], checkpoint=tmp_path / "run", callback=lambda _: True)
    for other in (LINES, [*LINES, []]):
        with pytest.raises(wordvane.WordvaneError, match="empty records"):
            fit(other, checkpoint=tmp_path / "run", resume=True)


@every
def test_an_update_adds_records_that_compare_with_the_old_ones(variant):
    old, new = fit(**variant), planted_lines(lines=100, length=20, seed=5)
    model = fit([[], *new], update=old)
    np.testing.assert_array_equal(model.documents.matrix[: len(LINES)], old.documents.matrix)
    np.testing.assert_array_equal(model.documents.matrix[len(LINES) :], model.embed([[], *new]))
    assert (nearest_groups(model, model.documents.matrix[len(LINES) + 1 :]) == groups(new)).mean() > 0.98


def test_an_update_never_passes_over_records():
    with pytest.raises(wordvane.WordvaneError, match="records cannot be added"):
        fit([["g0w0"], []], update=fit())


@both
def test_starts_from_pretrained_vectors(train_words):
    words = wordvane.train(LINES, dim=12, threads=1, progress=False)
    model = fit(pretrained=words, train_words=train_words, freeze=words.words if train_words else ())
    assert (nearest_groups(model, None) == groups(LINES)).mean() > 0.98
    if train_words:
        np.testing.assert_array_equal(model[words.words], words.matrix)


def test_tags_name_records_and_average_shared_ones():
    model = fit([*LINES, []])
    rows = model.documents.matrix
    tagged = model.by_tag([["a", "all", "all"], "b", *[[]] * (len(LINES) - 3), ("all",), ["all", "empty"]])
    assert tagged.words == ["a", "all", "b", "empty"]
    np.testing.assert_allclose(tagged.matrix, [rows[0], (rows[0] + rows[-2]) / 2, rows[1], rows[-1]], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: fit(window=3, train_words=False), "only with train_words"),
        (lambda model: fit(pretrained=model, freeze=["g1w1"], train_words=False), "needs train_words"),
        (lambda model: fit(update=model, train_words=not model.method.train_words), "cannot change"),
        (lambda _: fit(sum_context=True), "only with distributed_memory"),
        (lambda _: fit(distributed_memory=True, train_words=False), "always trains word vectors"),
        (lambda _: fit(update=fit(train_words=True), distributed_memory=True), "cannot change"),
        (lambda _: fit(device="cuda"), "does not support the method doc2vec"),
        (lambda model: model.embed(["g1w1"], weights="sif"), "Leave out weights"),
        (lambda model: model.embed(["g1w1"], epochs=0), "at least 1"),
        (lambda model: model.by_tag(["a"]), "400 records"),
        (lambda model: model.by_tag([[]] * 400), "No record has a tag"),
        (lambda model: model.by_tag([1, "a"] * 200), "strings"),
    ],
)
def test_a_mistake_is_explained(model, call, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        call(model)


def test_the_command_lists_and_writes_documents(cli, model, tmp_path):
    model.save(path := tmp_path / "model.safetensors")
    first, second = json.loads(cli("documents", path, 3, "--text", "g2w1 g2w5", "--topn", 2, "--json").out)
    assert [near["record"] for near in first["neighbours"]] == [
        row for row, _ in model.documents.most_similar(3, topn=2)
    ]
    assert groups(LINES)[second["neighbours"][0]["record"]] == 2
    assert cli("documents", path, 3).out.split()[0] == str(first["neighbours"][0]["record"])
    assert "no word of the vocabulary" in cli("documents", path, "--text", "zebra").err
    for name, read in [("rows.npy", np.load), ("rows.safetensors", lambda file: wordvane.load(file).matrix)]:
        assert not cli("documents", path, "-o", tmp_path / name).failed
        np.testing.assert_array_equal(read(tmp_path / name), model.documents.matrix)
    assert json.loads(cli("info", path, "--json").out)["documents"] == 400
    assert "records 0 to 399" in cli("documents", path, 400).err
    assert "to look up" in cli("documents", path).err
    assert "--method doc2vec" in cli("documents", tmp_path / "rows.safetensors", 1).err
