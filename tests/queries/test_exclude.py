"""exclude, on every query."""

import json

import numpy as np
import pytest

from wordvane import Vectors, WordvaneError


@pytest.fixture(scope="module")
def items():
    return Vectors(range(100, 160), np.random.default_rng(0).normal(size=(60, 5)))


def ids(ranking):
    return [item for item, _ in ranking]


QUERIES = {
    "one": lambda items, **options: items.most_similar(100, **options),
    "few": lambda items, **options: items.most_similar_each([100, 101], **options)[0],
    "many": lambda items, **options: items.most_similar_each(items.words, **options)[0],
    "add": lambda items, **options: items.analogy(100, 101, 102, **options),
    "mul": lambda items, **options: items.analogy(100, 101, 102, rule="mul", **options),
}


@pytest.mark.parametrize("among", [None, range(100, 160, 2)])
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_the_next_nearest_take_the_places_of_the_excluded(items, query, among):
    whole = ids(query(items, topn=60, among=among))
    barred = [whole[0], whole[2], whole[2], 100, 999]
    for given in (barred, set(barred), iter(barred), np.array(barred), list(map(str, barred))):
        assert ids(query(items, topn=4, among=among, exclude=given)) == [whole[1], *whole[3:6]]
    assert ids(query(items, topn=60, among=among, exclude=[])) == whole
    assert query(items, among=among, exclude=items.words) == []


@pytest.mark.parametrize("count", [2, 9000])
def test_each_query_can_have_its_own_list(items, count):
    queries = np.random.default_rng(1).choice(items.words, count).tolist()
    whole = {item: ids(items.most_similar(item)) for item in items}
    lists = [whole[item][: line % 4] for line, item in enumerate(queries)]
    found = items.most_similar_each(queries, topn=3, exclude=lists)
    assert list(map(ids, found)) == [whole[item][line % 4 :][:3] for line, item in enumerate(queries)]


@pytest.mark.parametrize("given", ["101", 101, [101.0], [[101]], [101, [102]], {100: [101], 101: [102]}])
def test_an_unclear_list_is_refused(items, given):
    with pytest.raises(WordvaneError, match="exclude"):
        items.most_similar_each([100, 101], exclude=given)


def test_the_flag_takes_words_and_files(cli, items, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    items.save("items")
    for command, whole in (
        (["similar", 100], items.most_similar(100)),
        (["analogy", 100, 101, 102], QUERIES["add"](items)),
    ):
        first, second, third, fourth, *_ = ids(whole)
        (tmp_path / "seen.txt").write_text(f"{first}\r\n{third}\r\n", "utf-8-sig")
        shown = cli(command[0], "items", *command[1:], "--exclude-list", "seen.txt", "--exclude", second, "--json").out
        found = json.loads(shown)
        assert (found["100"] if command[0] == "similar" else found)[0]["word"] == fourth
    assert "use --exclude-list" in cli("similar", "items", 100, "--exclude", "seen.txt").err
    assert "'999' of --exclude is not in" in cli("similar", "items", 100, "--exclude", 999).err
