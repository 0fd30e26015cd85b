"""Scores depend neither on the order of a file's rows nor on how upper case would merge its words."""

import itertools
import unicodedata

import numpy as np
import pytest

from wordvane import Vectors, WordvaneError, compare, evaluate, train
from wordvane.evaluation import standard, vocabulary

RNG = np.random.default_rng(0)
WORDS = RNG.permutation(["".join(letters) for letters in itertools.product("abcdefgh", repeat=3)]).tolist()
RANKED = Vectors(WORDS, RNG.normal(size=(len(WORDS), 8)))


def cosines(vectors, pairs):
    return "".join(f"{a}\t{b}\t{vectors.similarity(a, b):.6f}\n" for a, b in pairs)


def reordered(vectors, words, **options):
    return Vectors(words, vectors[words], **options)


def test_words_that_differ_in_lower_case_stay_apart(write):
    words = ["kir", "kır", "masse", "maße", "fin", "ﬁn"]
    vectors = Vectors(words, np.random.default_rng(1).normal(size=(6, 4)))
    (score,) = evaluate(vectors, write(cosines(vectors, itertools.combinations(words, 2))))
    assert (score.value, score.scored) == (pytest.approx(1), 15)


def test_ids_that_differ_in_case_stay_apart(write):
    ids = ["85123A", "85123a", "22b", "22B"]
    model = train([ids, ids[::-1]] * 9, items=True, dim=4, epochs=1, threads=1, progress=False)
    assert evaluate(model, write(cosines(model, itertools.combinations(ids, 2))))[0].value == pytest.approx(1)


def test_capitals_and_decomposed_accents_match(write):
    vectors = Vectors(["izmir", unicodedata.normalize("NFD", "café"), "thé"], np.eye(3))
    assert evaluate(vectors, write("İzmir\tCafé\t1\ncafé\tthe\u0301\t2\n"))[0].scored == 2


@pytest.mark.parametrize("order", [sorted(WORDS), sorted(WORDS, reverse=True), [*sorted(WORDS[1:]), WORDS[0]]])
def test_a_sorted_file_is_scored_whole(write, monkeypatch, order):
    monkeypatch.setattr(vocabulary, "TOP_WORDS", 100)
    pairs = write(cosines(RANKED, itertools.pairwise(WORDS)))
    assert evaluate(RANKED, pairs)[0].scored == 99
    (score,) = evaluate(reordered(RANKED, order), pairs)
    assert (score.value, score.coverage) == (pytest.approx(1), 1)
    with pytest.raises(WordvaneError, match=r"top-words.*sorted order"):
        evaluate(reordered(RANKED, order), pairs, top_words=100)


def test_words_sorted_only_among_equal_counts_are_still_ranked(write):
    order = [*WORDS[:50], *sorted(WORDS[50:200]), *sorted(WORDS[200:])]
    assert (
        evaluate(reordered(RANKED, order), write(cosines(RANKED, itertools.pairwise(WORDS))), top_words=50)[0].scored
        == 49
    )


def test_counts_decide_which_words_are_commonest(write):
    counted = reordered(RANKED, sorted(WORDS), counts=[1000 - WORDS.index(word) for word in sorted(WORDS)])
    asked = [(a, b, c, RANKED.analogy(a, b, c, topn=1)[0][0]) for a, b, c in zip(*[iter(WORDS)] * 3, strict=False)]
    questions = write("".join(" ".join(question) + "\n" for question in asked))
    assert (
        evaluate(counted, questions, top_words=300)[0].correct == evaluate(RANKED, questions, top_words=300)[0].scored
    )


def test_in_a_sorted_file_the_lower_case_word_stands_for_its_spellings(write):
    capitals = [word.upper() for word in WORDS]
    both = Vectors(capitals + WORDS, np.vstack([RANKED.matrix[::-1], RANKED.matrix]))
    both, pairs = reordered(both, sorted(both.words)), write(cosines(RANKED, itertools.pairwise(WORDS)))
    assert evaluate(both, pairs)[0].value == pytest.approx(1)
    found = compare({"sorted": both, "ranked": RANKED}, sets=pairs, top_words=100, progress=False)
    assert [(entry.scores["set.txt"].value, entry.scores["set.txt"].scored) for entry in found.entries] == [
        (pytest.approx(1), 99)
    ] * 2


def test_a_word_at_the_end_of_sorted_files_is_seen_to_move(monkeypatch):
    monkeypatch.setattr("wordvane.evaluation.change._TRUSTED_WITHOUT_COUNTS", 10)
    before = reordered(RANKED, sorted(WORDS))
    after = Vectors(before.words, before.matrix * np.where(np.array(before.words) == "hhh", -1, 1)[:, None])
    found = compare({"before": before, "after": after}, standard=False, progress=False)
    assert [move.word for move in found.moved["after"]] == ["hhh"]


def test_a_sorted_file_of_english_gets_the_standard_sets(monkeypatch):
    monkeypatch.setattr(standard, "_EVERYDAY_WITHIN", 100)
    words = sorted([*WORDS, *standard._EVERYDAY])
    assert standard.looks_english(Vectors(words, np.ones((len(words), 2))))


def test_ids_in_numerical_order_give_no_baseline_of_the_commonest():
    items = Vectors(range(len(WORDS)), RANKED.matrix)
    assert evaluate(items, sequences=[[0, 1, 2]])[0].baseline is None
