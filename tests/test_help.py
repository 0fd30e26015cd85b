"""What the command's help shows."""

import re
import shlex

import pytest

from wordvane.cli.app import COMMANDS
from wordvane.cli.train import TOPICS
from wordvane.methods.registry import METHODS


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_whose_flags_it_takes(cli, command):
    shown = cli(command, "--help").out
    assert f"Example:\n  wordvane {command}" in shown
    known = shown + cli("help", "all").out
    for example in COMMANDS[command].examples:
        words = shlex.split(example)
        known += cli(command, *words[:1], "--help").out  # the first word may be a subcommand
        assert [word for word in words if word.startswith("-") and word not in known] == []


def test_the_help_of_train_fits_two_screens(cli):
    assert len(cli("train", "--help").out.splitlines()) <= 60


@pytest.mark.parametrize("topic", [*METHODS, *TOPICS])
def test_every_flag_of_train_is_one_step_away(cli, topic):
    flags = set(re.findall(r"--[a-z-]+", cli("help", topic.lower()).out))
    kinds = TOPICS.get(topic) or [METHODS[topic]]
    wanted = {name for kind in kinds for name in kind.names()} - {"callback"}
    assert {f"--{name.replace('_', '-')}" for name in wanted} <= flags


def test_an_unknown_topic_lists_the_topics(cli):
    assert "reading" in cli("help", "nothing").err
