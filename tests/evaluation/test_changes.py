"""wordvane changes."""

import csv
import json

import numpy as np
import pytest
from scipy.stats import ortho_group
from support import planted_lines

from wordvane import Vectors, WordvaneError, changes

COUNTS = 20_000 // np.arange(1, 1001)
TRUTH = np.random.default_rng(0).normal(size=(1000, 30))
WORDS = [f"w{row}" for row in np.random.default_rng(0).permutation(1000)]
SWAPS = {"g0w0": "g1w0", "g1w0": "g0w0"}


def run(seed, truth=TRUTH, unsteady=()):
    """A model in a space of its own, in which rare words stray further."""
    noise = 5 / np.sqrt(COUNTS)
    noise[list(unsteady)] = 3
    matrix = truth + np.random.default_rng(seed).normal(size=truth.shape) * noise[:, None]
    return Vectors(WORDS, matrix @ ortho_group.rvs(30, random_state=seed), counts=COUNTS)


def blended(*rows):
    truth = TRUTH.copy()
    truth[list(rows)] += TRUTH[[row + 1 for row in rows]]
    return truth


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    before = planted_lines(groups=8, lines=1200)
    after = [[SWAPS.get(word, word) for word in line] for line in planted_lines(groups=8, lines=1200, seed=1)]
    paths = [tmp_path_factory.mktemp("texts") / "text.txt" for _ in range(2)]
    for path, lines in zip(paths, (before, after), strict=True):
        path.write_text("\n".join(map(" ".join, lines)))
    return paths


def test_half_a_change_in_common_words_beats_the_noise_of_rare_ones():
    moves = changes(run(1), run(2, blended(5, 30, 60)), moved=None)
    assert {move.word for move in moves[:3]} == {WORDS[row] for row in (5, 30, 60)}
    assert sum(move.distance > moves[0].distance for move in moves) > 300
    assert [move.rank for move in moves] == list(range(1, 1001))


def test_further_seeds_excuse_a_word_that_is_merely_unsteady():
    before = [run(seed, unsteady=[20]) for seed in (1, 2, 3)]
    after = [run(seed, blended(30), unsteady=[20]) for seed in (4, 5, 6)]
    assert changes(before[0], after[0])[0].word == WORDS[20]
    changed, unsteady = changes(before, after, words=[WORDS[20], WORDS[30]])
    assert (changed.word, changed.rank, unsteady.clear) == (WORDS[30], 1, False)
    assert unsteady.seed_distance > 0.5 > 0.1 > changed.seed_distance


def test_a_rotation_changes_nothing_even_into_more_dimensions():
    wider = Vectors(WORDS[::-1], (TRUTH @ ortho_group.rvs(40, random_state=0)[:30])[::-1], counts=COUNTS[::-1])
    moves = changes(Vectors(WORDS, TRUTH), wider, moved=None)
    assert max(move.distance for move in moves) < 1e-4
    assert max(move.score for move in moves) < 1
    assert (moves[0].count_before, moves[0].count_after) == (None, COUNTS[WORDS.index(moves[0].word)])


def test_the_command_trains_on_two_texts_and_finds_the_swapped_words(cli, texts, tmp_path):
    arguments = ["changes", *texts, "--corpora", "--dim", 10, "--epochs", 5, "--threads", 1]
    outcome = cli(*arguments, "--json")
    moves = json.loads(outcome.out)
    assert {move["word"] for move in moves if move["clear"]} == set(SWAPS)
    assert {word[:2] for word in moves[0]["before"][:4]} == {moves[0]["word"][:2]}
    assert {word[:2] for word in moves[0]["after"][:4]} == {SWAPS[moves[0]["word"]][:2]}
    assert (len(moves), outcome.err.count("vocabulary 80"), outcome.err.count("of 4")) == (30, 2, 4)
    cli(*arguments, "-o", tmp_path / "all.csv")
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["after"]) == (80, ", ".join(moves[0]["after"]))


def test_the_command_shows_counts_and_takes_more_seeds(cli, tmp_path):
    files = [tmp_path / name for name in "abc"]
    for file, model in zip(files, (run(1), run(2, -blended(4)), run(3)), strict=True):
        model.save(file)
    lines = cli("changes", *files[:2], "--also-before", files[2], "--moved", 50).out.splitlines()
    assert len(lines) == 52
    assert lines[1].split()[1] == WORDS[4]
    assert "4,000 / 4,000" in lines[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dim": 5}, "needs corpora"),
        ({"after": [["a", "b"]]}, "For text, pass corpora"),
        ({"min_occurrences": 30_000}, "No word was seen often enough"),
        ({"min_occurrences": 100, "words": [WORDS[-1]]}, "Lower min_occurrences"),
        ({"words": ["nothing"]}, "not in every model"),
        ({"corpora": True, "update": "model.safetensors"}, "no option update"),
    ],
)
def test_mistakes(options, cause):
    with pytest.raises(WordvaneError, match=cause):
        changes(**{"before": run(1), "after": run(2), **options})
