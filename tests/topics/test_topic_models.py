"""What LSA, PLSA and LDA have in common."""

import json
import subprocess
import sys

import numpy as np
import pytest

import wordvane
from wordvane.storage import write_tensors


@pytest.fixture(scope="module", params=["lsa", "plsa", "lda"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def model(planted_file, method):
    return wordvane.train(planted_file, method, dim=4, progress=False)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model", state=False)
    return tmp_path / "model"


def test_each_text_gets_one_row_whatever_the_others(model, planted):
    texts = ["", "G0W1, g0w2 g0w1 unknown", "unknown", ["g3w3"], *planted[:50], None]
    rows = model.embed(texts)
    assert (rows.shape, rows.dtype) == ((55, 4), np.float32)
    assert np.flatnonzero(~rows.any(axis=1)).tolist() == [0, 2, 54]
    for at in (1, 3, 20):
        np.testing.assert_array_equal(model.embed([texts[at]])[0], rows[at])
    np.testing.assert_array_equal(model.embed(["g0w2|g0w1|g0w1"], tokenizer=lambda text: text.split("|"))[0], rows[1])
    assert model.embed([]).shape == (0, 4)
    assert model.embed([""]).tolist() == [[0, 0, 0, 0]]


def test_a_text_lies_among_its_own_words(model):
    for group, row in enumerate(model.embed([f"g{group}w1 g{group}w2 g{group}w3" for group in range(4)])):
        assert all(word.startswith(f"g{group}") for word, _ in model.most_similar(row))


def test_other_word_weights_are_refused(model):
    with pytest.raises(wordvane.WordvaneError, match="as it did in training"):
        model.embed(["g0w1"], weights="sif")


def test_topics_are_listed_largest_first_with_their_entries(model):
    assert (np.diff(model.shares) <= 0).all()
    for entries, words in zip(model.topic_words, model.topics(topn=3), strict=True):
        assert [entries[model.index(word)] for word, _ in words] == [entry for _, entry in words]
    assert {len(words) for words in model.topics(topn=1000)} == {40}
    with pytest.raises(wordvane.WordvaneError, match="topn"):
        model.topics(topn=0)


def test_the_command_lists_topics(cli, model, path):
    listed = json.loads(cli("topics", path, "--topn", 3, "--json").out)
    assert [[(entry["word"], entry["score"]) for entry in topic["words"]] for topic in listed] == model.topics(topn=3)
    lines = [line.split() for line in cli("topics", path).out.splitlines()]
    assert [(line[0], len(line)) for line in lines] == [(str(topic), 12) for topic in range(4)]


def test_the_command_embeds_texts(cli, model, path, tmp_path):
    texts = ["g0w1 g0w2", "", "g1w1"]
    (tmp_path / "texts.txt").write_text("\n".join(texts) + "\n")
    assert not cli("embed", path, tmp_path / "texts.txt", "-o", tmp_path / "rows.npy").failed
    np.testing.assert_array_equal(np.load(tmp_path / "rows.npy"), model.embed(texts))


def test_the_command_refuses_a_model_without_topics(cli, model_file):
    outcome = cli("topics", model_file)
    assert outcome.failed
    assert "--method lsa, plsa or lda" in outcome.err


def test_listing_topics_loads_no_heavy_library(path):
    code = "import sys; from wordvane.cli.app import main; main(sys.argv[1:])"
    code += "; assert not {'numba', 'scipy'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code, "topics", path], check=True, capture_output=True)


@pytest.mark.parametrize("name", ["basis", "word_weights", "shares"])
@pytest.mark.parametrize("harm", [lambda tensor: tensor[:-1], lambda tensor: tensor.astype(np.float64), None])
def test_parameters_that_do_not_fit_are_refused_on_loading(model, tmp_path, name, harm):
    contents = model.contents()
    tensor = contents.tensors.pop(f"parameters.{name}")
    if harm:
        contents.tensors[f"parameters.{name}"] = harm(tensor)
    write_tensors(tmp_path / "model", contents.tensors, contents.metadata)
    with pytest.raises(wordvane.WordvaneError, match="damaged"):
        wordvane.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("texts", "dim", "cause"),
    [
        (["a b c\nb c d"], 1, "one document.*line or record"),
        (["a b c d", "c d e", "a e"], 4, "at most 3 topics, not 4.*--dim.*more documents"),
        (["a b", "b c", "a c", "a b c"], 4, "at most 3 topics, not 4.*--dim.*--min-count"),
    ],
)
def test_too_few_documents_or_words_are_refused(method, texts, dim, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        wordvane.train(texts, method, dim=dim, min_count=1, progress=False)


@pytest.mark.parametrize("dim", [1, 2])
def test_the_smallest_corpus_trains(method, dim):
    model = wordvane.train(["a b b", "a c"], method, dim=dim, min_count=1, progress=False)
    assert np.isfinite(model.embed(["a b c"])).all()
    assert model.matrix.any(axis=1).all()
    assert len(model.topics()) == dim


def test_phrases_are_joined_in_new_text(planted, method):
    texts = [" ".join(line) + (" new york" if line[0] == "g0w1" else "") for line in planted]
    model = wordvane.train(texts, method, dim=4, phrases=True, progress=False)
    assert model.embed([["new_york"]]).any()
    np.testing.assert_array_equal(model.embed(["New York"]), model.embed([["new_york"]]))
