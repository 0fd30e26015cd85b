"""`dask worker` processes with memory limits, on a network of their own that has no route to anywhere else."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from support import require

import wordvane

pytestmark = pytest.mark.slow

HOSTS = {"scheduler": "10.77.0.1", "client": "10.77.0.2", "a": "10.77.0.3", "b": "10.77.0.4", "other": "10.77.0.5"}
SCHEDULER = f"tcp://{HOSTS['scheduler']}:8786"
MEMORY_LIMIT = 1_000_000_000

# Ends any process that binds or connects to an address outside the test's network, before it does so.
ONLY_OWN_HOSTS = f"""
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.bind") and isinstance(arguments[1], tuple):
        if arguments[1][0] not in {["127.0.0.1", *HOSTS.values()]}:
            print("not a test host:", arguments[1], file=sys.stderr, flush=True)
            os._exit(9)
sys.addaudithook(watch)
"""
WAIT_FOR_WORKERS = f"""
import sys, distributed
distributed.Client("{SCHEDULER}", timeout=120).wait_for_workers(int(sys.argv[1]), timeout=120)
"""
PAUSE_A_WORKER = f"""
import sys, distributed, psutil, wordvane
from wordvane.backends.cluster import pool

def fill(dask_worker):
    dask_worker.ballast = b"x" * (int(0.85 * {MEMORY_LIMIT}) - psutil.Process().memory_info().rss)

def pause(model):
    client.run(fill, workers=[worker])
    while worker in client.sync(client.scheduler.ncores_running):
        pass

pool._MOST_PAUSED_SECONDS = 3
client = distributed.Client("{SCHEDULER}")
worker, options = min(client.nthreads()), dict(dim=16, epochs=2, cluster=client, progress=False)
try:
    wordvane.train(sys.argv[1], "glove", callback=pause, **options)
except wordvane.WordvaneError as error:
    print(error)
