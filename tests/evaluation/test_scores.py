"""Analogy accuracy, Spearman correlation and their intervals."""

import json
from unittest import mock

import numpy as np
import pytest
from scipy import stats
from support import require_module

from wordvane import Vectors, WordvaneError, evaluate
from wordvane.evaluation import analogies
from wordvane.evaluation.scores import share_interval
from wordvane.evaluation.similarity import spearman, spearman_interval


@pytest.fixture(scope="module")
def vectors():
    """Noisy pairs x0:y0, x1:y1 and so on, shuffled among other words and among upper-case forms of some."""
    rng = np.random.default_rng(0)
    bases = rng.normal(size=(40, 12))
    shifted = bases + rng.normal(size=12)
    matrix = np.vstack([bases, shifted, shifted[:15], bases[:15], rng.normal(size=(300, 12))])
    words = [f"{kind}{i}" for kind, size in zip("xyYXz", (40, 40, 15, 15, 300), strict=True) for i in range(size)]
    order = rng.permutation(len(words))
    return Vectors([words[i] for i in order], (matrix + rng.normal(0, 0.4, matrix.shape))[order])


@pytest.fixture(scope="module")
def gensim(vectors):
    keyed = require_module("gensim.models").KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


@pytest.fixture
def questions(write):
    sections = {"things": range(0, 42, 6), "gram-things": range(1, 42, 6)}
    return write(
        "".join(
            f": {name}\n" + "".join(f"X{i} y{i} x{j} Y{j}\n" for i in firsts for j in range(42) if i != j)
            for name, firsts in sections.items()
        )
    )


@pytest.fixture
def ratings(write):
    rng = np.random.default_rng(1)
    return write("".join(f"X{i}\ty{j}\t{rng.integers(6)}\n" for i, j in rng.integers(43, size=(200, 2))), "pairs.tsv")


@pytest.mark.parametrize("top_words", [300_000, 300])
@pytest.mark.parametrize("small_blocks", [False, True])
def test_analogies_agree_with_gensim(vectors, gensim, questions, top_words, small_blocks):
    accuracy, sections = gensim.evaluate_word_analogies(questions, restrict_vocab=top_words)
    sizes = {"_ANSWERS_A_BLOCK": 37, "_WORDS_A_GROUP": 40} if small_blocks else {"_ANSWERS_A_BLOCK": 2048}
    with mock.patch.multiple(analogies, **sizes):
        (score,) = evaluate(vectors, questions, top_words=top_words)
    assert 0.1 < accuracy < 0.9
    assert score.total.accuracy == pytest.approx(accuracy)
    for ours, theirs in zip([score.semantic, score.syntactic, score], sections, strict=True):
        assert (ours.correct, ours.scored - ours.correct) == (len(theirs["correct"]), len(theirs["incorrect"]))
    assert score.sections["things"].correct == score.semantic.correct
    assert score.coverage == score.scored / 574 < 1


@pytest.mark.parametrize("rule", ["add", "mul"])
def test_scoring_gives_the_answers_of_single_queries(vectors, questions, rule):
    words = [word for word in vectors if word.islower()]
    plain = Vectors(words, vectors[words])
    asked = [line.lower().split() for line in questions.read_text().splitlines()]
    answered = [question for question in asked if all(word in plain for word in question)]
    right = sum(plain.analogy(a, b, c, rule=rule, topn=1)[0][0] == d for a, b, c, d in answered)
    with mock.patch.object(analogies, "_ANSWERS_A_BLOCK", 50):
        (score,) = evaluate(plain, questions, rule=rule)
    assert (score.correct, score.scored) == (right, len(answered))


@pytest.mark.parametrize("top_words", [300_000, 300])
def test_spearman_and_coverage_agree_with_gensim(vectors, gensim, ratings, top_words):
    _, theirs, missing = gensim.evaluate_word_pairs(ratings, restrict_vocab=top_words)
    (score,) = evaluate(vectors, ratings, top_words=top_words)
    assert score.spearman == pytest.approx(theirs.statistic, abs=1e-4)
    assert score.coverage == pytest.approx(1 - missing / 100)


