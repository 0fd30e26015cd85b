"""fastText's classifiers, against fastText itself."""

import gzip
import json
import os
import pickle
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from support import planted_lines, require_module

import wordvane
from wordvane import Classifier, WordvaneError

# fastText leaves a part of its matrix uninitialised, so it trains in a process whose malloc gives zeros.
TRAIN = """
import fasttext, json, sys
for name, (lines, options, quantising) in json.loads(sys.argv[1]).items():
    defaults = dict(dim=10, epoch=8, lr=0.5, bucket=3000, thread=1, verbose=0)
    model = fasttext.train_supervised(lines, **defaults | options)
    if quantising is not None:
        model.quantize(**quantising)
    model.save_model(name)
fasttext.train_unsupervised("few.txt", dim=4, epoch=1, bucket=10, thread=1, verbose=0).save_model("vectors.bin")
"""
SUBWORDS = {"minn": 1, "maxn": 4, "wordNgrams": 3}
MODELS = {
    **{f"{loss}.bin": ("few.txt", {"loss": loss}, None) for loss in ("softmax", "hs", "ova", "ns")},
    **{f"{loss}-subwords.bin": ("many.txt", {"loss": loss, **SUBWORDS}, None) for loss in ("softmax", "hs", "ova")},
    "bigrams.ftz": ("few.txt", {"wordNgrams": 2, "bucket": 500}, {}),
    "pruned.ftz": ("few.txt", {"loss": "hs", **SUBWORDS}, {"cutoff": 400, "qnorm": True, "dsub": 3}),
    "outputs.ftz": ("many.txt", {"loss": "ova", **SUBWORDS}, {"cutoff": 300, "qout": True, "qnorm": True, "dsub": 4}),
}
ODD_TEXTS = [
    "",
    "  \t ",
    "never-seen wörter 猫 é 😀",
    "g0w1\tg0w2\rg1w1\vg1w2\fg2w1\0g3w3",
    "g0w1 __label__0 g0w2 __label__unknown __label_ g0w3",
    "g0w1 </s> g1w1 g1w2",
    "g0w1\u00a0g0w2 G0W1",
    "g2w2 " * 300 + "x" * 2000,
]
TEXTS = [" ".join(line) for line in planted_lines(lines=200, length=5, noise=0.5, seed=1)] + ODD_TEXTS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require_module("fasttext")
    folder, lines = tmp_path_factory.mktemp("fasttext"), planted_lines(lines=900)
    for name, label in (("few.txt", lambda _, line: line[0][1]), ("many.txt", lambda at, _: at % 290)):
        rows = (f"__label__{label(at, line)} {' '.join(line)} é{at % 7}猫\n" for at, line in enumerate(lines))
        (folder / name).write_text("".join(rows), "utf-8")
    environment = os.environ | {"MALLOC_PERTURB_": "255"}
    subprocess.run([sys.executable, "-c", TRAIN, json.dumps(MODELS)], cwd=folder, env=environment, check=True)
    return folder


def assert_agrees(path):
    theirs, ours = require_module("fasttext").load_model(str(path)), Classifier.load(path)
    classes = [f"__label__{label}" for label in ours.classes_]
    assert classes == sorted(theirs.labels)
    for text, row, best in zip(TEXTS, ours.predict_proba(TEXTS), ours.predict(TEXTS), strict=True):
        expected = {label: p for p, label in theirs.f.predict(f"{text}\n", -1, 0.0, "strict")}
        np.testing.assert_allclose(row, [expected.get(label, 0) for label in classes], atol=1e-4, rtol=0, err_msg=text)
        assert f"__label__{best}" == theirs.f.predict(f"{text}\n", 1, 0.0, "strict")[0][1]


@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_those_of_fasttext(folder, name):
    assert_agrees(folder / name)


