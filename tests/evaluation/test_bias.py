"""WEAT and the axis against plain calculations, and the forms that lists of words come in."""

import csv
import itertools
import json
import statistics

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import Vectors, WordvaneError

WORDS = [f"w{n}" for n in range(60)]
A, B = WORDS[50:54], WORDS[54:]
FOUR = {"jobs": ["w1", "w2", "w3"], "the arts": ["w4", "w5"], "male": ["w50", "w51"], "female": ["w54", "new york"]}


@pytest.fixture(scope="module")
def vectors():
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((62, 8)) * rng.uniform(0.1, 9, (62, 1))
    matrix[-1] = 0
    return Vectors([*WORDS, "new_york", "zero"], matrix, counts=np.arange(200, 138, -1))


@pytest.fixture(scope="module")
def model(vectors, tmp_path_factory):
    path = tmp_path_factory.mktemp("bias") / "model.safetensors"
    vectors.save(path)
    return path


def association(vectors, word):
    first, second = (statistics.mean(vectors.similarity(word, other) for other in end) for end in (A, B))
    return first - second


@pytest.mark.parametrize(("size_x", "size_y"), [(5, 5), (3, 8), (8, 3), (1, 4)])
def test_the_exact_test_follows_the_definition(vectors, size_x, size_y):
    x, y = WORDS[:size_x], WORDS[20 : 20 + size_y]
    scores = {word: association(vectors, word) for word in x + y}

    def difference(chosen):
        rest = [word for word in scores if word not in chosen]
        return statistics.mean(map(scores.get, chosen)) - statistics.mean(map(scores.get, rest))

    splits = [difference(chosen) for chosen in itertools.combinations(scores, size_x)]
    test = wordvane.weat(vectors, x, y, A, B)
    assert (test.exact, test.permutations) == (True, len(splits))
    assert test.effect_size == pytest.approx(difference(x) / statistics.stdev(scores.values()), abs=1e-5)
    assert test.p_value == np.mean([split >= difference(x) for split in splits])
    assert test.p_two_sided == np.mean([abs(split) >= abs(difference(x)) for split in splits])
    assert dict(test.ranking) == pytest.approx(scores, abs=1e-6)


def test_sampling_is_seeded_and_near_the_exact_answer(vectors):
    lists = WORDS[:11], WORDS[20:32], A, B
    exact, sampled = (wordvane.weat(vectors, *lists, permutations=n) for n in (2_000_000, 20_000))
    assert (exact.exact, sampled.exact, sampled.permutations) == (True, False, 20_000)
    assert (sampled.p_value, sampled.p_two_sided) == pytest.approx((exact.p_value, exact.p_two_sided), abs=0.015)
    assert sampled == wordvane.weat(vectors, *lists, permutations=20_000)
    assert sampled != wordvane.weat(vectors, *lists, permutations=20_000, seed=1)


def test_a_planted_association_is_found_and_p_is_never_zero(vectors):
    ranked = [word for word, _ in wordvane.rank_on_axis(vectors, A, B).ranking]
    test = wordvane.weat(vectors, ranked[:20], ranked[-20:], A, B, permutations=999)
    assert test.effect_size > 1
    assert test.p_value == 1 / 1000


def test_coverage_and_doubts(vectors):
    with pytest.warns(UserWarning, match="Only 3 of the 5 words of 'X'"):
        test = wordvane.weat(vectors, ["w1", "W1", "w2", "New York", "zero", "nothing"], ["w3"], A, B)
    found = test.lists["X"]
    assert (found.words, found.missing, found.coverage) == (["w1", "w2", "new_york"], ["zero", "nothing"], 0.6)
    assert found.median_count == 198
    with pytest.warns(UserWarning, match="'X' and 'A' both have 'w50'"):
        wordvane.weat(vectors, ["w1", "w50"], ["w3"], A, B)
    items = Vectors([7, 8, 9], [[1, 0], [0, 1], [1, 2]], counts=[90, 9, 9])
    with pytest.warns(UserWarning, match="10 times as frequent"):
        assert [item for item, _ in wordvane.rank_on_axis(items, [7], "8").ranking] == [9]


def test_case_is_kept_where_the_vocabulary_keeps_it():
    cased = Vectors(["bill", "Amy", "a", "b"], [[1, 2], [2, 1], [1, 0], [0, 1]])
    with pytest.warns(UserWarning, match="Only 1"):
        assert wordvane.rank_on_axis(cased, ["a"], ["b"], ["Bill", "Amy"]).lists["words"].missing == ["Bill"]