def test_a_test_with_no_known_word_has_no_score(cli, questions, ratings, tmp_path):
    Vectors(["a", "b"], np.zeros((2, 3))).save(tmp_path / "model")
    for score in json.loads(cli("evaluate", tmp_path / "model", questions, ratings, "--json").out):
        assert (score["value"], score["interval"], score["coverage"]) == (None, None, 0)
    assert "0 of 200 (0%)" in cli("evaluate", tmp_path / "model", ratings).out


def test_zero_rows_phrases_and_integer_items_are_scored(write):
    vectors = Vectors(["zero", "new_york", "city"], [[0, 0], [1, 0], [1, 1]])
    assert evaluate(vectors, write("zero,city,1\nNew York,city,9\n"))[0].spearman == pytest.approx(1)
    assert evaluate(Vectors([5, 6, 7], vectors.matrix), write("5 7 1\n6 7 9\n"))[0].spearman == pytest.approx(1)


def test_the_interval_of_independent_cases_is_wilsons():
    for right, size in ((0, 10), (7, 10), (10, 10), (400, 1000)):
        expected = stats.binomtest(right, size).proportion_ci(method="wilson")
        assert share_interval(np.arange(size) < right) == pytest.approx(tuple(expected), abs=1e-6)


def test_intervals_hold_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(2)
    groups, held = np.repeat(np.arange(60), 20), []
    for _ in range(400):
        share = share_interval(rng.random(1200) < rng.beta(0.8, 1.2, 60)[groups], groups)
        a, noise = rng.normal(size=(2, 100))
        correlation = spearman_interval(spearman(a, 0.6 * a + 0.8 * noise), 100)
        held.append([share[0] < 0.4 < share[1], correlation[0] < 6 / np.pi * np.arcsin(0.3) < correlation[1]])
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_the_command_shows_sections_intervals_and_coverage(cli, vectors, questions, ratings, tmp_path):
    vectors.save(tmp_path / "model")
    lines = cli("evaluate", tmp_path / "model", questions, ratings).out.splitlines()
    names = ["test", "set.txt", "semantic", "things", "syntactic", "gram-things", "pairs.tsv"]
    assert [line.split()[0] for line in lines] == names
    (score,) = evaluate(vectors, questions, rule="mul")
    assert score.interval[0] < score.accuracy < score.interval[1]
    (shown,) = json.loads(cli("evaluate", tmp_path / "model", questions, "--rule", "mul", "--json").out)
    assert (shown["value"], shown["sections"]["things"]["correct"]) == (score.accuracy, score.semantic.correct)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"top_words": 0}, "at least 1"),
        ({"rule": "sum"}, "'add' or 'mul'"),
        ({"encoding": "klingon"}, "must name a text encoding"),
        ({"columns": "1,1,3"}, "3 or 4 columns"),
        ({"coarse_labels": True}, "needs the texts"),
        ({"restrict_vocab": 5}, "no option restrict_vocab"),
    ],
)
def test_a_bad_option_is_refused(vectors, ratings, options, cause):
    with pytest.raises(WordvaneError, match=cause):
        evaluate(vectors, ratings, **options)


def test_any_listed_answer_is_right_and_a_folder_is_one_set(vectors, write, tmp_path):
    plain = Vectors(words := [word for word in vectors if word.islower()], vectors[words])
    answers = {f"x{i}": ["absent", f"y{i}", f"y{i + 1}", f"z{i}"] for i in range(20)}
    (tmp_path / "BATS/1_Inflectional").mkdir(parents=True)
    write("".join(f"{x}\t{'/'.join(ys)}\n" for x, ys in answers.items()), "BATS/1_Inflectional/I01 [noun - plural].txt")
    write("x0\ty0\nx1\tabsent/missing\n", "BATS/L01 [hypernyms].txt")
    right = sum(
        plain.analogy(a, answers[a][1], c, topn=1)[0][0] in answers[c] for a in answers for c in answers if a != c
    )
    (score,) = evaluate(plain, tmp_path / "BATS")
    assert 0 < right < 380
    assert (score.name, score.correct, score.scored, score.cases) == ("BATS", right, 380, 382)
    assert (score.syntactic.cases, list(score.sections)) == (380, ["I01 [noun - plural]", "L01 [hypernyms]"])
