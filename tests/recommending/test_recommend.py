"""Transition counts, `recommend`, and retiring items."""

import pickle
from collections import Counter

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.training import transitions


def items_of(ranking):
    return [item for item, _ in ranking]


def counts_of(model):
    counts = model.transitions
    owners = np.repeat(np.arange(len(model)), np.diff(counts.starts))
    pairs = zip(model.keys.at(owners), model.keys.at(counts.items), strict=True)
    return dict(zip(pairs, counts.weights.tolist(), strict=True))


def counted_by_hand(lines, known):
    counts = Counter()
    for line in lines:
        for at, a in enumerate(line):
            for distance, b in enumerate(line[at + 1 : at + 11], 1):
                if a != b and a in known and b in known:
                    counts.update({(a, b): 1 / distance, (b, a): 0.4 / distance})
    return dict(counts)


@pytest.mark.parametrize(("threads", "places"), [(1, 1 << 23), (3, 1 << 23), (2, 1)])
def test_the_counts_are_those_of_a_plain_loop(fit, monkeypatch, threads, places):
    monkeypatch.setattr(transitions, "_PLACES_A_PASS", places)
    rng = np.random.default_rng(0)
    lines = [(rng.zipf(1.5, size) % 60).tolist() for size in rng.integers(1, 25, 300)]
    model = fit(lines, min_count=8, epochs=1, threads=threads)
    assert len(model) < 60
    assert counts_of(model) == pytest.approx(counted_by_hand(lines, model), rel=1e-5)


def test_an_item_keeps_a_bounded_number_of_the_best_and_has_room_for_newcomers(fit):
    lines = [[0, item] for item in range(1, 201) for _ in range(3 + (item > 190))]
    model = fit(lines, epochs=1)
    assert np.diff(model.transitions.starts).max() == transitions.MOST_KEPT
    assert sorted(b for (a, b), weight in counts_of(model).items() if a == 0 and weight == 4) == list(range(191, 201))
    for _ in range(8):
        model = fit([[0, 999]], update=model)
    assert counts_of(model)[0, 999] == 8
    assert np.diff(model.transitions.starts).max() == transitions.MOST_KEPT


def test_it_recommends_what_comes_next(model):
    found = [len(set(items_of(model.recommend([a - 1, a], topn=3))) & {a + 1, a + 2, a + 3}) for a in range(110, 390)]
    assert np.mean(found) > 2


def test_large_counts_decide_whatever_the_vectors_are(fit):
    model = fit([[1, 2]] * 300 + [[1, 3]] * 240, dim=2, epochs=1)
    model.matrix = [[1, 0], [-1, 0], [1, 0]]
    assert items_of(model.recommend([1])) == [2, 3]


def test_earlier_items_of_a_history_count_and_may_come_again(model):
    assert {151, 152, 153} & set(items_of(model.recommend([150, 300], topn=15)))
    every = items_of(model.recommend([201, 200], topn=1000))
    assert sorted(every) == [item for item in range(100, 400) if item != 200]
    assert 201 in every[:10]
    assert 201 not in items_of(model.recommend([201, 200], exclude_seen=True))


@pytest.mark.parametrize("history", [[200], [120, 121, 120, 350], [], [7]])
def test_every_option_only_filters_one_ranking(model, history):
    every = model.recommend(history, topn=1000)
    assert [score for _, score in every] == sorted((score for _, score in every), reverse=True)
    excluded, among = items_of(every[:100]), range(101, 400, 7)
    for options, expected in [
        ({}, every),
        ({"exclude": [*excluded, 7]}, every[100:]),
        ({"among": among}, [pair for pair in every if pair[0] in among]),
        ({"among": among, "exclude": set(excluded)}, [pair for pair in every[100:] if pair[0] in among]),
    ]:
        for found in (model.recommend(history, **options), model.recommend_each([history] * 6, **options)[-1]):
            assert items_of(found) == items_of(expected[:10])
    assert model.recommend(history, among=[150], exclude=[150]) == []


def test_each_history_can_have_its_own_exclusions(model, log):
    assert model.recommend_each(log[:9], exclude=log[:9]) == model.recommend_each(iter(log[:9]), exclude_seen=True)
    with pytest.raises(WordvaneError, match="2 lists for 9 histories"):
        model.recommend_each(log[:9], exclude=log[:2])


def test_unknown_items_are_passed_over_and_none_gets_the_popular(model):
    expected = model.recommend([150, 200])
    for history in (
        [7, 150, "x", 200, 8],
        ["150", "200"],
        np.array([150.0, np.nan, 200.0]),
        "150 200",
        (150, None, 200),
    ):
        assert model.recommend(history) == expected
    assert model.recommend(200) == model.recommend([200])
    assert items_of(model.recommend([7])) == items_of(model.recommend([])) == model.words[:10]
    assert model.recommend_each([]) == []


