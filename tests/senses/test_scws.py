"""Rated pairs with contexts."""

import itertools
import json

import numpy as np
import pytest
from scipy.stats import spearmanr

import wordvane
from wordvane.evaluation.sets import read_set

WORDS = [
    ("bank", 0),
    ("Bank", 1),
    ("mercury", 2),
    ("mercury", 3),
    ("g0w3", 0),
    ("g1w3", 1),
    ("g3w3", 3),
    ("unheard", 0),
]
PAIRS = [(a, b, 9.5 * (a[1] == b[1]) + n / 100) for n, (a, b) in enumerate(itertools.combinations(WORDS, 2))]


def sentence(word, topic, mark="{}"):
    return f'the " g{topic}w1 , {mark.format(word)} g{topic}w2 .'


@pytest.fixture
def scws(tmp_path):
    rows = [
        [n, a[0], "n", b[0], "n", sentence(*a, "<b> {} </b>"), sentence(*b, "<b> {} </b>"), rating, 3.0, 4.0]
        for n, (a, b, rating) in enumerate(PAIRS)
    ]
    (tmp_path / "ratings.txt").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return tmp_path / "ratings.txt"


def test_the_measures_follow_their_definitions(model, scws):
    expected = []
    for a, b, rating in (pair for pair in PAIRS if pair[1][0] != "unheard"):
        p, q = (model.sense_probabilities(word[0], sentence(*word)) for word in (a, b))
        table = np.array(
            [[model.similarity(x, y) for y in model.sense_vectors(b[0])] for x in model.sense_vectors(a[0])]
        )
        expected.append([rating, round(model.similarity(a[0], b[0]), 6), p @ table @ q, table[p.argmax(), q.argmax()]])
    (score,) = wordvane.evaluate(model, scws)
    parts = [score, score.avg_sim_c, score.max_sim_c]
    assert [part.value for part in parts] == pytest.approx(spearmanr(expected).statistic[0, 1:], abs=0.01)
    assert {(part.scored, part.cases) for part in parts} == {(21, 28)}
    assert min(score.avg_sim_c.value, score.max_sim_c.value) > score.value


def test_other_vectors_get_the_single_score(cli, model, senses_file, scws):
    plain = wordvane.Vectors(model.words, model.matrix)
    (single,), (full,) = wordvane.evaluate(plain, scws), json.loads(cli("evaluate", senses_file, scws, "--json").out)
    assert (single.value, "avg_sim_c" in single.as_dict()) == (full["value"], False)
    rows = [line.split() for line in cli("evaluate", senses_file, scws).out.splitlines()[1:]]
    assert [row[0] for row in rows] == ["ratings.txt", "AvgSimC", "MaxSimC"]
    assert rows[1][2] == f"{full['avg_sim_c']['value']:.3f}"


def test_compare_scores_the_senses_on_the_shared_pairs(cli, model, senses_file, scws, tmp_path):
    words = [word for word in model if word != "g3w3"]
    wordvane.Vectors(words, model[words]).save(tmp_path / "plain")
    found = wordvane.compare([tmp_path / "plain", model], sets=scws, progress=False)
    scored = {entry.name: entry.scores["ratings.txt"].scored for entry in found.entries}
    assert scored == dict.fromkeys(["plain", "senses", "senses AvgSimC", "senses MaxSimC"], 15)
    assert "senses MaxSimC" in cli("compare", tmp_path / "plain", senses_file, "--set", scws).out


def test_contexts_under_any_headings(tmp_path):
    path = tmp_path / "set.csv"
    path.write_text(
        'left;right;one;two;score\nbank;shore;"a; <B>bank</B>";<b>shore</b> of;7,5\nx;y;<b>x</b>;<b>y</b>;1\n'
    )
    test = read_set(path)
    assert (test.pairs[0], test.contexts[0], test.ratings[0]) == (["bank", "shore"], [("a; ", ""), ("", " of")], 7.5)


@pytest.mark.parametrize("mark", ["", "<b> </b> <b>"])
def test_a_context_must_mark_one_word(scws, mark):
    scws.write_text(scws.read_text().replace("<b>", mark, 1))
    with pytest.raises(wordvane.WordvaneError, match="line 1: the context in column 6"):
        read_set(scws)


def test_the_published_file(data):
    path = data / "eval" / "scws-ratings.txt"
    contexts = [[f"{before}|{after}" for before, after in pair] for pair in read_set(path).contexts]
    cells = [line.split("\t")[5:7] for line in path.read_text(encoding="utf-8").splitlines()]
    assert contexts == [[cell.partition("<b>")[0] + "|" + cell.partition("</b>")[2] for cell in pair] for pair in cells]
