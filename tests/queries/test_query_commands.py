"""wordvane similar, analogy and info."""

import json
import subprocess
import sys

import pytest

import wordvane
from wordvane import Vectors


@pytest.fixture
def royal(tmp_path):
    rows = {"man": [1, 0, 0], "woman": [1, 1, 0], "king": [1, 0, 1], "queen": [1, 1, 1], "café": [0, -1, -0.2]}
    rows |= {"[bold]\x1b[2J": [0, -1, -0.1]}
    Vectors(rows, list(rows.values())).save(tmp_path / "royal")
    return tmp_path / "royal"


def words_of(outcome):
    return [line.split()[0] for line in outcome.out.splitlines()]


def test_similar_lists_words_and_cosines(cli, royal):
    assert cli("similar", royal, "king", "--topn", 2).out == "queen  0.8165\nman    0.7071\n"
    assert words_of(cli("similar", royal, "king", "woman", "--topn", 1)) == ["king", "queen", "woman", "queen"]
    found = json.loads(cli("similar", royal, "king", "--topn", 1, "--json").out)
    assert found == {"king": [{"word": "queen", "score": pytest.approx(0.8165, abs=1e-4)}]}


def test_all_gives_a_table_for_every_word(cli, royal):
    table = json.loads(cli("similar", royal, "--all", "--topn", 2, "--json").out)
    assert len(table) == 6
    assert [near["word"] for near in table["king"]] == ["queen", "man"]


@pytest.mark.parametrize("rule", ["add", "mul"])
def test_analogy(cli, royal, rule):
    assert json.loads(cli("analogy", royal, "man", "king", "woman", "--rule", rule, "--json").out)[0]["word"] == "queen"


def test_a_word_list_as_windows_saves_it(cli, royal, tmp_path):
    (tmp_path / "list").write_text("café\r\n\r\n man \r\nduke\r\n", "utf-8-sig")
    outcome = cli("similar", royal, "king", "--among", tmp_path / "list")
    assert words_of(outcome) == ["man", "café"]
    assert "1 of the 3 words" in outcome.err
    assert words_of(cli("analogy", royal, "man", "king", "woman", "--among", tmp_path / "list")) == ["café"]


def test_odd_one_out(cli, royal):
    assert cli("similar", royal, "man", "café", "king", "--odd-one-out").out == "café\n"


def test_words_cannot_steer_the_terminal(cli, royal):
    assert words_of(cli("similar", royal, "café", "--topn", 1)) == ["[bold]\\x1b[2J"]


def test_integer_items(cli, tmp_path):
    Vectors([7, 8, 9, 10], [[1, 0], [1, 0.1], [0, 1], [0, 2]]).save(tmp_path / "items")
    assert json.loads(cli("similar", tmp_path / "items", 7, "--json").out)["7"][0]["word"] == 8
    assert words_of(cli("analogy", tmp_path / "items", 7, 8, 9)) == ["10"]


def test_info_shows_how_a_model_was_trained(cli, model_file):
    facts = json.loads(cli("info", model_file, "--json").out)
    assert (facts["words"], facts["dim"], facts["method"]) == (40, 12, "skipgram")
    assert (facts["keep_case"], facts["phrases"]) == (False, False)
    assert "in the first epoch" in cli("info", model_file).out


def test_info_shows_how_text_is_read(cli, tmp_path):
    texts = [f"a{row} New York b{row}" for row in range(100)]
    model = wordvane.train(texts, keep_case=True, phrases=True, min_count=1, dim=4, epochs=1, progress=False)
    model.save(tmp_path / "cased")
    facts = json.loads(cli("info", tmp_path / "cased", "--json").out)
    assert "New_York" in model
    assert (facts["keep_case"], facts["phrases"]) == (True, sum("_" in word for word in model))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["kign"], "Nearest spellings: 'king'"),
        ([], "Name a word"),
        (["king", "--all"], "not both"),
        (["king", "--topn", "0"], "at least 1"),
        (["king", "--among", "missing.txt"], "missing.txt"),
        (["--all", "--odd-one-out"], "words that you type"),
    ],
)
def test_a_mistake_gets_one_message(cli, royal, arguments, cause):
    outcome = cli("similar", royal, *arguments)
    assert outcome.failed
    assert cause in outcome.err
    assert not outcome.out


def test_the_commands_import_nothing_heavy(model_file):
    code = """
import sys
from wordvane.cli.app import main
for command, *rest in (["similar", "g0w1", "g1w1"], ["analogy", "g0w1", "g0w2", "g1w1"], ["info"]):
    main([command, sys.argv[1], *rest])
sys.exit(", ".join({"numba", "scipy", "torch"} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", code, model_file], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