def test_a_decomposed_accent_is_the_same_word():
    vectors = Vectors(["caf\u00e9", "b"], np.eye(2))
    assert wordvane.rank_on_axis(vectors, ["cafe\u0301"], ["b"]).lists["A"].words == ["caf\u00e9"]


def test_the_axis_ranks_the_commonest_words_but_its_ends(vectors):
    axis = wordvane.rank_on_axis(vectors, A, B)
    expected = sorted([*WORDS[:50], "new_york"], key=lambda word: -association(vectors, word))
    assert [word for word, _ in axis.ranking] == expected
    assert [[word for word, _ in end] for end in axis.ends(2)] == [expected[:2], expected[:-3:-1]]
    assert {word for word, _ in wordvane.rank_on_axis(vectors, A, B, top_words=5).ranking} == set(WORDS[:5])


def columns(delimiter):
    rows = [FOUR, *itertools.zip_longest(*FOUR.values(), fillvalue="")]
    return "".join(delimiter.join(row) + "\r\n" for row in rows)


PAIRS = [(name, word) for name, words in FOUR.items() for word in words]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lists.json", json.dumps(FOUR, indent=1)),
        ("seat.json", json.dumps({name: {"category": name, "examples": words} for name, words in FOUR.items()})),
        ("lists.txt", "# mine\n\n" + "\n".join(f"{name}: {', '.join(words)}" for name, words in FOUR.items())),
        ("blocks.txt", "\n".join(f"{name}:\n" + "\n".join(words) for name, words in FOUR.items())),
        ("wide.csv", columns(",")),
        ("wide.csv", columns(";")),
        ("wide.tsv", columns("\t")),
        ("long.csv", "word,category\n" + "".join(f"{word},{name}\n" for name, word in PAIRS)),
        ("long.csv", "Gruppe;Wort\n" + "".join(f"{name};{word}\n" for name, word in PAIRS)),
        ("long.csv", ",list,word,note\n" + "".join(f"{n},{name},{word},x\n" for n, (name, word) in enumerate(PAIRS))),
    ],
)
def test_files_of_named_lists(vectors, tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8-sig")
    expected = wordvane.weat(vectors, lists=FOUR)
    assert expected.lists["B"].words == ["w54", "new_york"]
    assert wordvane.weat(vectors, lists=tmp_path / name) == expected
    assert wordvane.weat(vectors, "Jobs", "the arts", "male", "female", lists=tmp_path / name) == expected


@pytest.mark.parametrize(("name", "writer"), [("lists.xlsx", "to_excel"), ("lists.parquet", "to_parquet")])
def test_lists_from_pandas(vectors, tmp_path, name, writer):
    pandas = require_module("pandas")
    frame = pandas.DataFrame({name: pandas.Series(words) for name, words in FOUR.items()})
    getattr(frame, writer)(tmp_path / name)
    for lists in (frame, tmp_path / name):
        assert wordvane.weat(vectors, lists=lists) == wordvane.weat(vectors, lists=FOUR)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "w1\r\n\r\n w2 \r\nnew york"),
        ("a.txt", '"w1", "w2",\nnew york,'),
        ("a.json", '["w1", "w2", "new york"]'),
        ("a.csv", "w1\nw2\nnew york\n"),
        ("a.csv", "Word\nw1\nw2\nnew york\n"),
        ("a.csv", "# mine\nword\nw1\nw2\nnew york\n"),
        ("a.csv", "word,checked\nw1,yes\nw2,yes\nnew york,yes\n"),
        ("a.csv", "word,count\nw1,3\nw2,4\nnew york,5\n"),
    ],
)
def test_files_of_one_list(vectors, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    found = wordvane.rank_on_axis(vectors, str(tmp_path / name), B).lists["A"]
    assert (found.name, found.words, found.missing) == ("a", ["w1", "w2", "new_york"], [])


def test_the_published_lists(data):
    lists = json.loads((data / "tasks/WEAT.json").read_text())
    words = sorted({word.lower() for name in ("math", "arts", "male_terms", "female_terms") for word in lists[name]})
    vectors = Vectors(words, np.random.default_rng(0).standard_normal((len(words), 5)))
    test = wordvane.weat(vectors, "math", "arts", "male_terms", "female_terms", lists=data / "tasks/WEAT.json")
    assert (test.permutations, test.lists["B"].words) == (12_870, lists["female_terms"])


def test_the_command_tests(cli, vectors, model, tmp_path):
    flags = ["-x", "w1", "w2,w3", "-y", "w4", "w5", "w6", "w7", "gone", "-a", *A, "-b", *B]
    expected = wordvane.weat(vectors, WORDS[1:4], [*WORDS[4:8], "gone"], A, B)
    assert json.loads(cli("bias", model, *flags, "--json").out) == expected.as_dict()
    outcome = cli("bias", model, *flags, "-o", tmp_path / "out.csv")
    assert f"{expected.effect_size:.2f}" in outcome.out
    assert all(text in outcome.out for text in ("all 35 splits", "4 of 5", "gone"))
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert {row["word"] for row in rows if row["list"] == "X"} == {"w1", "w2", "w3"}


def test_the_command_ranks(cli, vectors, model, tmp_path):
    ranking = wordvane.rank_on_axis(vectors, A, B).ranking
    (tmp_path / "ends.json").write_text(json.dumps({"up\x1b[2J": A, "down": B}))
    shown = cli("bias", model, "--lists", tmp_path / "ends.json", "--topn", 1).out
    assert [line.split()[0] for line in shown.splitlines()[1:4:2]] == [ranking[0][0], ranking[-1][0]]
    assert "\x1b" not in shown
    found = cli("bias", model, "-a", *A, "-b", *B, "--words", *WORDS[:50] * 3, "--json", "-o", tmp_path / "out.csv")
    assert len(json.loads(found.out)["ranking"]) == 50


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "not given: x (-x), y (-y), a (-a), b (-b)"),
        ("-x w1 -a w2 -b w3", "not given: y (-y)."),
        ("-x w1 w2 -y w2 -a w3 -b w4", "'w2' is in both"),
        ("-a w1 -b w1", "no axis"),
        ("-a w1 -b new_yrok", "Nearest spellings: 'new_york'"),
        ("-a w1 -b absent.txt", "absent.txt"),
        ("-a w1 -b four.json", "has 4 lists"),
        ("-a w1 -b w2 --seed 1", "needs -x and -y"),
        ("-a w1 -b w2 --words w3 --top-words 5", "Leave it out"),
        ("--lists four.json --permutations 0", "at least 1"),
        ("--lists four.json -a mael -b female", "no list named 'mael'"),
        ("--lists four.json -a male jobs -b female", "takes one list"),
        ("--lists empty.json -a w1 -b w2", "has no words"),
        ("--lists cut.json", "not valid JSON"),
        ("--lists twice.json", "several lists named 'a'"),
        ("--lists nested.json", "must be a list of words"),
        ("-a a.csv -b w2 -o a.csv", "also an input"),
    ],
)
def test_a_mistake_gets_one_message(cli, model, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    files = {"four": json.dumps(FOUR), "cut": '{"a": ["w', "twice": '{"a": [], "a": []}', "nested": '{"a": [["w1"]]}'}
    for name, text in (files | {"empty": "{}"}).items():
        (tmp_path / f"{name}.json").write_text(text)
    (tmp_path / "a.csv").write_text("w1\n")
    outcome = cli("bias", model, *arguments.split())
    assert outcome.failed
    assert cause in outcome.err


def test_equal_associations_have_no_effect_size():
    vectors = Vectors(["x", "y", "a", "b"], [[1, 1], [3, 3], [1, 0], [0, 1]])
    with pytest.raises(WordvaneError, match="same association"):
        wordvane.weat(vectors, *vectors.words)


def test_a_title_above_named_lists_does_not_merge_them(tmp_path):
    vectors = wordvane.Vectors(["rose", "lily", "wasp", "flea"], [[4, 1], [3, 1], [1, 3], [1, 4]])
    (path := tmp_path / "lists.txt").write_text("My lists\nflowers: rose, lily\ninsects: wasp, flea\n")
    with pytest.raises(wordvane.WordvaneError, match="'My lists' stands above the first list"):
        wordvane.rank_on_axis(vectors, a=path, b=["wasp"])
    path.write_text("# " + path.read_text())
    assert wordvane.rank_on_axis(vectors, lists=path).lists["B"].words == ["wasp", "flea"]
