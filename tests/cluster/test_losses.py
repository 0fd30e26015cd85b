"""Processes that die, and those that must not outlive a run."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import dask
import numpy as np
import psutil
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.backends.cluster import trainer
from wordvane.backends.cluster.local import local_cluster

SMALL = {"dim": 16, "epochs": 5, "progress": False}

# Ends any process that binds or connects to another address than the loopback, before it does so.
ONLY_LOOPBACK = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != "127.0.0.1":
        print("not loopback:", arguments[1], file=sys.stderr, flush=True)
        os._exit(9)
sys.addaudithook(watch)
"""
UNGUARDED = """
import sys, time, wordvane
print("started", flush=True)
def pause(model):
    print("training", flush=True)
    sys.stdin.readline()
    return True
wordvane.train(sys.argv[1], "glove", dim=16, cluster="local", workers=2, callback=pause)
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_killed_workers_cost_time_and_not_a_bit(topics_file, monkeypatch):
    monkeypatch.setattr(trainer, "_LEAST_SECONDS_BETWEEN_COPIES", 1000)
    with local_cluster([1] * 4) as client:
        whole = wordvane.train(topics_file, cluster=client, **SMALL)
        pids, remarks, seen = list(client.run(os.getpid).values()), [], []
        sweep = trainer.ClusterTrainer._sweep

        def sweep_and_kill(self, number):
            if number == 3 and len(pids) == 3:  # it dies at its first block, when the others have changed their rows
                victim = min(client.nthreads())
                module = "wordvane.backends.cluster.trainer"
                client.run(
                    lambda: setattr(sys.modules[module].Partition, "_train", lambda *_: os.kill(os.getpid(), 9)),
                    workers=[victim],
                )
                pids.pop()
            return sweep(self, number)

        def watch(event):
            remarks.append(event.stage)
            if event.stage == "Counting" and event.done and len(pids) == 4:
                psutil.Process(pids.pop()).kill()

        monkeypatch.setattr(trainer.ClusterTrainer, "_sweep", sweep_and_kill)
        model = wordvane.train(topics_file, cluster=client, **SMALL | {"progress": watch})
        assert sum("worker was lost" in remark for remark in remarks) == 2
        np.testing.assert_array_equal(model.matrix, whole.matrix)
        assert model.losses == whole.losses

        def kill_after_a_copy(model):
            seen.append(model)
            if len(seen) == 2:
                psutil.Process(min(client.run(os.getpid).values())).kill()

        whole = wordvane.train(topics_file, "glove", cluster=client, **SMALL)
        model = wordvane.train(topics_file, "glove", cluster=client, callback=kill_after_a_copy, **SMALL)
        assert (len(seen), len(client.nthreads())) == (5, 1)
        np.testing.assert_array_equal(model.matrix, whole.matrix)


def test_a_lost_scheduler_leaves_a_checkpoint_that_resumes(client, topics_file, tmp_path, cli):
    file, checkpoint = tmp_path / "scheduler.json", tmp_path / "run"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *loopback, "--scheduler-file", file]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        start("worker", "--nthreads", "1", "--no-nanny")
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]

        def kill(model):
            if len(model.losses) == 2:
                scheduler.kill()

        with pytest.raises(WordvaneError, match=f"scheduler at {address} was lost.*--resume"):
            wordvane.train(topics_file, "glove", cluster=address, checkpoint=checkpoint, callback=kill, **SMALL)
    before = wordvane.load(checkpoint).losses
    flags = ["--method", "glove", "--dim", 16, "--epochs", 5, "--checkpoint", checkpoint, "--resume"]
    certificate, key = client.security.tls_client_cert, client.security.tls_client_key
    tls = {"ca-file": certificate, "client.cert": certificate, "client.key": key}
    with dask.config.set({f"distributed.comm.tls.{name}": value for name, value in tls.items()}):
        outcome = cli("train", topics_file, "-o", tmp_path / "model", "--cluster", client.scheduler.address, *flags)
    assert "Resuming after 2 of 5 epochs" in outcome.err
    losses = wordvane.load(tmp_path / "model").losses
    assert (losses[:2], len(losses)) == (before, 5)
    assert losses[-1] < before[-1]


def test_an_address_without_a_scheduler(topics_file):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(WordvaneError, match=r"Cannot reach a Dask scheduler at 127\.0\.0\.1:"):
            wordvane.train(topics_file, cluster=f"127.0.0.1:{silent.getsockname()[1]}", **SMALL)


@pytest.mark.parametrize("killed", [False, True])
def test_local_runs_from_a_plain_script_on_loopback_and_leaves_nothing(topics_file, tmp_path, killed):
    (tmp_path / "sitecustomize.py").write_text(ONLY_LOOPBACK)
    (tmp_path / "script.py").write_text(UNGUARDED)
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, tmp_path / "script.py", topics_file], env=environment, **pipes) as script:
        assert [script.stdout.readline() for _ in range(2)] == [b"started\n", b"training\n"], script.stderr.read()
        workers = psutil.Process(script.pid).children(recursive=True)
        assert len(workers) == 2
        if killed:
            script.kill()
        out, err = script.communicate(b"\n")
    assert (out, script.returncode) == (b"", -9 if killed else 0)
    assert all(line.startswith((b"Reading", b"Counting", b"Training", b"Compiling")) for line in err.splitlines()), err

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(has_ended, workers)))
    assert not list(scratch.iterdir())
