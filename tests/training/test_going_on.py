"""Checkpoints, further training, pretrained starts and callbacks, for word2vec and GloVe alike."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane import WordvaneError
from wordvane.methods.word2vec.trainer import SliceTrainer
from wordvane.training import loop

VARIANTS = {
    "skipgram": {"method": "skipgram"},
    "cbow": {"method": "cbow"},
    "glove": {"method": "glove"},
    "hierarchical": {"method": "skipgram", "objective": "hierarchical", "window": "all"},
    "softmax": {"method": "cbow", "objective": "softmax"},
    "subwords": {"method": "cbow", "subwords": True},
    "positions": {"method": "cbow", "position_weights": True},
}
every_variant = pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)
every_method = pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def train(source, **options):
    return wordvane.train(source, **{"dim": 7, "epochs": 4, "threads": 1, "progress": False, **options})


def same(a, b):
    return a.losses == b.losses and a.matrix.tobytes() == b.matrix.tobytes()


@every_variant
def test_two_epochs_and_two_more_equal_four(planted, options, tmp_path):
    half = train(planted, **options, checkpoint=tmp_path / "run", callback=lambda model: len(model.losses) == 2)
    assert len(half.losses) == 2
    assert same(train(planted, **options, checkpoint=tmp_path / "run", resume=True), train(planted, **options))


@every_variant
@posix_only
def test_ctrl_c_inside_an_epoch_loses_nothing(planted, options, tmp_path, monkeypatch):
    advance, calls = loop.Loop._advance, []

    def interrupted(self, steps):
        calls.append(steps)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        advance(self, steps)

    with monkeypatch.context() as patch:
        patch.setattr(loop.Loop, "_advance", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(planted, **options, checkpoint=tmp_path / "run")
    assert len(calls) == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert same(train(planted, **options, checkpoint=tmp_path / "run", resume=True), train(planted, **options))


@posix_only
@pytest.mark.parametrize("method", ["skipgram", "glove"])
def test_a_killed_run_resumes_on_the_command_line(cli, planted_file, method, tmp_path):
    options = {"method": method, "dim": 7, "epochs": 4, "threads": 1, "checkpoint": str(tmp_path / "model.checkpoint")}
    code = f"""
