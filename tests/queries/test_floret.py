"""A floret model composes unseen words everywhere, as floret does."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from support import require

import wordvane
from wordvane.gensim import KeyedVectors
from wordvane.vectors.subwords import Subwords


def test_the_hash_is_kept_by_saving_and_used_by_embed(tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32)
    plain, floret = (
        wordvane.Vectors(["cat"], [[1, 0]], subwords=Subwords(2, 3, 50, rows, floret_hashes=hashes))
        for hashes in (0, 2)
    )
    floret.save(tmp_path / "model")
    unseen = [f"котёнок{number}" for number in range(40)]
    assert not np.allclose(plain[unseen], floret[unseen])
    np.testing.assert_array_equal(wordvane.load(tmp_path / "model").embed([[word] for word in unseen]), floret[unseen])


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["hashCount=2, minn=1, maxn=3", "hashCount=4"])
def test_a_saved_floret_model_gives_the_vectors_of_floret(planted_file, tmp_path, settings):
    require(importlib.util.find_spec("floret"), "floret")
    words = ["g1w1", "котёнок", "g1w99", "é"]
    script = f"""
import floret, numpy
common = dict(mode="floret", dim=6, epoch=1, thread=12, minCount=1, bucket=500, verbose=0)
model = floret.train_unsupervised({str(planted_file)!r}, **common, {settings})
model.save_model("model.bin")
numpy.save("theirs", [model[word] for word in {words!a}])
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
    theirs, loaded = np.load(tmp_path / "theirs.npy"), wordvane.load(tmp_path / "model.bin")
    loaded.save(tmp_path / "model.safetensors")
    for ours in (loaded, wordvane.load(tmp_path / "model.safetensors")):
        np.testing.assert_allclose(ours[words], theirs, atol=1e-6)
        np.testing.assert_allclose(ours.embed([" ".join(words)])[0], theirs.mean(axis=0), atol=1e-6)


def test_gensim_is_never_given_rows_that_it_would_hash_wrongly(tmp_path):
    subwords = Subwords(2, 3, 50, np.ones((50, 2), np.float32), floret_hashes=2)
    (floret := wordvane.Vectors(["cat"], [[1, 0]], subwords=subwords)).save(tmp_path / "model")
    with pytest.raises(wordvane.WordvaneError, match="floret"):
        KeyedVectors.load(str(tmp_path / "model"))
    require(importlib.util.find_spec("gensim"), "gensim")
    assert "dog" not in wordvane.to_gensim(floret)
