"""Walks, baskets and event tables."""

import json
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvane
from wordvane import Corpus, WordvaneError
from wordvane.text import events, sequences

WALKS = [[70, 5, 2**40], [5, -3], [0, 70, 5]]
PADDED = np.array([[*walk, -1, -1][:4] for walk in WALKS])


@pytest.mark.parametrize(
    "make",
    [
        lambda: WALKS,
        lambda: map(np.array, WALKS),
        lambda: [list(np.array(walk)) for walk in WALKS],
        lambda: np.ma.masked_equal(PADDED, -1),
        lambda: pd.Series([None, *WALKS]),
        lambda: pd.DataFrame({"id": [1, 2, 3], "walk": WALKS}),
        lambda: pa.array([[9, 9], None, *WALKS, []], pa.large_list(pa.int64()))[1:],
    ],
)
def test_integers_are_keys_and_none_is_lost(read_lines, make):
    assert read_lines(make()) == WALKS
    found = Corpus(make(), progress=False)
    assert (found.words, found.reading.min_count) == ([5, 70, 2**40, -3, 0], 1)
    assert {type(word) for word in found.words} == {int}


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda a: a.astype(">i8"), np.ndarray.tolist])
def test_padding(read_lines, layout):
    assert read_lines(layout(PADDED), pad=-1) == WALKS


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8"])
def test_any_integer_type_mapped_from_disk(read_lines, tmp_path, dtype):
    np.save(tmp_path / "walks.npy", np.array([[3, 200, 0], [0, 0, 0], [1, 0, 3]], dtype))
    assert read_lines(np.load(tmp_path / "walks.npy", mmap_mode="r"), pad=0) == [[3, 200], [1, 3]]
    assert read_lines(tmp_path / "walks.npy", pad=0) == [[3, 200], [1, 3]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PADDED, "pad=-1"),
        (np.array([[1.0, 2.0]]), "must hold integers"),
        (np.array([[1, 2**63]], np.uint64), "64 bits"),
        (np.arange(9), "list of tokens"),
        (np.zeros((2, 2, 2), int), "list of tokens"),
        (np.zeros((3, 0), int), "no words"),
        ([[1, 2**64]], "64 bits"),
        ([[1, 2.5]], "all strings or all integers"),
        ([[1, "1"]], "all strings or all integers"),
        ([[1, 2], ["a", "b"]], "all strings or all integers"),
        ([[True, False]], "all strings or all integers"),
        (pa.array([[1, None]]), "all strings or all integers"),
    ],
)
def test_what_is_not_a_sequence_of_items(read, source, message):
    with pytest.raises(WordvaneError, match=message):
        read(source)


