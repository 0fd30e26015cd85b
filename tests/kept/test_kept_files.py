"""Files that were saved once and are never written again, so that every later version must open them.

Their text is "cats chase mice in new york" and "banks lend money in new york", or a part of that.
"""

from pathlib import Path

import numpy as np
import pytest

import wordvane
from wordvane import gensim
from wordvane.gensim.saving import KINDS

LINE = ["cats", "chase", "mice", "in", "new", "york"]
TEXTS = ["cats chase mice", "banks lend money", "cats lend money"]


def kept(name):
    return Path(__file__).with_name(f"{name}.safetensors")


def opened(kind, mmap=None):
    return KINDS[kind].load(kept(f"gensim-{kind.lower()}"), mmap=mmap)


def close(*values):
    return pytest.approx(list(values), abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_every_class_of_gensim_has_a_file(kind):
    assert type(opened(kind)) is type(opened(kind, "r")) is KINDS[kind]


@pytest.mark.parametrize(
    ("kinds", "word", "vector"),
    [
        (("Word2Vec", "KeyedVectors"), "cats", close(0.94538, -1.57568, -0.59694, 0.43462)),
        (("FastText", "FastTextKeyedVectors"), "rats", close(-0.70093, -0.70716, 0.78571, 0.37726)),
    ],
)
def test_gensim_vectors_come_back_and_train_on(kinds, word, vector):
    model, vectors = map(opened, kinds)
    for each in (model.wv, vectors, *(wordvane.load(kept(f"gensim-{kind.lower()}")) for kind in kinds)):
        assert each[word].tolist() == vector
    model.train([LINE] * 5, total_examples=5, epochs=1)
    assert model.wv[word].tolist() != vector


def test_gensim_doc2vec():
    model = opened("Doc2Vec")
    assert model.dv["banks"].tolist() == close(-1.92793, -0.31883, 1.73312, 0.11294)
    assert model.dv.most_similar([model.infer_vector(LINE)], topn=1)[0][0] == "cats"
    model.train([gensim.TaggedDocument(LINE, ["cats"])], total_examples=1, epochs=1)


@pytest.mark.parametrize("kind", ["Phrases", "FrozenPhrases"])
def test_gensim_phrases(kind):
    assert opened(kind)[["mice", "and", "new", "york"]] == ["mice", "and", "new_york"]


def test_a_graph():
    """Two triangles, 1 2 3 and 4 5 6, with an edge from 3 to 4."""
    model = wordvane.load(kept("graph"))
    assert model.most_similar(1, topn=1) == [(2, pytest.approx(0.99941, abs=1e-4))]
    assert (model.settings["graph"]["p"], model.settings["graph"]["q"]) == (0.5, 2)
    assert 7 in wordvane.train([(6, 7), (7, 5)], graph=True, update=model, threads=1, progress=False)


def test_integer_items():
    model = wordvane.load(kept("integer-items"))
    assert model.recommend([20], topn=1) == [(21, pytest.approx(0.3072, abs=1e-4))]
    assert model.without([21]).recommend([20], topn=1)[0][0] == 22


def test_distributed_memory():
    model = wordvane.load(kept("distributed-memory"))
    assert model.method.distributed_memory
    assert model.documents[1].tolist() == close(0.2222, -0.50773, -0.10782, 0.54538)
    assert np.linalg.norm(model.embed([" ".join(LINE)])) > 0


def test_a_classifier_with_several_labels_for_a_text():
    classifier = wordvane.Classifier.load(kept("classifier-multilabel"))
    assert list(classifier.predict(TEXTS)) == [["pets"], ["money"], ["money", "pets"]]
    assert classifier.predict_proba(TEXTS)[0].tolist() == close(0.22497, 0.78842)


def test_a_classifier_that_came_from_fasttext():
    classifier = wordvane.Classifier.load(kept("classifier-fasttext"))
    assert list(classifier.predict(TEXTS[:2])) == ["pets", "money"]
    assert classifier.predict_proba(TEXTS)[0].tolist() == close(0.00036, 0.99964)


def test_an_index_without_vectors():
    found = wordvane.Index.load(kept("index-bm25")).search("mouse cat bank")
    assert dict(found) == pytest.approx({1: 1, 0: 0.47919, 2: 0.47919}, abs=1e-4)


def test_the_best_preset_with_position_weights():
    model = wordvane.load(kept("best"))
    assert model["cats"][:3].tolist() == close(-0.30372, 0.42698, -0.46533)
    assert model["chases"][:3].tolist() == close(-0.7517, 0.41986, -0.25867)
    assert model.predict("cats mice", topn=1) == [("chase", pytest.approx(0.91432, abs=1e-4))]
    updated = wordvane.train([LINE] * 5, update=model, learning_rate=1e-9, threads=1, progress=False)
    np.testing.assert_allclose(updated.matrix, model.matrix, atol=1e-4)
