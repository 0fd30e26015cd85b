"""What holds for the command as a whole."""

import subprocess
import sys
import zipfile

import pytest

import wordvane
from wordvane.cli.app import COMMANDS
from wordvane.cli.output import printable


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], text=True, capture_output=True, **options)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    outcome = cli(command, "--help")
    assert not outcome.failed
    assert f"wordvane {command}" in outcome.out


def test_every_public_name_exists():
    assert {"train", "load", "Corpus"} <= set(wordvane.__all__)
    assert all(getattr(wordvane, name).__name__ == name for name in [*wordvane.__all__, "TextVectorizer"])


def test_help_and_queries_load_nothing_heavy(model_file):
    code = """
import sys, wordvane
assert "numpy" not in sys.modules
from wordvane.cli.app import COMMANDS, main
model = sys.argv[1]
for arguments in (["--help"], *([name, "--help"] for name in COMMANDS), ["similar", model, "g1w1"], ["info", model],
                  ["analogy", model, "g1w1", "g1w2", "g2w1"]):
    main(arguments)
    assert not {"numba", "scipy", "torch"} & set(sys.modules), arguments
"""
    result = python(code, model_file)
    assert result.returncode == 0, result.stderr


def test_progress_goes_to_standard_error(cli, planted_file, tmp_path):
    outcome = cli("train", planted_file, "-o", tmp_path / "model", "--epochs", 2)
    assert outcome.out == ""
    assert "words/s, epoch 2/2, loss" in outcome.err
    assert cli("train", planted_file, "-o", tmp_path / "model", "--no-progress") == (False, "", "")


def test_a_terminal_gets_a_bar(planted, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    wordvane.train(planted, epochs=2)
    shown = capsys.readouterr().err
    assert "━" in shown
    assert "words/s" in shown


def test_a_function_gets_the_progress_events(planted):
    events = []
    wordvane.train(planted, epochs=3, progress=events.append)
    done = [event.done for event in events if event.stage == "Training"]
    assert done == sorted(done)
    assert done[-1] == events[-1].total == 3 * 1500 * 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt", "-o", "model"], "No file or folder matches"),
        (["-o", "model"], "Name the text"),
        (["text", "-o", "text"], "also an input"),
        (["text", "-o", "model", "--checkpoint", "text"], "also an input"),
        (["text", "-o", "no/such/model"], "Cannot write"),
        (["text", "-o", "."], "a folder"),
        (["text", "-o", "model", "--method", "word2vec"], "The methods are: skipgram"),
        (["text", "-o", "model", "--x-max", "5"], "has no option x_max"),
        (["text", "-o", "model", "--dim", "0"], "at least 1"),
        (["text", "-o", "model", "--dim", "many"], "many"),
        (["text", "-o", "model", "--min-count", "0.9"], "whole number"),
        (["text", "-o", "model.txt"], "wordvane convert"),
    ],
)
def test_a_mistake_is_found_before_any_work(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("a b\n" * 10)
    outcome = cli("train", *arguments)
    assert outcome.failed
    assert message in outcome.err
    assert "Reading" not in outcome.err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("text", "a b\n" * 10)]


@pytest.mark.parametrize(
    "command",
    [
        "similar MODEL café",
        "analogy MODEL café thé eau",
        "info MODEL",
        "evaluate MODEL pairs.txt",
        "compare MODEL MODEL --set pairs.txt --word café",
        "embed MODEL pairs.txt -o texts.npy",
        "convert MODEL out.bin",
        "plot MODEL café -o map.svg",
        "wordnet --retrofit MODEL --synonyms synonyms.txt -o out.bin",
    ],
)
def test_every_command_takes_the_options_of_load(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.txt", "café 1 0\nthé 1 1\neau 0 1\nvin 2 1\nbroken 1\n".encode("cp1252"))
        archive.writestr("b.txt", "other 1 0\n")
    (tmp_path / "pairs.txt").write_text("café\tthé\t5\ncafé\teau\t1\nthé\teau\t4\n", "utf-8")
    (tmp_path / "synonyms.txt").write_text("café thé\n", "utf-8")
    arguments = command.replace("MODEL", "two.zip").split()
    assert "--member" in cli(*arguments).err
    outcome = cli(*arguments, "--member", "a.txt", "--model-encoding", "cp1252", "--limit", 4)
    assert not outcome.failed, outcome.err


def test_words_cannot_steer_the_terminal():
    assert printable("\x1b[2J[bold]é\u202e\n") == r"\x1b[2J[bold]é\u202e\n"


def test_compiling_is_announced_and_needs_no_writable_folder():
    code = """
from pathlib import Path
import wordvane
from wordvane.kernels import cache
cache.folders = lambda _: [Path(cache.__file__, "not a folder")]
print(wordvane.Corpus([["a", "b"]] * 5).words)
"""
    result = python(code)
    assert result.stdout == "['a', 'b']\n"
    assert result.stderr.count("Compiling") == 1


def test_the_demo_learns_from_the_standard_library(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("demo")
    (neighbours,) = (line for line in outcome.out.splitlines() if line.startswith("  red "))
    assert "blue" in neighbours or "green" in neighbours
    for suggestion in outcome.out.splitlines()[-3:-1]:
        assert not cli(*suggestion.rpartition("wordvane ")[2].split()).failed
