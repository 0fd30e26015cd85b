import os
import signal
from typing import NamedTuple

import pytest
from hypothesis import settings
from support import DATA, planted_lines, require

import wordvane
from wordvane.cli.app import main
from wordvane.evaluation import standard
from wordvane.formats import catalogue

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits an ignored one


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("CI"):
        pytest.skip("slow; set CI=true to run it")


@pytest.fixture(autouse=True)
def sets_folder(monkeypatch, tmp_path):
    """An empty cache, and an address that leads nowhere, so that no test can start a real download."""
    monkeypatch.setenv("WORDVANE_SETS", str(tmp_path / "cache"))
    monkeypatch.setenv("WORDVANE_VECTORS", str(tmp_path / "fetched"))
    for module in (standard, catalogue):
        monkeypatch.setattr(module, "ADDRESS", "nowhere://")
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def data():
    """The folder of real text, test sets and vector files, which is not a part of the project."""
    require(DATA.is_dir(), f"the data folder {DATA}")
    return DATA


@pytest.fixture(scope="session")
def planted():
    return planted_lines()


@pytest.fixture(scope="session")
def planted_file(planted, tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "planted.txt"
    path.write_text("".join(" ".join(line) + "\n" for line in planted))
    return path


@pytest.fixture(scope="session")
def model_file(planted_file):
    path = planted_file.with_name("planted.safetensors")
    wordvane.train(planted_file, dim=12, threads=1, progress=False).save(path)
    return path


class Outcome(NamedTuple):
    failed: bool
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*arguments):
        code = None
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return Outcome(bool(code), out, err + (code if isinstance(code, str) else ""))

    return run
