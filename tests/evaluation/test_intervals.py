"""wordvane resample and intervals."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import wordvane
from wordvane import Corpus, Resamples, Vectors, WordvaneError, resample
from wordvane.run import RunOptions
from wordvane.text import resampling, stream

QUICK = {"dim": 8, "epochs": 4, "threads": 1, "progress": False}


@pytest.fixture
def run():
    with RunOptions(threads=1, progress=False).start() as started:
        yield started


@pytest.fixture(scope="module")
def found(planted):
    return resample(iter([*planted[:600], ["once", "g0w0"] * 5]), models=8, **QUICK)


def documents(corpus):
    spelt = [*corpus.words, *corpus.rare_words, "|", "\n"]
    return " ".join(spelt[at] for at in corpus.ids).replace(" \n ", "\n").removesuffix(" |").split(" | ")


def test_a_resample_is_whole_documents_and_keeps_the_vocabulary(run, monkeypatch):
    for module in (resampling, stream):
        monkeypatch.setattr(module, "PART_IDS", 17)
    texts = [f"rare{n} the{' the' * (n % 3)}\nown{n} own{n}" for n in range(40)]
    corpus = Corpus(texts, min_count=2, progress=False)
    drawn = resampling.resampled(corpus, resampling.choose_units(corpus, None, run), np.random.default_rng(0), run)
    expected = [texts[at] for at in np.random.default_rng(0).integers(40, size=40)]
    assert documents(drawn) == expected
    counts = Counter(" ".join(expected).split())
    assert dict(zip(drawn.words, drawn.counts, strict=True)) == {w: n for w, n in counts.items() if "rare" not in w}
    assert (drawn.tokens, drawn.counts.tolist()) == (counts.total(), sorted(drawn.counts, reverse=True))


@pytest.mark.parametrize(
    ("texts", "draw", "expected"),
    [
        (["a b\nc d"] * 30, None, "30 documents"),
        (["a b\nc d"] * 30, "line", "60 lines"),
        (["a b c\n" * 50] * 2, None, "100 lines"),
        (["a b c\n" * 500, *["a b"] * 30], None, "530 lines"),
        (["a b " * 2499], None, "102 passages of about 49 words"),
        (["a b c"] * 100, 40, "10 passages of about 40 words"),
    ],
)
def test_few_documents_are_divided(run, texts, draw, expected):
    corpus = Corpus(texts, progress=False)
    units = resampling.choose_units(corpus, draw, run)
    assert str(units) == expected
    drawn = resampling.resampled(corpus, units, np.random.default_rng(0), run)
    assert drawn.tokens == drawn.counts.sum()
    assert drawn.ids[0] >= 0 > drawn.ids[-1]


def test_the_figures_are_those_of_the_resamples_that_have_the_words():
    angles = np.array([[0, 0.5, 1, 2], [0, 0.7, 0.6, 2], [0, 0.6, 0, 2], [0, 0.4, 0, 2], [0, 0, 0, 2]])
    known = np.array([[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 1], [1, 1, 0, 1], [0, 1, 0, 1]], bool)
    directions = (np.stack([np.cos(angles), np.sin(angles)], axis=2) * known[..., None]).astype(np.float32)
    made = Resamples(Vectors(list("abcd"), directions[0]), directions, known, "")
    (nearest,), cosines = made.most_similar("a", topn=1, level=0.8), np.cos(angles[:4, 1])
    assert (nearest.other, nearest.in_top, nearest.models) == ("b", 0.75, 4)
    expected = stats.t.interval(0.8, 3, cosines.mean(), cosines.std(ddof=1) * 1.25**0.5)
    assert (nearest.low, nearest.high, nearest.whole) == pytest.approx((*expected, cosines[0]), abs=1e-6)
    three = made.most_similar("a", topn=3)
    assert [(near.other, near.in_top) for near in three] == [("b", 1), ("d", 1), ("c", 0.5)]
    assert (three[2].low, three[2].mean) == (None, pytest.approx(np.cos([1, 0.6]).mean()))


def test_words_of_one_group_are_surely_nearer_than_others(found):
    assert found.similarity("g1w1", "g1w2").low > found.similarity("g1w1", "g2w2").high
    assert {(near.other[:2], near.in_top) for near in found.most_similar("g1w1", topn=9)} == {("g1", 1)}
    assert 0 < found.similarity("once", "g0w0").models < len(found) == 8


def test_the_seed_decides_and_spilling_does_not(planted):
    corpus = Corpus(planted[:200], progress=False)
    first, again, other = (
        resample(corpus, models=3, **QUICK, **own).similarity("g1w1", "g2w1")
        for own in ({}, {"memory": 6000}, {"seed": 2})
    )
    assert first == again != other


def test_a_saved_file_answers_alike_and_is_also_a_model(found, tmp_path):
    found.save(path := tmp_path / "resamples.safetensors")
    assert Resamples.load(path).most_similar("once") == found.most_similar("once")
    np.testing.assert_array_equal(wordvane.load(path).matrix, found.whole.matrix)
    path.write_bytes(path.read_bytes()[:-3] + b"abc")
    with pytest.raises(WordvaneError, match="damaged"):
        Resamples.load(path)


def test_a_file_of_version_1_opens():
    kept = Resamples.load(Path(__file__).with_name("resamples-version1.safetensors"))
    assert [(near.other, near.models) for near in kept.most_similar("cat", topn=1)] == [("dog", 3)]


def test_the_commands_work_on_items(cli, planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.txt").write_text("\n".join(" ".join(f"1{w[1]}{w[3]}" for w in line) for line in planted[:400]))
    trained = cli("resample", "log.txt", "--items", "--models", 3, "--dim", 8, "--epochs", 4, "--draw", 26, "-o", "r")
    assert (trained.err.count("vocabulary 40"), "Resampling 200 passages" in trained.err) == (1, True)
    nearest = json.loads(cli("intervals", "r", 111, "--topn", 5, "--json").out)
    assert [near["other"] // 10 for near in nearest] == [11] * 5
    assert f"{nearest[0]['low']:.3f} to " in cli("intervals", "r", 111, "--with", nearest[0]["other"]).out
    cli("intervals", "r", 111, 122, "-o", "table.csv")
    rows = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert Counter(row["word"] for row in rows) == {"111": 10, "122": 10}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("resample CORPUS -o out --models 2", "at least 3"),
        ("resample CORPUS -o out --draw 100000", "the corpus has 1"),
        ("resample CORPUS -o out --method lsa --window 3", "no option window"),
        ("resample CORPUS -o out.csv", "End the name in .safetensors"),
        ("intervals MODEL g1w1", "has no resamples"),
        ("intervals CORPUS g1w1", "has no resamples"),
    ],
)
def test_mistakes_cost_no_training(cli, planted_file, model_file, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*({"CORPUS": planted_file, "MODEL": model_file}.get(word, word) for word in arguments.split()))
    assert outcome.failed
    assert cause in outcome.err
    assert "Model 1" not in outcome.err