def test_version_11_has_no_character_ngrams(folder, tmp_path):
    data = (folder / "softmax-subwords.bin").read_bytes()
    (tmp_path / "old.bin").write_bytes(data[:4] + struct.pack("<i", 11) + data[8:])
    assert_agrees(tmp_path / "old.bin")


def test_threads_and_batches_change_nothing(folder):
    alone = Classifier.load(folder / "hs-subwords.bin", threads=1).predict_proba(TEXTS)
    together = Classifier.load(folder / "hs-subwords.bin", threads=3).predict_proba(TEXTS * 30)
    np.testing.assert_allclose(together, np.tile(alone, (30, 1)), atol=1e-6)


def test_a_line_break_is_a_space(folder):
    broken, whole = Classifier.load(folder / "bigrams.ftz").predict_proba(["g0w1\ng1w1 g1w2", "g0w1 g1w1 g1w2"])
    assert broken.tolist() == whole.tolist()


def test_copies_predict_alike(folder, tmp_path):
    model = Classifier.load(folder / "pruned.ftz")
    model.save(tmp_path / "copy.safetensors")
    (tmp_path / "copy.ftz.gz").write_bytes(gzip.compress((folder / "pruned.ftz").read_bytes()))
    copies = [Classifier.load(tmp_path / name) for name in ("copy.safetensors", "copy.ftz.gz")]
    for copy in [*copies, pickle.loads(pickle.dumps(model))]:
        assert np.array_equal(copy.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_the_words_behind_an_answer(folder):
    model = Classifier.load(folder / "softmax.bin")
    with_it, without = model.predict_proba(["g1w1 g2w2", "g1w1"])[:, 2]
    assert model.explain("g1w1 g2w2", "2", topn=1) == [("g2w2", pytest.approx(with_it - without, abs=1e-6))]


def test_the_command_tests_as_fasttext_does(folder, cli):
    texts, precision, _ = require_module("fasttext").load_model(str(folder / "hs.bin")).test(str(folder / "few.txt"))
    report = json.loads(cli("classify", "test", folder / "hs.bin", folder / "few.txt", "--json").out)
    assert (report["texts"], report["precision_at_1"]) == (texts, pytest.approx(precision))


def test_word_vectors_are_not_a_classifier(folder):
    with pytest.raises(WordvaneError, match="word vectors, and is not a classifier"):
        Classifier.load(folder / "vectors.bin")
    assert wordvane.load(folder / "vectors.bin").dim == 4


@pytest.mark.parametrize("name", ["hs.bin", "pruned.ftz", "outputs.ftz"])
def test_damage_gives_an_error_or_probabilities(folder, tmp_path, name):
    data, rng = (folder / name).read_bytes(), np.random.default_rng(0)
    for number, size in enumerate([0, 3, 50, 95, *rng.integers(len(data), size=10), len(data) - 1]):
        (path := tmp_path / f"cut{number}").write_bytes(data[:size])
        with pytest.raises(WordvaneError, match=r"cut short|not a classifier"):
            Classifier.load(path)
    refused = 0
    for number, place in enumerate([*range(8, 92), *rng.integers(len(data), size=60)]):
        (path := tmp_path / f"changed{number}").write_bytes(data[:place] + b"\x7f" + data[place + 1 :])
        try:
            assert np.isfinite(Classifier.load(path).predict_proba(ODD_TEXTS[:4])).all()
        except WordvaneError:
            refused += 1
    assert refused > 20


def test_a_file_that_is_written_over_is_noticed(folder, tmp_path):
    model = Classifier.load(shutil.copy(folder / "softmax-subwords.bin", tmp_path / "model.bin"))
    shutil.copy(folder / "softmax.bin", tmp_path / "model.bin")
    with pytest.raises(WordvaneError, match="written over"):
        model.predict(TEXTS)


def test_loading_a_quantised_model_as_vectors_names_the_classifier(folder):
    with pytest.raises(WordvaneError, match=r"Classifier\.load"):
        wordvane.load(folder / "pruned.ftz")
