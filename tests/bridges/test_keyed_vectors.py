import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import Vectors, to_gensim
from wordvane.vectors.subwords import Subwords


@pytest.fixture(autouse=True)
def gensim():
    return require_module("gensim.models")


def test_gensim_answers_as_we_do(gensim, model_file, tmp_path):
    model = wordvane.load(model_file)
    to_gensim(model_file).save(str(tmp_path / "kv"))
    keyed = gensim.KeyedVectors.load(str(tmp_path / "kv"))
    assert keyed.index_to_key == model.words
    assert [keyed.get_vecattr(word, "count") for word in model] == model.counts.tolist()
    theirs, ours = (dict(each.most_similar("g1w1", topn=5)) for each in (keyed, model))
    assert theirs == pytest.approx(ours, abs=1e-5)


def test_changing_the_copy_leaves_the_original(model_file):
    model = wordvane.load(model_file)
    keyed, before = to_gensim(model), model.matrix.copy()
    keyed.unit_normalize_all()
    keyed["emu"] = np.ones(model.dim)
    assert (len(keyed), len(model.words), "emu" in model) == (41, 40, False)
    np.testing.assert_array_equal(model.matrix, before)


def test_integer_items_stay_keys():
    assert to_gensim(Vectors([1, 0], [[1, 2], [3, 4]]))[0].tolist() == [3, 4]


@pytest.mark.parametrize("used", [None, np.arange(0, 40, 2)])
def test_subwords_survive_gensims_own_saving(gensim, used, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40 if used is None else len(used), 6)).astype(np.float32)
    vectors = Vectors(["cat", "naïve", "a"], rng.normal(size=(3, 6)), subwords=Subwords(3, 5, 40, rows, used))
    to_gensim(vectors).save(str(tmp_path / "kv"))
    keyed = gensim.KeyedVectors.load(str(tmp_path / "kv"))
    np.testing.assert_allclose(keyed.vectors, vectors.matrix, atol=1e-5)
    assert vectors.similarity("naïveté", keyed["naïveté"]) == pytest.approx(1, abs=1e-5)
    if used is None:
        np.testing.assert_allclose(keyed["naïveté"], vectors["naïveté"], atol=1e-5)