@pytest.mark.parametrize("walks", [WALKS, [["SKU 1", "b"], ["b", "c"]]])
def test_list_columns_in_files(read_lines, tmp_path, walks):
    frame = pd.DataFrame({"id": range(len(walks) + 1), "walk": [None, *walks]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    (tmp_path / "bare.jsonl").write_text("\n".join(map(json.dumps, walks)))
    for path in tmp_path.iterdir():
        assert read_lines(path) == walks
        assert not Corpus(path, progress=False).rare_words
    (tmp_path / "text.txt").write_text("some text")
    with pytest.raises(WordvaneError, match="both texts and lists"):
        read_lines(tmp_path)


def test_a_text_file_of_numbers_loses_no_node(write):
    assert Corpus(write("walks.txt", "7 8 9\n8 7\n"), progress=False).words == ["7", "8", "9"]


def test_a_model_of_walks_answers_by_key(tmp_path):
    rng = np.random.default_rng(0)
    walks = 1000 * rng.integers(1, 3, (600, 1)) + rng.integers(8, size=(600, 10))
    walks[0, 0] = 3
    wordvane.train(walks, dim=8, threads=1, progress=False).save(tmp_path / "model")
    model = wordvane.load(tmp_path / "model")
    assert (3 in model, 0 in model) == (True, False)
    assert [item // 1000 for item, _ in model.most_similar(2001, topn=6) if item != 3][:5] == [2] * 5


keys = st.integers(-3, 12) | st.integers(-(2**63), 2**63 - 1) | st.integers(0, 40).map(lambda key: key << 32)


@given(st.lists(st.lists(keys, max_size=30), max_size=10), st.none() | keys, st.integers(1, 20))
def test_the_kernels_agree_with_plain_python(read_lines, drawn, pad, block):
    rows = [[100, 101, 102], *drawn]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sequences, "BLOCK_ITEMS", block)
        patch.setattr(sequences, "SMALL_ITEMS", 8)
        found = read_lines(rows, pad=pad)
    assert found == [kept for row in rows if (kept := [item for item in row if item != pad])]


START = datetime(2024, 1, 31, 23, 58)
TIMES = {
    "integers": lambda step: 2**60 + step,
    "more digits": lambda step: 8 + step,
    "fractions": lambda step: step / 2 - 1,
    "times": lambda step: START + timedelta(minutes=step),
    "dates": lambda step: (START + timedelta(days=step)).date(),
    "zoned": lambda step: (START + timedelta(minutes=step)).replace(tzinfo=UTC),
    "zones": lambda step: (
        START.replace(minute=step, tzinfo=UTC).astimezone(timezone(timedelta(hours=-step))).isoformat()
    ),
    "american": lambda step: ["12/13/2023 9:00 PM", "1/2/2024 12:05 AM", "1/2/2024 9:05 AM", "2/1/2024 8:00 AM"][step],
    "british": lambda step: ["13/12/2023", "02/01/2024 9:05", "02/01/2024 10:00", "01/02/2024"][step],
    "unmistakable": lambda step: ["1 Dec 2023", "2.1.2024", "2024/01/03 7:00", "01-Feb-2024"][step],
    "bigquery": lambda step: f"2024-01-31 10:00:0{step} UTC",
}
SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t"),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.parquet": pd.DataFrame.to_parquet,
}


def log(time=int, item=int):
    rows = [("bo", 3, 30), ("al", 2, 20), ("bo", 1, 10), ("al", 0, 30), ("bo", 2, 20), ("al", 2, 40)]
    return pd.DataFrame([(user, time(step), item(key)) for user, step, key in rows], columns=["user", "time", "item"])


@pytest.mark.parametrize("time", TIMES)
def test_events_are_grouped_and_ordered(read_lines, tmp_path, time):
    frame = log(TIMES[time])
    for name, save in SAVERS.items():
        save(frame, tmp_path / name)
    for source in (frame, *tmp_path.iterdir()):
        assert read_lines(source, group_by="user", order_by="time") == [[10, 20, 30], [30, 20, 40]]


def test_events_in_row_order_by_two_columns_and_across_files(read_lines, tmp_path):
    assert read_lines(log(), group_by="user", column="item") == [[30, 10, 20], [20, 30, 40]]
    assert read_lines(log(), group_by=["user", "time"]) == [[30], [20], [10], [20, 40], [30]]
    log()[:3].to_csv(tmp_path / "a.csv", index=False)
    log()[3:].to_parquet(tmp_path / "b.parquet")
    assert read_lines(tmp_path, group_by="user", order_by="time") == [[10, 20, 30], [30, 20, 40]]


def test_event_items_are_whole_cells_and_gaps_are_skipped(read_lines, write):
    path = write("a.csv", "user,item\n1,Blue Mug\n1,007\n,\n1,\n1, 7 \n1,e\u0301\n")
    assert read_lines(path, group_by="user") == [["Blue Mug", "007", "7", "é"]]
    gapped = log(item=lambda key: None if key == 40 else key)
    assert read_lines(gapped, group_by="user", order_by="time") == [[10, 20, 30], [30, 20]]
    assert not Corpus(path, group_by="user", progress=False).rare_words


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,01/02/2024,x\na,02/01/2024,y", "day or the month comes first in column 'time'"),
        ("a,13/02/2024,x\na,02/13/2024,y", "day or the month"),
        ("a,1/2/24,x\na,1/3/24,y", "order events by '1/2/24'"),
        ("a,1,x\na,,y", "order events by ''"),
        ("a,1,x\na,nan,y", "order events by 'nan'"),
        ("a,2024-01-31,x\na,2024-01-31T10:00Z,y", "time zone"),
        ("a,1,x\n,2,y", "nothing in column 'user'"),
    ],
)
def test_events_that_cannot_be_placed(read, write, rows, message):
    with pytest.raises(WordvaneError, match=message):
        read(write("a.csv", "user,time,item\n" + rows), group_by="user", order_by="time")


def test_events_need_one_item_column_and_enough_memory(read):
    with pytest.raises(WordvaneError, match="holds the items"):
        read(log(), group_by="user")
    with pytest.raises(WordvaneError, match="--memory"):
        read(log(), group_by="user", order_by="time", memory=100)


def test_many_events_agree_with_pandas(read_lines, monkeypatch):
    monkeypatch.setattr(events, "BLOCK_ITEMS", 1000)
    frame = pd.DataFrame(np.random.default_rng(0).integers(500, size=(40_000, 3)), columns=["user", "time", "item"])
    groups = frame.groupby("user", sort=False)
    expected = [group.sort_values("time", kind="stable")["item"].tolist() for _, group in groups]
    assert read_lines(frame, group_by="user", order_by="time") == expected


def test_the_command_reads_events(cli, tmp_path):
    log().to_csv(tmp_path / "log.csv", index=False)
    flags = ["--group-by", "user", "--order-by", "time", "--dim", 2]
    assert not cli("train", tmp_path / "log.csv", "-o", tmp_path / "model", *flags).failed
    assert sorted(wordvane.load(tmp_path / "model").words) == [10, 20, 30, 40]