import os, wordvane
wordvane.train({str(planted_file)!r}, **{options}, callback=lambda m: len(m.losses) == 2 and os.kill(os.getpid(), 9))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == -9
    flags = "--method", method, "--dim", 7, "--epochs", 4, "--threads", 1
    assert "Resuming after 2 of 4" in cli("train", planted_file, "-o", tmp_path / "model", *flags, "--resume").err
    assert same(wordvane.load(tmp_path / "model"), train(planted_file, method=method))
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@posix_only
def test_ctrl_c_stops_the_command_and_leaves_a_checkpoint(planted_file, tmp_path):
    code = """
import signal, sys
from wordvane import progress
from wordvane.cli.app import main
signal.signal(signal.SIGINT, signal.default_int_handler)
progress._Lines.show = lambda _, event, __: event.stage == "Training" and event.done and print(flush=True)
main(sys.argv[1:])
"""
    command = [sys.executable, "-c", code, "train", planted_file, "-o", tmp_path / "model", "--epochs", "100000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        errors = run.communicate(timeout=60)[1].decode()
    assert run.returncode == 130
    assert "--resume" in errors
    assert "Traceback" not in errors
    assert wordvane.load(tmp_path / "model.checkpoint").position is not None


@every_method
def test_resuming_needs_the_same_corpus_and_options_but_not_threads(planted, method, tmp_path):
    run = {"method": method, "checkpoint": tmp_path / "run"}
    train(planted, **run, callback=lambda _: True)
    for lines, options, reason in [
        (planted[::-1], {}, "another corpus"),
        (planted, {"window": 2}, "window"),
        (planted, {"epochs": 9}, "epochs .* 4, not 9"),
        (planted, {"seed": 2}, "seed"),
    ]:
        with pytest.raises(WordvaneError, match=f"Cannot resume.*{reason}"):
            train(lines, **run, **options, resume=True)
    assert len(train(planted, **run, resume=True, threads=3).losses) == 4


def test_an_epoch_that_is_cut_into_other_steps_goes_on_from_the_same_share(planted, tmp_path, monkeypatch):
    def stop(event):
        if event.stage == "Training" and event.done > 3000:
            reached.append(event.done)
            raise KeyboardInterrupt

    reached, events, cut = [], [], SliceTrainer.cut
    with monkeypatch.context() as patch:
        patch.setattr(SliceTrainer, "cut", lambda trainer, length: cut(trainer, length // 8))
        with pytest.raises(KeyboardInterrupt):
            train(planted, checkpoint=tmp_path / "run", progress=stop)
    train(planted, checkpoint=tmp_path / "run", progress=events.append)
    first = next(event.done for event in events if event.stage == "Training")
    assert [first] == pytest.approx(reached, abs=512)


@every_variant
def test_further_training_grows_the_vocabulary(planted, options, tmp_path):
    train(planted, **options, epochs=8).save(tmp_path / "model")
    old = wordvane.load(tmp_path / "model")
    more = [[word.replace("g1w3", "g1w_new") for word in line] for line in planted_lines(seed=1)] + [["once", "g0w0"]]
    model = wordvane.train(more, update=tmp_path / "model", threads=1, progress=False)
    assert model.words == [*old.words, "g1w_new"]
    assert model.method == old.method
    assert model.counts.sum() == old.counts.sum() + 12 * 1500 + 1
    assert purity(model) > 0.95
    model.save(tmp_path / "model")
    again = wordvane.train([["g0w0", "g0w1"]], update=tmp_path / "model", progress=False)
    assert again.words == model.words
    assert purity(again) > 0.95
    assert again.similarity(again["g2w2"], model["g2w2"]) > 0.99


def test_further_training_reads_text_as_the_model_did(planted):
    model = train([" ".join(line).upper() for line in planted], keep_case=True)
    assert wordvane.train(["G0W0 G0W1"] * 5, update=model, progress=False).words == model.words
    with pytest.raises(WordvaneError, match="Give the same tokenizer"):
        wordvane.train(["G0W0 G0W1"], update=model, tokenizer="whitespace", progress=False)
    with pytest.raises(WordvaneError, match="cannot change"):
        wordvane.train(["G0W0 G0W1"], update=model, dim=9, progress=False)
    with pytest.raises(WordvaneError, match="use pretrained"):
        wordvane.train(["G0W0 G0W1"], update=wordvane.Vectors(model.words, model.matrix))


@pytest.fixture
def seeds():
    matrix = np.random.default_rng(0).normal(size=(4, 7)).astype(np.float32)
    matrix[0, 0] = -0.0
    return wordvane.Vectors(["g0w0", "g1w0", "absent", "unused"], matrix)


@pytest.mark.parametrize("options", [VARIANTS[name] for name in VARIANTS if name != "subwords"], ids=str)
@pytest.mark.parametrize("threads", [1, 2])
def test_frozen_rows_do_not_change_by_a_bit(planted, seeds, options, threads):
    model = train(planted, **options, pretrained=seeds, freeze=["g0w0", "absent"], threads=threads, epochs=15)
    assert model[["g0w0", "absent"]].tobytes() == seeds[["g0w0", "absent"]].tobytes()
    assert not np.array_equal(model["g1w0"], seeds["g1w0"])
    assert "unused" not in model


@every_method
def test_further_training_can_freeze_the_old_words(planted, method):
    old = train(planted, method=method, epochs=10)
    more = [[word.replace("g1w3", "g1w_new") for word in line] for line in planted_lines(seed=1)]
    model = wordvane.train(more, update=old, freeze_all=True, progress=False)
    assert model.matrix[:-1].tobytes() == old.matrix.tobytes()
    assert model.most_similar("g1w_new", topn=1)[0][0].startswith("g1")


@pytest.mark.parametrize("options", [{}, {"subwords": True}])
def test_training_starts_from_the_pretrained_vectors(planted, seeds, options):
    model = wordvane.train(planted, pretrained=seeds, learning_rate=1e-12, progress=False, **options)
    np.testing.assert_allclose(model["g1w0"], seeds["g1w0"], atol=1e-5)


def test_the_command_takes_foreign_vectors_and_a_list_to_freeze(cli, planted_file, seeds, tmp_path):
    wordvane.export(seeds, tmp_path / "seeds.vec")
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbfg0w0 \r\n\r\n")
    flags = "--pretrained", tmp_path / "seeds.vec", "--freeze-list", tmp_path / "list", "--freeze", "g1w0"
    assert "2 are frozen" in cli("train", planted_file, "-o", tmp_path / "model", *flags).err
    assert wordvane.load(tmp_path / "model")[["g0w0", "g1w0"]].tobytes() == seeds[["g0w0", "g1w0"]].tobytes()


def test_starts_that_cannot_work_are_refused(planted, seeds):
    for options, message in [
        ({"pretrained": seeds, "dim": 9}, "7 dimensions"),
        ({"pretrained": seeds, "freeze": ["g2w2"]}, "not in the vocabulary"),
        ({"pretrained": wordvane.Vectors(["x"], np.ones((1, 7)))}, "No word of the corpus"),
        ({"pretrained": seeds, "freeze_all": True, "subwords": True}, "share their n-grams"),
        ({"freeze": ["g0w0"]}, "needs pretrained"),
        ({"resume": True}, "checkpoint"),
    ]:
        with pytest.raises(WordvaneError, match=message):
            train(planted, **options)
    with pytest.raises(WordvaneError, match="does not apply to ppmi"):
        wordvane.train(planted, "ppmi", pretrained=seeds)


@every_method
def test_a_callback_can_score_and_save_without_changing_the_run(planted, method, tmp_path):
    scores = []

    def watch(model):
        model.save(tmp_path / "latest")
        scores.append(purity(model))
        return scores[-1]

    assert same(train(planted, method=method, callback=watch), train(planted, method=method))
    assert len(scores) == len(wordvane.load(tmp_path / "latest").losses) == 4


def test_an_error_in_a_callback_or_corpus_reaches_the_caller_and_ends_the_threads(planted):
    def failing_corpus():
        yield from planted
        raise ZeroDivisionError

    for source, options in ((planted, {"callback": lambda _: 1 / 0}), (failing_corpus(), {})):
        with pytest.raises(ZeroDivisionError):
            train(source, threads=3, **options)
        assert not [thread for thread in threading.enumerate() if thread.name.startswith("wordvane")]
