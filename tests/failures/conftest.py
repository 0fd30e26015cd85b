import subprocess
import sys
import tempfile

import pytest

from wordvane import machine


@pytest.fixture
def folder(tmp_path, monkeypatch, planted_file, model_file):
    """The current folder, with the inputs of every command. The home and the temporary folder lie beside it."""
    for name in ("work", "home", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "work/text").write_bytes(planted_file.read_bytes())
    (tmp_path / "work/model").write_bytes(model_file.read_bytes())
    (tmp_path / "work/synonyms").write_text("g0w0 g0w1\n")
    return tmp_path / "work"


@pytest.fixture
def files(folder):
    """Gives all that is in those three folders."""
    return lambda: {path: path.is_file() and path.read_bytes() for path in folder.parent.glob("*/**/*")}


@pytest.fixture
def process():
    """Run the command in a process of its own, after some code."""

    def run(*arguments, first="", **options):
        code = f"{first}\nfrom wordvane.cli.app import script\nscript()"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 300} | options
        return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], **options)

    return run


@pytest.fixture
def linux(tmp_path_factory, monkeypatch):
    """Gives a function that fills made-up /proc and /sys/fs/cgroup folders."""
    root = tmp_path_factory.mktemp("linux")
    monkeypatch.setattr(machine, "_PROC", root / "proc")
    monkeypatch.setattr(machine, "_CGROUPS", root / "cgroup")

    def write(contents):
        for name, text in contents.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{text}\n")
        machine._cpu_quotas.cache_clear()

    yield write
    machine._cpu_quotas.cache_clear()
