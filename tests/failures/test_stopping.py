"""Signals, and streams that nobody reads any more."""

import errno
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import wordvane
from wordvane.training.interrupts import interrupts_held, terminations_raised
from wordvane.training.loop import Loop
from wordvane.training.model import Model

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes"),
    pytest.mark.usefixtures("folder", "usual_signals"),
]
TRAIN = "train", "text", "-o", "new", "--dim", 7, "--epochs", 4, "--threads", 1


@pytest.fixture
def usual_signals():
    """A job in the background, or under nohup, inherits ignored ones."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL, signal.SIGHUP: signal.SIG_DFL}
    inherited = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    assert {number: signal.signal(number, handler) for number, handler in inherited.items()} == usual


def signal_before(patch, owner, name, number, call=1):
    original, calls = getattr(owner, name), []

    def signalled(*arguments, **options):
        calls.append(name)
        if len(calls) == call:
            assert signal.getsignal(number) is not signal.SIG_DFL
            signal.raise_signal(number)
        return original(*arguments, **options)

    patch.setattr(owner, name, signalled)


def unbroken():
    return wordvane.train("text", dim=7, epochs=4, threads=1, progress=False).matrix.tobytes()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_command_goes_on_when_it_is_repeated(cli, monkeypatch, name):
    with monkeypatch.context() as patch:
        signal_before(patch, Loop, "_advance", signal.Signals[name], call=2)
        signal_before(patch, Model, "save", signal.Signals[name])  # such signals come in pairs
        outcome = cli(*TRAIN)
    assert outcome.failed
    assert "The run so far is in new.checkpoint" in outcome.err
    assert ("Interrupted" if name == "SIGINT" else f"Stopped by {name}") in outcome.err
    assert "Resuming" in cli(*TRAIN).err
    assert wordvane.load("new").matrix.tobytes() == unbroken()
    assert not Path("new.checkpoint").exists()


def test_a_checkpoint_in_the_corpus_folder_is_not_read_as_text(cli):
    Path("corpus").mkdir()
    Path("text").rename("corpus/text")
    wordvane.train("corpus", epochs=2, checkpoint="corpus/new.checkpoint", callback=lambda _: True, progress=False)
    assert "Resuming after 1 of 2" in cli("train", "corpus", "-o", "corpus/new", "--epochs", 2).err


@pytest.mark.parametrize(("change", "note"), [(["--no-resume"], "Starting anew"), (["--window", 2], "5, not 2")])
def test_other_options_start_anew(cli, change, note):
    wordvane.train("text", dim=7, epochs=4, checkpoint="new.checkpoint", callback=lambda _: True, progress=False)
    shown = cli(*TRAIN, *change).err
    assert note in shown
    assert "Resuming" not in shown


def test_a_finished_run_is_repeated_in_full(cli):
    assert [("Starting anew" in cli(*TRAIN, "--checkpoint", "kept").err) for _ in range(2)] == [False, True]


def test_a_signal_waits_for_the_last_save(cli, monkeypatch):
    signal_before(monkeypatch, Model, "save", signal.SIGTERM)
    assert "Stopped by SIGTERM" in cli(*TRAIN).err
    assert wordvane.load("new").matrix.tobytes() == unbroken()


def test_a_signal_during_another_commands_write_leaves_nothing(cli, files, monkeypatch):
    before = files()
    signal_before(monkeypatch, os, "fsync", signal.SIGTERM)
    assert "Stopped by SIGTERM" in cli("convert", "model", "exported", "--to", "static").err
    assert files() == before


def test_in_python_sigterm_saves_the_checkpoint_and_then_ends_the_process():
    code = """
import signal, wordvane
def watch(event):
    if event.stage == "Training" and event.done:
        signal.raise_signal(signal.SIGTERM)
try:
    wordvane.train("text", checkpoint="run", checkpoint_every=1000, progress=watch)
except KeyboardInterrupt:
    print("went on")
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGTERM, b"", b"")
    assert wordvane.load("run").position.step


def test_a_callback_that_fails_does_not_cost_the_training():
    with pytest.raises(ZeroDivisionError):
        wordvane.train("text", checkpoint="run", checkpoint_every=1000, callback=lambda _: 1 / 0, progress=False)
    assert len(wordvane.load("run").losses) == 1


def test_nohup_and_a_programs_own_handler_are_respected():
    seen = []
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: seen.append("handled"))
    with terminations_raised(), interrupts_held():
        signal.raise_signal(signal.SIGHUP)
        signal.raise_signal(signal.SIGTERM)
        seen.append("finished")
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    assert seen == ["finished", "handled"]


def test_only_a_second_ctrl_c_cannot_wait():
    def survived(number):
        times = 0
        with terminations_raised():
            try:
                with interrupts_held():
                    for _ in range(3):
                        signal.raise_signal(number)
                        times += 1
            except KeyboardInterrupt:
                return times

    assert (survived(signal.SIGINT), survived(signal.SIGTERM)) == (1, 3)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_closed_pipe_for_results_is_quiet(process, closed_pipe, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    result = process("similar", "model", "g1w1", stdout=closed_pipe)
    assert (result.returncode, result.stderr) == (141, "")


def test_a_closed_pipe_for_progress_does_not_stop_training(process, closed_pipe, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    assert process(*TRAIN, stderr=closed_pipe).returncode == 0
    assert wordvane.load("new").matrix.tobytes() == unbroken()


def test_the_command_needs_no_streams_at_all(process):
    assert process("convert", "model", "new.bin", preexec_fn=lambda: os.closerange(1, 3)).returncode == 0
    assert wordvane.load("new.bin").words == wordvane.load("model").words


class Unwritable(io.StringIO):
    def __init__(self, code):
        super().__init__()
        self.code = code

    def write(self, _):
        raise OSError(self.code, os.strerror(self.code))

    def isatty(self):
        return self.code == errno.EIO


class ToLogger:
    def write(self, _):
        pass


def closed_stream():
    with io.StringIO() as stream:
        return stream


@pytest.mark.parametrize(
    "stream",
    [None, Unwritable(errno.ENOSPC), Unwritable(errno.EIO), ToLogger(), closed_stream()],
    ids=["none", "log", "tty", "logger", "closed"],
)
def test_training_outlives_its_display(monkeypatch, stream):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    assert len(wordvane.train("text", epochs=2).losses) == 2


def test_redirected_output_is_utf8_whatever_the_systems_code_page(process):
    wordvane.Vectors(["a", "\u732b"], [[1, 0], [1, 1]]).save("cat")
    result = process("similar", "cat", "a", first="import sys; sys.stdout.reconfigure(encoding='cp1252')", text=False)
    assert result.stdout.decode().split()[0] == "\u732b"


def test_a_full_disk_for_results_is_named(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", Unwritable(errno.ENOSPC))
    outcome = cli("info", "model")
    assert outcome.failed
    assert "No space left on device" in outcome.err