client.run(lambda dask_worker: delattr(dask_worker, "ballast"), workers=[worker])
print("epochs afterwards:", len(wordvane.train(sys.argv[1], "glove", **options).losses))
"""


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


class Network:
    """A namespace for each host, and one for the bridge that joins them."""

    def __init__(self, stack, folder):
        self.folder, prefix = folder, f"wordvane-{uuid.uuid4().hex[:8]}"
        self.names = {host: f"{prefix}-{host}" for host in ["bridge", *HOSTS]}
        for name in self.names.values():
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
        self.ip("bridge", "link add name hub up type bridge")
        for host, address in HOSTS.items():
            self.ip("bridge", f"link add name to-{host} type veth peer name eth0 netns {self.names[host]}")
            self.ip("bridge", f"link set dev to-{host} master hub up")
            for command in (f"address add {address}/24 dev eth0", "link set dev eth0 up", "link set dev lo up"):
                self.ip(host, command)
        (folder / "sitecustomize.py").write_text(ONLY_OWN_HOSTS)

    def ip(self, host, command):
        return ip("-netns", self.names[host], *command.split())

    def bytes_received(self, host):
        return json.loads(self.ip(host, "-json -statistics link show dev eth0"))[0]["stats64"]["rx"]["bytes"]

    def _python(self, host, arguments, path=()):
        folders = os.pathsep.join(map(str, [self.folder, *path, *sys.path]))
        return {
            "args": ["ip", "netns", "exec", self.names[host], sys.executable, *map(str, arguments)],
            "env": os.environ | {"PYTHONPATH": folders, "DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            "cwd": self.folder,
        }

    @contextmanager
    def dask(self, host, *arguments, path=()):
        places = ["--host", HOSTS[host], "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = self._python(host, ["-m", "dask", *arguments, *places], path)
        with subprocess.Popen(**command, start_new_session=True) as process:
            try:
                yield
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # the worker is a child of Dask's nanny

    def worker(self, host, path=()):
        return self.dask(host, "worker", SCHEDULER, "--nthreads", 1, "--memory-limit", MEMORY_LIMIT, path=path)

    def run(self, *arguments):
        return subprocess.run(**self._python("client", arguments), capture_output=True, text=True, timeout=300)

    def wait_for_workers(self, count):
        done = self.run("-c", WAIT_FOR_WORKERS, count)
        assert done.returncode == 0, done.stderr

    def train(self, corpus, output, *flags):
        return self.run(
            "-m", "wordvane", "train", corpus, "-o", output, "--method", "glove", "--cluster", SCHEDULER, *flags
        )


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    require(sys.platform == "linux" and os.geteuid() == 0 and shutil.which("ip"), "root and iproute2")
    with ExitStack() as stack:
        network = Network(stack, tmp_path_factory.mktemp("network"))
        stack.enter_context(network.dask("scheduler", "scheduler", "--port", 8786))
        for host in "ab":
            stack.enter_context(network.worker(host))
        network.wait_for_workers(2)
        yield network


@pytest.fixture(scope="module")
def expected(topics_file):
    """Trained on loopback. It also fills the kernel cache, so that no worker spends its memory on compiling."""
    return wordvane.train(topics_file, "glove", dim=2000, epochs=1, cluster="local", threads=2, progress=False)


def test_the_weights_bypass_the_scheduler(expected, network, topics_file, tmp_path):
    before = {host: network.bytes_received(host) for host in ("scheduler", "client")}
    done = network.train(topics_file, tmp_path / "model", "--dim", 2000, "--epochs", 1, "--memory", "8GB")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(wordvane.load(tmp_path / "model").matrix, expected.matrix)
    scheduler, client = (network.bytes_received(host) - start for host, start in before.items())
    assert scheduler < expected.matrix.nbytes < client / 2


def test_a_client_that_reaches_only_the_scheduler_trains(expected, network, topics_file, tmp_path):
    network.ip("client", f"route add unreachable {HOSTS['a']}")
    try:
        done = network.train(topics_file, tmp_path / "model", "--dim", 2000, "--epochs", 1)
    finally:
        network.ip("client", f"route delete unreachable {HOSTS['a']}")
    assert "the weights pass through the scheduler" in done.stderr
    np.testing.assert_array_equal(wordvane.load(tmp_path / "model").matrix, expected.matrix)


def test_weights_beyond_the_memory_limit_are_refused_before_counting(network, tmp_path):
    (tmp_path / "text").write_text("".join(f"a{line} b{line}\n" for line in range(25_000)))
    done = network.train(tmp_path / "text", tmp_path / "model", "--dim", 2000, "--min-count", 1)
    assert done.returncode != 0
    assert f"MB on the worker tcp://{HOSTS['a']}" in done.stderr
    assert "--memory-limit" in done.stderr
    assert "Counting" not in done.stderr


def test_a_lasting_pause_is_an_error_and_the_cluster_stays_usable(network, topics_file):
    done = network.run("-c", PAUSE_A_WORKER, topics_file)
    assert f"Dask has paused the worker tcp://{HOSTS['a']}" in done.stdout, done.stderr
    assert "of its limit of 1,000 MB" in done.stdout
    assert "Traceback" not in done.stderr
    assert "epochs afterwards: 2" in done.stdout, done.stderr


def test_a_worker_with_other_source_of_the_same_version_is_named(network, topics_file, tmp_path):
    copy = tmp_path / "checkout" / "wordvane"
    shutil.copytree(Path(wordvane.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / "errors.py").open("a") as file:
        file.write("# changed\n")
    with network.worker("other", path=[copy.parent]):
        network.wait_for_workers(3)
        done = network.train(topics_file, tmp_path / "model")
    assert done.returncode != 0
    assert f"worker tcp://{HOSTS['other']}" in done.stderr
    assert len(set(re.findall(r"source digest (\w+)", done.stderr))) == 2