def test_an_item_that_was_only_ever_alone_gets_the_popular(fit, log):
    model = fit([*log[:100], [7]], epochs=1)
    assert model.recommend([7]) == model.recommend([])


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda model: model.recommend([[150, 151]]), "strings or integers"),
        (lambda model: model.recommend({150, 151}), "oldest first"),
        (lambda model: model.recommend(None), "list of items"),
        (lambda model: model.recommend([150], topn=0), "topn"),
        (lambda model: model.recommend([150], among=[7]), "No item of"),
        (lambda model: model.recommend_each({1: [150]}), "list of histories"),
        (lambda model: model.without([7]), "none of the items"),
        (lambda model: model.without(model.words), "at least two"),
    ],
)
def test_mistakes(model, ask, cause):
    with pytest.raises(WordvaneError, match=cause):
        ask(model)


def test_a_basket_has_no_order(fit):
    model = fit([["whole milk", "tea", "jam"], ["saw", "nail"], ["jam", "bread"]] * 9, items=True, window="all")
    assert counts_of(model)["whole milk", "jam"] == counts_of(model)["jam", "tea"] == 9
    one, other = (model.recommend(basket, exclude_seen=True) for basket in (["tea", "saw"], ["saw", "tea"]))
    assert dict(one) == pytest.approx(dict(other))
    assert set(items_of(model.recommend("whole milk", topn=2))) == {"tea", "jam"}


@pytest.mark.parametrize("method", ["skipgram", "cbow", "glove", "svd"])
def test_it_survives_saving(fit, log, tmp_path, method):
    model = fit(log[:200], method)
    expected = model.recommend_each(log[:5])
    for state in (True, False):
        model.save(tmp_path / f"{state}.safetensors", state=state)
        loaded = wordvane.load(tmp_path / f"{state}.safetensors")
        assert loaded.recommend_each(log[:5]) == pickle.loads(pickle.dumps(loaded)).recommend_each(log[:5]) == expected


def test_updates_add_up_and_resuming_counts_nothing_twice(fit, log, tmp_path):
    first, path = fit(log[:20], epochs=3), tmp_path / "run.safetensors"
    earlier = counts_of(first)
    fit(log[20:300], update=first, checkpoint=path, callback=lambda _: True)
    stopped = counts_of(wordvane.load(path))
    resumed = fit(log[20:300], update=first, checkpoint=path, resume=True)
    assert stopped == counts_of(resumed) == pytest.approx(counted_by_hand(log[:300], resumed), rel=1e-5)
    assert counts_of(first) == earlier


def test_damaged_counts_are_refused(model, tmp_path):
    contents = model.contents()
    contents.tensors["transitions.items"] = contents.tensors["transitions.items"] + 1000
    contents.write(tmp_path / "odd.safetensors")
    for use in (lambda odd: odd.recommend([150]), lambda odd: wordvane.train([[150, 151]], update=odd, progress=False)):
        with pytest.raises(WordvaneError, match="damaged"):
            use(wordvane.load(tmp_path / "odd.safetensors"))


def test_a_model_without_counts_says_so_and_uses_its_vectors(model_file, fit, log):
    with pytest.warns(UserWarning, match="vectors alone"):
        found = wordvane.load(model_file).recommend("G1W1 g1w2", topn=3)
    assert all(word.startswith("g1") for word in items_of(found))
    old = fit(log)
    old.transitions = None
    updated = fit([[300, 301]], update=old)
    assert all(abs(item - 200) < 20 for item in items_of(updated.recommend([200], topn=3)))


def test_items_have_their_own_defaults_which_options_overrule(model, model_file, fit, log):
    prose, chosen = wordvane.load(model_file), fit(log, negative_exponent=0.5, add_context=False, epochs=1)
    settings = [(one.method.negative_exponent, one.method.add_context) for one in (model, prose, chosen)]
    assert settings == [(-0.25, True), (0.75, False), (0.5, False)]
    assert prose.transitions is None
    assert fit(log[:20]).method.epochs == 25
    graph = fit([line[:2] for line in log], graph=True, epochs=1, walks=1)
    assert graph.method.negative_exponent != model.method.negative_exponent
    assert graph.transitions is None


@pytest.mark.parametrize("options", [{}, {"objective": "hierarchical"}, {"method": "cbow"}, {"method": "glove"}])
def test_retired_items_are_gone_and_the_model_goes_on(fit, log, tmp_path, options):
    model, retired = fit(log[:50], update=fit(log[50:], epochs=3, **options)), [*range(201, 300), 7]
    model.without(retired).save(tmp_path / "smaller.safetensors")
    smaller = wordvane.load(tmp_path / "smaller.safetensors")
    assert smaller.words == [item for item in model.words if item not in retired]
    assert np.array_equal(smaller.matrix, model[smaller.words])
    assert dict(smaller.recommend([199, 200])) == pytest.approx(dict(model.recommend([199, 200], exclude=retired)))
    assert smaller.recommend([200, 250]) == smaller.recommend([200])
    if hasattr(smaller, "predict"):
        assert sum(dict(smaller.predict(200, topn=300)).values()) == pytest.approx(1, abs=1e-4)
    updated = fit([[200, 999]] * 40, update=smaller)
    assert updated.words == [*smaller.words, 999]
    assert updated.recommend([200])[0][0] == 999


def test_items_that_share_weights_cannot_be_retired(fit, log):
    with pytest.raises(WordvaneError, match="exclude"):
        fit(log[:50], "lsa", dim=4).without([log[0][0]])
