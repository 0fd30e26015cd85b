"""The kernels beside plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest

import wordvane
from wordvane.kernels.senses import count_documents
from wordvane.methods.senses import discovery
from wordvane.methods.senses.model import WINDOW, Inventory
from wordvane.run import RunOptions
from wordvane.vectors.search import unit


@pytest.fixture
def run():
    with RunOptions(threads=2, progress=False).start() as run:
        yield run


@pytest.fixture(scope="module")
def corpus():
    """Documents of 1 to 700 words, some with several lines and some with rare words."""
    rng = np.random.default_rng(0)
    texts = [rng.zipf(1.5, size).astype(str) for size in [1, 2, 700, 30, 250, 1, 12, 3, 90]]
    return wordvane.Corpus([" ".join(text).replace(" 3 ", "\n") for text in texts] + ["1 1 1"], progress=False)


def around(ids, place, ends):
    marks = np.r_[-1, np.flatnonzero(np.isin(ids, ends))]
    return ids[marks[marks < place][-1] + 1 : place], ids[place + 1 : marks[marks > place][0]]


def reference(ids, place, features):
    def direction(ends, reach):
        before, after = around(ids, place, ends)
        words = [
            word for word in [*before[-reach:], *after[:reach]] if 0 <= word < len(features) and word != ids[place]
        ]
        return unit(features[words].sum(axis=0))

    return unit(direction([-1, -2], WINDOW) + direction([-2], 100))


@pytest.mark.parametrize("dim", [3, 37])
@pytest.mark.parametrize("step", [1, 13, -130])
def test_contexts(corpus, dim, step):
    features = np.random.default_rng(1).normal(size=(len(corpus.words), dim)).astype(np.float32)
    places = np.flatnonzero(corpus.ids >= 0)[::step].copy()
    expected = [reference(corpus.ids, place, features) for place in places]
    np.testing.assert_allclose(discovery.contexts_at(corpus.ids, places, features), expected, atol=1e-3)


def test_a_query_describes_a_context_as_training_does(merged, model):
    places = np.flatnonzero(merged.ids >= 0)[:100]
    asked = [model.inventory.describe(*around(merged.ids, place, [-2]), merged.ids[place]) for place in places]
    np.testing.assert_allclose(asked, discovery.contexts_at(merged.ids, places, model.inventory.features), atol=1e-4)


def test_long_documents_count_as_several():
    ids, (latest, spread) = np.array([0, 0, -1, 1, -2, 0, 2, 1, 1, 1, 0, -2], np.int32), np.zeros((2, 2), np.int64)
    ids.flags.writeable = False
    assert (count_documents(ids, 5, latest, spread), spread.tolist()) == (3, [3, 2])


def test_samples_are_distinct_and_spread_however_many_passes_they_take(merged, run, monkeypatch):
    monkeypatch.setattr(discovery, "_PLACES_A_PASS", 500)
    sizes = np.where(np.arange(len(merged.words)) % 3, 50, 0)
    samples = {w: own for part in discovery._samples(merged, sizes, run) for w, own in zip(*part, strict=True)}
    assert sorted(samples) == np.flatnonzero(sizes).tolist()
    for word, places in samples.items():
        ranks = np.flatnonzero(np.isin(np.flatnonzero(merged.ids == word), places))
        assert len(ranks) == 50
        assert np.diff(ranks, prepend=0).max() <= merged.counts[word] / 50 + 1


def test_each_occurrence_gets_its_nearest_sense_also_on_disk(corpus, run, monkeypatch):
    monkeypatch.setattr(discovery, "_FLOATS_A_TASK", 64 * 50)
    rng, words = np.random.default_rng(2), len(corpus.words)
    features, centres = (rng.normal(size=(rows, 9)).astype(np.float32) / 4 for rows in (words, 5))
    inventory, rows = (
        Inventory(features, np.array([0, 0, 0, 2, 2]), centres),
        np.array([0, words, words + 1, 2, words + 2]),
    )
    labelled = discovery.relabel(corpus, inventory, replace(run, memory=800))
    expected = np.where(corpus.ids >= words, words + 3, corpus.ids)
    for place in np.flatnonzero(np.isin(corpus.ids, [0, 2])):
        own = np.flatnonzero(inventory.owners == corpus.ids[place])
        expected[place] = rows[own[inventory.probabilities(own, reference(corpus.ids, place, features)).argmax()]]
    np.testing.assert_array_equal(labelled.ids, expected)
    np.testing.assert_array_equal(labelled.counts, [np.count_nonzero(expected == row) for row in range(words + 3)])
