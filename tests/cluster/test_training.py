import sys
import time
from types import FunctionType, SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from support import purity

import wordvane
from wordvane import WordvaneError
from wordvane.backends.cluster import worker as worker_module
from wordvane.backends.cluster.trainer import Schedule, diagonals
from wordvane.methods.word2vec.averaging import average_with_contexts
from wordvane.run import RunOptions
from wordvane.training.blocks import BlockTrainer, Visit

SMALL = {"dim": 16, "epochs": 4, "progress": False}


@pytest.fixture
def many_groups(client):
    """As a large corpus has, so that contexts travel in halves and threads share a task."""

    def set_cells(cells):
        from wordvane.training import blocks as objective

        usual, objective._CELLS_A_GROUP = objective._CELLS_A_GROUP, cells
        return usual

    usual = set_cells(1)
    client.run(set_cells, 1)
    yield
    set_cells(usual)
    client.run(set_cells, usual)


@pytest.mark.parametrize("method", ["glove", "skipgram"])
def test_it_learns_what_one_machine_does(client, topics_file, method, tmp_path):
    events = []
    model = wordvane.train(topics_file, method, cluster=client, **SMALL | {"progress": events.append})
    alone = wordvane.train(topics_file, method, **SMALL)
    assert purity(model) > purity(alone) - 0.02 > 0.9
    assert model.settings == alone.settings
    assert model.losses[-1] == pytest.approx(alone.losses[-1], rel=0.1)
    assert {event.stage for event in events if event.done == event.total} == {"Reading", "Counting", "Training"}
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(wordvane.load(tmp_path / "model").matrix, model.matrix)


@pytest.mark.parametrize("memory", [None, 2_000_000])
@pytest.mark.usefixtures("many_groups")
def test_it_equals_a_plain_loop_that_visits_every_block_once_a_sweep(client, topics_file, memory):
    method, corpus = wordvane.GloVe(dim=16, epochs=2), wordvane.Corpus(topics_file, progress=False)
    with RunOptions(progress=False).start() as run:
        plain = BlockTrainer(objective := method.on_blocks(corpus, 1, None), corpus, run)
    groups, stride = objective.groups, objective.stride
    schedule = Schedule(groups, [threads for _, threads in sorted(client.nthreads().items())], 1)
    for sweep in range(2):
        blocks = [
            (words[at], turn.contexts[slot])
            for turns in schedule.turns(sweep)
            for words, turn in zip(schedule.partitions, turns, strict=True)
            for diagonal in diagonals(turn, words, 1)
            for at, slot in diagonal
        ]
        assert sorted(blocks) == list(np.ndindex(groups, groups))
        for words, contexts in blocks:
            offsets = words * stride, (objective.size + contexts) * stride
            visit = Visit(words, contexts, 0, 0.0, *offsets, groups * stride)
            objective.train(plain.flat, plain.blocks.get(words, contexts), visit)
    model = wordvane.train(topics_file, method, cluster=client, progress=False, memory=memory)
    assert groups == 25
    np.testing.assert_array_equal(model.matrix, plain.weights["word"] + plain.weights["context"])
    np.testing.assert_array_equal(model.state["context_state"], plain.weights["context_state"])


@pytest.mark.parametrize("method", ["glove", "skipgram"])
def test_a_stopped_run_resumes_to_the_same_bits_and_on_one_machine(client, topics_file, method, tmp_path):
    options = {"checkpoint": tmp_path / "run", **SMALL}
    whole = wordvane.train(topics_file, method, cluster=client, **SMALL)
    wordvane.train(topics_file, method, cluster=client, callback=lambda model: len(model.losses) == 2, **options)
    saved = (tmp_path / "run").read_bytes()
    resumed = wordvane.train(topics_file, method, cluster=client, resume=True, **options)
    np.testing.assert_array_equal(resumed.matrix, whole.matrix)
    (tmp_path / "run").write_bytes(saved)
    alone = wordvane.train(topics_file, method, resume=True, **options)
    assert alone.losses[:2] == whole.losses[:2]
    assert alone.losses[-1] == pytest.approx(whole.losses[-1], rel=0.1)


@pytest.mark.parametrize("method", ["glove", "skipgram"])
def test_pretrained_and_frozen_words(client, topics_file, method):
    rare = wordvane.Corpus(topics_file, progress=False).rare_words[7]
    start = wordvane.Vectors(["absent", "g0w0", rare, "g1w1"], np.random.default_rng(0).random((4, 16), np.float32))
    options = {"pretrained": start, "freeze": [rare, "g0w0", "absent"], **SMALL}
    model, alone = (wordvane.train(topics_file, method, cluster=where, **options) for where in (client, None))
    assert (model.words, model.settings) == (alone.words, alone.settings)
    np.testing.assert_array_equal(model.counts, alone.counts)
    assert [np.array_equal(model[word], start[word]) for word in start.words] == [True, True, True, False]


