"""An argument means what it seems to mean, or is refused."""

import copy
import operator
import pickle
import random

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import UnknownWordError, Vectors, WordvaneError


@pytest.fixture(scope="module", params=["words", "items"])
def vectors(request):
    keys = [f"w{row}" for row in range(200)] if request.param == "words" else range(1000, 0, -5)
    return Vectors(keys, np.random.default_rng(0).normal(size=(200, 5)))


def assert_same(found, expected):
    assert [word for word, _ in found] == [word for word, _ in expected]
    assert [score for _, score in found] == pytest.approx([score for _, score in expected], abs=1e-5)


def test_weights_agree_with_gensim_in_every_form(vectors):
    a, b, c = vectors.words[:3]
    pairs = [(a, 2), (b, 0.5), (c, -1.0)]
    require_module("gensim")
    expected = wordvane.to_gensim(vectors).most_similar(pairs)
    huge, as_json = {word: 1e15 * weight for word, weight in pairs}, [[word, float(weight)] for word, weight in pairs]
    for query in (pairs, dict(pairs), huge, as_json, [*pairs[:2], (c, -2), c]):
        assert_same(vectors.most_similar(query), expected)
        assert_same(vectors.most_similar_each([query])[0], expected)
        assert_same(vectors.most_similar_each([a] * 9 + [query])[-1], expected)
    assert_same(vectors.most_similar({a: 4, b: 1}, {c: 2}), expected)
    assert_same(vectors.most_similar([(vectors[a], 3)]), vectors.most_similar(vectors[a]))


@pytest.mark.parametrize("weight", ["1", None, np.nan, np.inf])
def test_a_weight_is_a_finite_number(vectors, weight):
    with pytest.raises(WordvaneError, match="finite number"):
        vectors.most_similar({vectors.words[0]: weight})


def test_a_negative_weight_in_negative_is_ambiguous(vectors):
    with pytest.raises(WordvaneError, match="add it or to subtract it"):
        vectors.most_similar(vectors.words[0], [(vectors.words[1], -1)])


def test_a_dict_is_not_a_list_of_queries(vectors):
    with pytest.raises(WordvaneError, match="as a list"):
        vectors.most_similar_each({vectors.words[0]: vectors.words[1:4]})


@pytest.mark.parametrize("form", [list, np.array, lambda histories: list(map(tuple, histories))])
@pytest.mark.parametrize("length", [2, 4, 5])
@pytest.mark.parametrize("count", [1, 5, 1100])
def test_a_history_is_never_a_vector(vectors, form, length, count):
    histories = [[vectors.words[(start + 7 * step) % 200] for step in range(length)] for start in range(count)]
    found = vectors.most_similar_each(form(histories), topn=3)
    assert len(found) == count
    for place in (0, count // 2, -1):
        assert_same(found[place], vectors.most_similar(histories[place], topn=3))


def test_integers_that_could_be_items_or_a_vector_are_refused():
    items, spelt = Vectors([10, 20, 30], [[1, 0], [0, 1], [1, 1]]), Vectors(["10", "20"], np.eye(2))
    for ask in (
        lambda: items.similarity([10, 20], 30),
        lambda: items.most_similar([[10, 20]]),
        lambda: items.analogy([10, 20], 20, 30),
        lambda: spelt.most_similar([10, 20]),
        lambda: spelt.most_similar_each([[10, 20]]),
    ):
        with pytest.raises(WordvaneError, match="2 items or one vector"):
            ask()


def test_booleans_and_bytes_are_not_items():
    items = Vectors([1, 0, 97], np.eye(3))
    for key in (True, [True, False], b"a"):
        with pytest.raises(UnknownWordError):
            items[key]
    assert list(reversed(items)) == [97, 0, 1]


def test_a_zero_query_has_no_neighbours(vectors):
    some, zero = vectors.words[:3], np.zeros(vectors.dim)
    for query in ((zero,), (vectors.embed([""])[0],), (some, some), ({some[0]: 0},)):
        with pytest.raises(WordvaneError, match="zero vector"):
            vectors.most_similar(*query)
    for count in (1, 9):
        found = vectors.most_similar_each([zero, [], *some[:1] * count])
        assert [len(ranking) for ranking in found] == [0, 0] + [10] * count


CHANGES = [
    *map(operator.methodcaller, ["sort", "reverse", "pop", "clear"]),
    lambda words: words.append("yak"),
    lambda words: words.extend(["yak"]),
    lambda words: words.insert(0, "yak"),
    lambda words: words.remove(words[0]),
    lambda words: operator.setitem(words, 0, "yak"),
    lambda words: operator.delitem(words, 0),
    lambda words: operator.iadd(words, ["yak"]),
    lambda words: operator.imul(words, 2),
    random.Random(0).shuffle,
]


def test_words_cannot_be_parted_from_their_rows(vectors, tmp_path):
    vectors.save(tmp_path / "model")
    wordvane.export(vectors, tmp_path / "model.txt")
    loaded = [wordvane.load(tmp_path / name) for name in ("model", "model.txt")]
    for made in (vectors, *loaded, copy.deepcopy(vectors), pickle.loads(pickle.dumps(vectors))):
        for change in CHANGES:
            with pytest.raises(WordvaneError, match="read-only"):
                change(made.words)


def test_words_is_still_a_list_and_its_copies_are_plain(vectors):
    words = vectors.words
    assert isinstance(words, list)
    for made in (operator.add(words, []), words[:], words.copy(), copy.copy(words), pickle.loads(pickle.dumps(words))):
        assert (type(made), made) == (list, words)


def test_a_dict_of_rows_is_read_by_its_rows():
    assert Vectors({"b": 1, "a": 0}, [[1], [2]]).words == ["a", "b"]
    assert Vectors({"b": 7, "a": 3}, [[1], [2]]).words == ["b", "a"]


@pytest.mark.parametrize(
    ("words", "options", "cause"),
    [
        ({"a", "b"}, {}, "order of the rows"),
        ("ab", {}, "order of the rows"),
        (["a", "b"], {"counts": [0.7, 0.3]}, "how often"),
        (["a", "b"], {"counts": [1, -1]}, "how often"),
        (["a", "b"], {"counts": [1, None]}, "how often"),
        (["a", "b"], {"counts": {"a": 1, "b": 2}}, "one for each"),
        (["a", "b"], {"tokenizer": str.split}, "splitter="),
    ],
)
def test_the_constructor_refuses_what_it_would_misread(words, options, cause):
    with pytest.raises(WordvaneError, match=cause):
        Vectors(words, np.eye(2), **options)


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("wv", "the model itself"),
        ("key_to_index", r"index\(word\)"),
        ("index_to_key", "words"),
        ("vector_size", "dim"),
        ("vectors", "matrix"),
        ("save_word2vec_format", "wordvane.export"),
    ],
)
def test_a_name_from_gensim_gets_ours(model_file, name, ours):
    for made in (wordvane.load(model_file), Vectors(["a"], [[1]])):
        with pytest.raises(AttributeError, match=f"gensim's name. Use {ours}"):
            getattr(made, name)
        with pytest.raises(AttributeError, match="gensim's name"):
            getattr(type(made), name)
        assert name not in dir(made) + dir(type(made))


def test_other_names_and_assignments(vectors):
    with pytest.raises(AttributeError, match=r"no attribute 'matirx'$"):
        _ = vectors.matirx
    with pytest.raises(AttributeError, match="Use matrix"):
        vectors.vectors = vectors.matrix * 2
