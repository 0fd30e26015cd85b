"""A container's limits, our own, and runs that share a machine."""

import mmap
import os
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import purity

import wordvane
from wordvane import WordvaneError, machine
from wordvane.methods.word2vec import trainer as word2vec_trainer
from wordvane.run import RunOptions
from wordvane.training.loop import Loop

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux states its limits")

GB = 10**9
HOST = {"proc/meminfo": f"MemTotal: {64 * GB // 1024} kB\nMemAvailable:   {32 * GB // 1024} kB"}
# Each leaves 3 processors and 3 GB.
CONTAINERS = {
    "v2": {
        "proc/self/cgroup": "0::/",
        "cgroup/cpu.max": "250000 100000",
        "cgroup/memory.max": 4 * GB,
        "cgroup/memory.stat": f"anon {GB // 2}\nfile {3 * GB}\nshmem {GB // 2}\nanon_thp {GB // 4}",
    },
    "v2, limited from above": {
        "proc/self/cgroup": "0::/jobs/job 7/step",
        "cgroup/jobs/cpu.max": "800000 100000",
        "cgroup/jobs/job 7/cpu.max": "30000 10000",
        "cgroup/jobs/job 7/step/cpu.max": "max 100000",
        "cgroup/jobs/memory.max": 9 * GB,
        "cgroup/jobs/memory.stat": f"anon {6 * GB}",
        "cgroup/jobs/job 7/memory.max": 4 * GB,
        "cgroup/jobs/job 7/step/memory.max": "max",
        "cgroup/jobs/other/memory.max": GB,
    },
    "v1, with its own group as the root": {
        "proc/self/cgroup": "5:cpuset:/\n4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n0::/",
        "cgroup/cpu/cpu.cfs_quota_us": 300000,
        "cgroup/cpu/cpu.cfs_period_us": 100000,
        "cgroup/memory/memory.limit_in_bytes": 4 * GB,
        "cgroup/memory/memory.stat": f"rss {GB}\ntotal_cache {2 * GB}\ntotal_rss {GB}\ntotal_rss_huge {GB}",
    },
    "v1, limited from above": {
        "proc/self/cgroup": "4:memory:/job/step\n3:cpuacct,cpu:/job/step",
        "cgroup/cpu/job/cpu.cfs_quota_us": 300000,
        "cgroup/cpu/job/cpu.cfs_period_us": 100000,
        "cgroup/cpu/job/step/cpu.cfs_quota_us": -1,
        "cgroup/cpu/job/step/cpu.cfs_period_us": 100000,
        "cgroup/memory/job/memory.limit_in_bytes": 3 * GB,
        "cgroup/memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
    },
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_a_run_stays_within_its_container(linux, monkeypatch, container):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    linux(HOST)
    assert (machine.cores(), machine.free_memory()) == (64, 32 * GB)
    linux(container)
    with RunOptions(progress=False).start() as run:
        assert (run.threads, run.memory) == (3, 1.5 * GB)


def test_a_limit_on_address_space_counts(linux):
    linux(HOST | {"proc/self/limits": f"Max address space   {4 * GB}   unlimited   bytes"})
    linux({"proc/self/status": f"VmPeak:\t {2 * GB // 1000} kB\nVmSize:\t 1000000 kB"})
    assert machine.free_memory() == 4 * GB - 1024 * 10**6


def test_only_a_known_lack_of_memory_refuses_and_the_user_can_overrule_it(linux):
    with RunOptions(progress=False).start() as run:
        run.require_room(1000 * GB, "The weights")
        linux(HOST)
        with pytest.raises(WordvaneError, match=r"weights would take 33,000 MB.*32,000 MB.*Lower dim"):
            run.require_room(33 * GB, "The weights")
    with RunOptions(memory="40GB", progress=False).start() as run:
        run.require_room(33 * GB, "The weights")


def test_a_checkpoint_without_room_is_skipped_instead_of_fatal(linux, planted, tmp_path):
    def squeeze(event):
        if event.stage == "Training":
            linux({"proc/meminfo": "MemAvailable: 10 kB"})

    with pytest.warns(UserWarning, match="checkpoint was not saved.*of memory left"):
        model = wordvane.train(planted, dim=1000, epochs=1, memory="100kB", checkpoint=tmp_path / "r", progress=squeeze)
    assert len(model.losses) == 1


@pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])
def test_a_checkpoint_copies_only_the_word_vectors(method, tmp_path):
    corpus = wordvane.Corpus(np.arange(10_000).reshape(-1, 10), progress=False)
    chosen = wordvane.train(corpus, method, dim=300, epochs=1, progress=False).method
    with RunOptions(progress=False).start() as run:
        loop = Loop(chosen, corpus, run, chosen.trainer(corpus, run))
        tracemalloc.start()
        try:
            loop.save(tmp_path / "direct")
            assert tracemalloc.get_traced_memory()[1] < 1.3 * 4 * 300 * 10_000
        finally:
            tracemalloc.stop()
        loop.model().save(tmp_path / "copied")
    assert (tmp_path / "direct").read_bytes() == (tmp_path / "copied").read_bytes()