def test_a_model_is_trained_further(client, topics_file, model_file):
    model, alone = (
        wordvane.train(topics_file, update=model_file, cluster=where, epochs=4, progress=False)
        for where in (client, None)
    )
    assert (model.words, model.settings) == (alone.words, alone.settings)
    np.testing.assert_array_equal(model.counts, alone.counts)
    assert purity(model) > purity(alone) - 0.05


def test_skipgram_gets_the_epochs_that_blocks_need(client, planted_file):
    models = (
        wordvane.train(planted_file, dim=8, progress=False, **where)
        for where in ({"cluster": client}, {"reproducible": True}, {})
    )
    spread, on_blocks, streamed = (len(model.losses) for model in models)
    assert spread >= on_blocks > streamed


def test_skipgram_ends_by_averaging_words_with_contexts(client, planted_file):
    model, added = (wordvane.train(planted_file, cluster=client, add_context=add, **SMALL) for add in (False, True))
    words, contexts = added.matrix - added.context_vectors, added.context_vectors.copy()
    average_with_contexts(words, contexts)
    np.testing.assert_allclose(model.matrix, words, atol=1e-3)


def test_a_vast_corpus_keeps_its_blocks_large():
    def groups(pairs, fewest=1, fitting=1):
        objective = wordvane.GloVe().on_blocks(SimpleNamespace(words=range(len(pairs))), 1, None)
        objective.divide(pairs, fewest, fitting)
        return objective.groups

    vast = 10**11 // np.arange(1, 2_000_000)
    assert 1000 < groups(vast) < 3000
    assert groups(vast, fewest=4095) == groups(vast, fitting=4095) == 4095


def test_fewer_groups_than_workers(client):
    model = wordvane.train(["a b c a b", "c b a"] * 20, "glove", cluster=client, **SMALL)
    assert model.losses[-1] < model.losses[0]


def test_the_workers_let_go_of_a_run_and_the_client_stays_open(client, topics_file):
    wordvane.train(topics_file, "glove", cluster=client, **SMALL)
    deadline = time.monotonic() + 30
    while any(client.run(lambda dask_worker: len(worker_module._STATES) + len(dask_worker.data)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_another_python_on_a_worker_is_named(client, topics_file):
    def claim(minor):
        worker_module.sys = SimpleNamespace(version_info=SimpleNamespace(major=3, minor=minor)) if minor else sys
        worker_module.installed_version.cache_clear()

    worker = min(client.nthreads())
    client.run(claim, 99, workers=[worker])
    try:
        with pytest.raises(WordvaneError, match=f"worker {worker} has wordvane .* on Python 3.99.*same version"):
            wordvane.train(topics_file, cluster=client, **SMALL)
    finally:
        client.run(claim, None)


def test_a_worker_without_wordvane_is_named(client, topics_file):
    def hide(name):
        sys.modules["hidden"], sys.modules[name] = sys.modules[name], None

    def restore(name):
        sys.modules[name] = sys.modules.pop("hidden")

    worker = min(client.nthreads())
    client.run(hide, worker_module.__name__, workers=[worker])
    try:
        with pytest.raises(WordvaneError, match=f"worker {worker} has no wordvane"):
            wordvane.train(topics_file, cluster=client, **SMALL)
    finally:
        client.run(restore, worker_module.__name__, workers=[worker])


def test_no_bytecode_is_sent(client, topics_file, monkeypatch):
    """Dask falls back on cloudpickle for functions that cannot be pickled by name."""
    pickled, reduce = [], cloudpickle.Pickler.reducer_override

    def record(self, value):
        if (reduced := reduce(self, value)) is not NotImplemented and isinstance(value, FunctionType):
            pickled.append(value)
        return reduced

    monkeypatch.setattr(cloudpickle.Pickler, "reducer_override", record)
    wordvane.train(topics_file, "glove", cluster=client, **SMALL)
    assert not pickled
    client.run(lambda: None)
    assert pickled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "cbow"}, "cluster.*does not apply to cbow. It is for: skipgram, glove"),
        ({"method": "svd"}, "does not apply to svd"),
        ({"preset": "best"}, "does not apply to cbow"),
        ({"subwords": True}, "--subwords.* does not work with cluster"),
        ({"objective": "hierarchical"}, "hierarchical does not work with cluster"),
        ({"reproducible": True}, "--reproducible.* does not work with cluster"),
        ({"phrases": True}, "cannot join phrases"),
        ({"workers": 4, "threads": 2}, "at least workers"),
        ({"cluster": None, "workers": 4}, "only with --cluster local"),
        ({"cluster": "locale"}, "must be 'local', a scheduler's address"),
        ({"cluster": ""}, "must be 'local'"),
        ({"cluster": 4}, "or a Dask Client, not 4"),
        ({"device": "cuda"}, "not both"),
        ({"cluster": None, "device": "cuda", "method": "svd"}, "GPU does not support the method svd"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_any_work(options, message, monkeypatch):
    monkeypatch.delattr("subprocess.Popen")
    with pytest.raises(WordvaneError, match=message):
        wordvane.train("no such file", **{"cluster": "local"} | options)
