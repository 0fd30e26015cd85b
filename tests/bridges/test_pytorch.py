import pickle
import sys

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import Vectors, WordvaneError, to_torch
from wordvane.vectors.embedding import Coverage


@pytest.fixture
def torch():
    return require_module("torch")


def test_ids_pick_the_words_vectors(torch, model_file):
    model, coverage = wordvane.load(model_file), Coverage()
    layer, to_ids = to_torch(model_file)
    ids = to_ids(["G0W1, emu g2w2", None, ["g3w3"]], coverage=coverage)
    assert (type(layer), ids.dtype, layer.weight.requires_grad) == (torch.nn.Embedding, torch.int64, False)
    words = [[to_ids.words[number] for number in row] for row in ids.tolist()]
    assert words == [["g0w1", "<unk>", "g2w2"], ["<pad>"] * 3, ["g3w3", "<pad>", "<pad>"]]
    np.testing.assert_allclose(layer(ids)[0], [model["g0w1"], model.matrix.mean(axis=0), model["g2w2"]], atol=1e-6)
    assert not layer(ids)[1].any()
    assert coverage.unknown == {"emu": 1}


@pytest.mark.usefixtures("torch")
def test_a_length_cuts_and_pads():
    _, to_ids = to_torch(Vectors([7, 0, 1], np.eye(3)))
    assert to_ids([[0, 1, 7], [], [5]], length=2).tolist() == [[3, 4], [0, 0], [1, 0]]
    assert (to_ids([[]]).shape, to_ids([]).shape) == ((1, 1), (0, 1))


def test_training_changes_neither_the_padding_nor_the_source(torch, model_file):
    model = wordvane.load(model_file)
    before = model["g0w1"]
    layer, to_ids = to_torch(model, freeze=False)
    layer(to_ids(["g0w1"], length=3)).sum().backward()
    with torch.no_grad():
        layer.weight -= layer.weight.grad
        np.testing.assert_allclose(layer(to_ids(["g0w1"]))[0, 0], before - 1, atol=1e-6)
    assert not layer.weight[0].any()
    np.testing.assert_array_equal(model["g0w1"], before)


def test_to_ids_collates_and_pickles_without_the_vectors(torch):
    _, to_ids = to_torch(Vectors(["a b", "c"], np.ones((2, 9000))), tokenizer=str.splitlines)
    pickled = pickle.dumps(to_ids)
    assert len(pickled) < 2000
    loader = torch.utils.data.DataLoader(["a b", "c", "d"], batch_size=2, collate_fn=pickle.loads(pickled))
    assert [batch.tolist() for batch in loader] == [[[2], [3]], [[1]]]


def test_without_pytorch_the_extra_is_named(model_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(WordvaneError, match=r"\[torch\]"):
        to_torch(model_file)