def test_a_limit_on_threads_is_named(planted, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(WordvaneError, match=r"does not allow 500 threads. Lower threads"):
        wordvane.train(planted, threads=500, progress=False)


@pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])
@pytest.mark.parametrize(("name", "most"), [("dim", 10_000), ("window", 10_000), ("threads", 1024)])
def test_a_stated_limit_can_be_reached_but_not_passed(planted, method, name, most):
    model = wordvane.train(planted[:30], method, **{"dim": 4, name: most}, epochs=1, progress=False)
    assert np.isfinite(model.losses).all()
    with pytest.raises(WordvaneError, match=f"{name}.* at most {most:,}"):
        wordvane.train("never read", method, **{name: most + 1})


@pytest.mark.parametrize("method", ["skipgram", "glove"])
def test_any_number_of_epochs_starts_at_once(planted, method):
    assert len(wordvane.train(planted, method, epochs=10**30, callback=lambda _: True).losses) == 1


def test_offsets_pass_32_bits(planted, monkeypatch):
    """The words of the text come after 2.2e9 numbers that belong to unused words, and are never touched."""
    zeros, randomize, no_reserve = np.zeros, word2vec_trainer.randomize, 0x4000

    def lazy_zeros(shape, *arguments, **options):
        if np.prod(shape) < GB:
            return zeros(shape, *arguments, **options)
        return np.frombuffer(mmap.mmap(-1, 4 * shape, mmap.MAP_PRIVATE | no_reserve), np.float32)

    corpus = wordvane.Corpus(planted[:300], progress=False)
    with RunOptions(threads=1, progress=False).start() as run:
        wide = corpus.with_vocabulary([*map(str, range(220_000)), *corpus.words], run)
        method = wordvane.SkipGram(dim=10_000, epochs=2, sample=0).resolve(corpus)
        with monkeypatch.context() as patch:
            patch.setattr(np, "zeros", lazy_zeros)
            patch.setattr(machine, "memory_left", lambda: None)
            patch.setattr(word2vec_trainer, "randomize", lambda rows, *rest: randomize(rows[-40:], *rest))
            trainer = method.trainer(wide, run)
        for epoch in range(2):
            trainer.advance(epoch, range(trainer.steps))
    assert purity(wordvane.Vectors(corpus.words, trainer.weights["word"][-40:])) > 0.9


@pytest.mark.filterwarnings("ignore:.*where that run will find it")
def test_runs_at_once_in_one_folder_do_not_disturb_each_other(planted, tmp_path):
    methods, start = ["skipgram", "cbow", "glove", "skipgram", "ppmi"], threading.Barrier(5)

    def train(number, wait=start.wait):
        options = {} if methods[number] == "ppmi" else {"memory": "100kB", "checkpoint": tmp_path / "run", "epochs": 3}
        wait()
        options |= {"dim": 4, "threads": 1, "seed": number, "temp_dir": tmp_path}
        return wordvane.train(planted, methods[number], **options).matrix.tobytes()

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(train, range(5))) == [train(number, bool) for number in range(5)]
    assert sorted(wordvane.load(path).origin["seed"] for path in tmp_path.iterdir()) == [0, 1, 2, 3]
