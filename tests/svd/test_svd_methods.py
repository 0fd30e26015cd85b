import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from support import planted_lines

import wordvane
from wordvane import WordvaneError

every_method = pytest.mark.parametrize("method", ["svd", "ppmi", "hal", "coals", "hellinger"])


def fit(source, method="ppmi", **options):
    return wordvane.train(source, method, **{"dim": 4, "threads": 2, "progress": False, **options})


@pytest.fixture(scope="module")
def zipf():
    chances = 1 / np.arange(1, 1501)
    lines = np.random.default_rng(0).choice(1500, (6000, 20), p=chances / chances.sum())
    return wordvane.Corpus(lines.tolist(), progress=False)


@pytest.mark.parametrize("method", ["svd", "ppmi", "coals", "hellinger"])
def test_words_times_contexts_give_back_the_weighted_counts(planted, method):
    corpus = wordvane.Corpus(planted, progress=False)
    model = fit(corpus, method, dim=30, power=0.5, side="left", ignore_commonest=2, contexts=30)
    expected = model.method.weighted_counts(corpus, progress=False).toarray()
    np.testing.assert_allclose(model.matrix @ model.context_vectors.T, expected, atol=1e-4)


def test_hal_context_vectors_add_both_sides(planted):
    corpus = wordvane.Corpus(planted, progress=False)
    model = fit(corpus, "hal", dim=40, power=0.5)
    before, after = np.hsplit(model.method.weighted_counts(corpus, progress=False).toarray(), 2)
    np.testing.assert_allclose(model.matrix @ model.context_vectors.T, before + after, atol=1e-5)


@pytest.mark.parametrize("power", [0, 0.3, 1])
def test_power_scales_each_dimension_by_its_singular_value(planted, power):
    model = fit(planted, power=power)
    expected = model.parameters["singular_values"] ** power
    np.testing.assert_allclose(np.linalg.norm(model.matrix, axis=0), expected, rtol=1e-5)
    assert (model.matrix.max(0) > -model.matrix.min(0)).all()


@every_method
def test_neither_threads_nor_spilling_change_a_bit(zipf, method):
    free, tight = fit(zipf, method, threads=1), fit(zipf, method, threads=3, memory="5MB")
    assert free.matrix.tobytes() == tight.matrix.tobytes()
    assert free.context_vectors.tobytes() == tight.context_vectors.tobytes()


def test_counts_larger_than_the_memory_stay_within_it(zipf, monkeypatch):
    # tracemalloc sees NumPy's memory, but not maps.
    monkeypatch.setattr(
        "wordvane.methods.svd.matrix.mmap",
        SimpleNamespace(mmap=lambda _, size, **__: bytearray(size), ACCESS_COPY=None),
    )
    options = {"ignore_commonest": 0, "memory": 4_000_000}  # LAPACK's own work space is 1 MB of it
    model = fit(zipf, "svd", **options)  # compiling takes memory too
    tracemalloc.start()
    fit(zipf, "svd", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < options["memory"] < 16 * model.method.weighted_counts(zipf, progress=False).nnz


def test_too_little_memory_is_refused_before_counting(zipf):
    events = []
    with pytest.raises(WordvaneError, match=r"100 dimensions needs \d+ MB, but memory \(--memory\) allows 2 MB"):
        fit(zipf, dim=100, memory="2MB", progress=events.append)
    assert not events


@every_method
def test_a_dimension_beyond_the_vocabulary_is_refused(planted, method):
    with pytest.raises(WordvaneError, match=r"vocabulary of 40 words allows at most 40 dimensions, not 41\. Lower dim"):
        fit(planted, method, dim=41)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contexts": 3}, "leave 3 of the words as contexts, which allows at most 3 dimensions"),
        ({"ignore_commonest": 40}, "None of the 40 words is left as a context"),
        ({"shift": 1000}, "No pair of words has a weight above 0 in ppmi.*--shift"),
        ({"stop_words": ["absent"]}, "No word of stop_words"),
        ({"stop_words": [["g0w0"]]}, "a path or a list of words"),
        ({"stop_words": "missing.txt"}, "Cannot read missing.txt"),
    ],
)
def test_options_that_leave_too_little_are_refused(planted, options, message):
    with pytest.raises(WordvaneError, match=message):
        fit(planted, **options)


@pytest.mark.parametrize("method", ["ppmi", "coals"])
def test_words_that_meet_exactly_by_chance_are_refused(method):
    with pytest.raises(WordvaneError, match="No pair of words has a weight above 0"):
        fit([[a, b] for a in "abc" for b in "abc"] * 7, method, dim=2)


@every_method
def test_words_that_the_dimensions_miss_get_zeros_and_a_remark(method):
    events = []
    lines = planted_lines(groups=2, size=50, lines=600) + [["alone"], ["far", "away"]] * 5
    model = fit(lines, method, dim=2, progress=events.append)
    assert {word for word, norm in zip(model.words, model.norms, strict=True) if not norm} == {"alone", "far", "away"}
    assert any("3 of 103 words" in event.stage for event in events)


def test_dimensions_beyond_the_rank_are_zeros_with_a_remark():
    events = []
    model = fit([["hub", word] for word in "abcde"] * 5, "hellinger", progress=events.append)
    assert model.matrix.any(0).tolist() == [True, True, False, False]
    assert model.similarity("a", "b") == pytest.approx(1)
    assert any("only 2 dimensions" in event.stage for event in events)


def test_the_commonest_words_are_ignored_only_where_they_stand_out(planted, zipf):
    assert fit(planted, "hal").method.ignore_commonest == 0
    assert wordvane.PPMI().resolve(zipf).ignore_commonest == 0
    assert 10 < wordvane.HAL().resolve(zipf).ignore_commonest < 100
    assert wordvane.HAL(stop_words=[0]).resolve(zipf).ignore_commonest == 0
    assert wordvane.HAL(dim=len(zipf.words) - 3).resolve(zipf).ignore_commonest == 3


@pytest.mark.parametrize("content", ["g0w1\ng2w2\nabsent\n", "\ufeffG0W1\r\n\r\ng2w2", '"g0w1","g2w2"', "g0w1\rg2w2"])
def test_a_stop_list_in_a_file_is_the_same_as_in_python(cli, planted_file, tmp_path, content):
    stop, path = tmp_path / "stop.txt", tmp_path / "model"
    stop.write_bytes(content.encode())
    outcome = cli("train", planted_file, "-o", path, "--method", "svd", "--dim", 4, "--stop-words", stop, "--json")
    assert sorted(json.loads(outcome.out)["stop_words"]) == ["g0w1", "g2w2"]
    loaded, model = wordvane.load(path), fit(planted_file, "svd", stop_words={"G2w2", "g0w1"})
    assert loaded.method == model.method
    np.testing.assert_array_equal(loaded.matrix, model.matrix)
    assert loaded["g0w1"].any()
    assert not loaded.context_vectors[loaded.index("g0w1")].any()
