"""Walks, baskets and event tables."""

import json
import re
import shlex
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
    "twitter": lambda step: f"Tue Apr 03 1{step}:00:09 +0{step // 2}00 2012",
    "mail": lambda step: f"Wed, 31 Jan 2024 10:0{step}:00 GMT",
    "javascript": lambda step: f"Wed Jan 31 2024 10:00:00 GMT-0{step}00",
    "in words": lambda step: ["December 1, 2023", "Jan 2, 2024 9:05 am", "Jan 2, 2024 1:05 pm", "1-Feb-24"][step],
    "excel": lambda step: ["12/1/10 8:26", "12/1/10 10:03", "12/13/10 9:00", "1/4/11 7:00"][step],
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
        ("a,10:05,x\na,10:06,y", "order events by '10:05'.*--time-format"),
        ("a,2024-01-31 10:00 CST,x", "--time-format"),
        ("a,1,x\nNULL,2,y", "nothing in column 'user'"),
        ("a,1,1.23457E+12\na,2,7", "lost digits"),
        ("a,1,x\na,,y", "order events by ''"),
        ("a,1,x\na,nan,y", "order events by 'nan'"),
        ("a,2024-01-31,x\na,2024-01-31T10:00Z,y", "time zone"),
        ("a,1,x\n,2,y", "nothing in column 'user'"),
    ],
)
def test_events_that_cannot_be_placed(read, write, rows, message):
    with pytest.raises(WordvaneError, match=message):
        read(write("a.csv", "user,time,item\n" + rows), group_by="user", order_by="time")


@pytest.mark.parametrize(
    ("times", "time_format", "expected"),
    [
        (["01/02/24", "02/01/24"], "%d/%m/%y", ["y", "x"]),
        (["01/02/24", "02/01/24"], "%m/%d/%y", ["x", "y"]),
        (["31/Jan/2024:10:00:00 +0000", "31/Jan/2024:10:30:00 +0100"], "%d/%b/%Y:%H:%M:%S %z", ["y", "x"]),
    ],
)
def test_the_format_of_times_can_be_given(read_lines, write, times, time_format, expected):
    path, options = write("a.csv", "user,t,item\na,{},x\na,{},y".format(*times)), {"group_by": "user", "order_by": "t"}
    with pytest.raises(WordvaneError, match="--time-format"):
        read_lines(path, **options)
    assert read_lines(path, **options, time_format=time_format) == [expected]
    with pytest.raises(WordvaneError, match="does not match"):
        read_lines(path, **options, time_format="%Y")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("17.0 52 NULL \\N nan NA <NA> None #N/A 17 1e+05", [17, 52, 17, 100_000]),
        ("17.0 85123A", ["17", "85123A"]),
        ("250.0 250.1 250", ["250.0", "250.1", "250"]),
        ("DE NA NULL", ["DE", "NA"]),
    ],
)
def test_items_as_databases_and_pandas_export_them(read_lines, write, cells, expected):
    rows = "".join(f"{['7', '7.0'][at % 2]},{cell}\n" for at, cell in enumerate(cells.split()))
    assert read_lines(write("a.csv", "user,item\n" + rows), group_by="user") == [expected]
    assert read_lines(write("a.csv", cells.replace(" ", ",")), items=True) == [expected]


SPELLINGS = [
    repr,
    json.dumps,
    lambda items: str(np.array(items)),
    lambda items: str(list(np.array(items))),
    lambda items: "{" + json.dumps(items, separators=",:")[1:-1] + "}",
]


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize("walks", [WALKS, [["SKU 1", "it's"], ["b", "c,d"], ["b"]]])
def test_a_column_of_lists_in_a_csv_file(read_lines, write, walks, spell):
    path = write("a.csv", pd.DataFrame({"user": [1, 2, 1, 3], "walk": [*map(spell, walks), None]}).to_csv(index=False))
    assert read_lines(path) == read_lines(path, items=True) == read_lines(path, column="walk") == walks
    assert read_lines(path, group_by="user") == [walks[0] + walks[2], walks[1]]


def test_events_with_a_column_of_lists(read_lines):
    frame = pd.DataFrame({"user": [1, 1, 1], "time": [3, 2, 1], "basket": [[5, 6], None, [7]]})
    for source in (frame, pa.table(frame)):
        assert read_lines(source, group_by="user", order_by="time") == [[7, 5, 6]]


def test_a_list_that_was_shortened_for_display_is_refused(read, write):
    frame = pd.DataFrame({"walk": [np.arange(3)] * 30 + [np.arange(2000)]})
    with pytest.raises(WordvaneError, match="not a whole list"):
        read(write("a.csv", frame.to_csv()))


def test_lists_do_not_stand_in_for_the_text_beside_them(read_lines, write):
    assert read_lines(write("a.csv", 'text,tags\nthe cat,"[1, 2]"\n')) == [["the", "cat"]]


@pytest.mark.parametrize("ids", [["HGNC:7", "DOID:7", "85123A", "85123a", "007"], [7, -3, 2**62, 0, 52]])
def test_the_same_sequences_give_the_same_model_from_every_source(write, tmp_path, ids):
    rng = np.random.default_rng(0)
    walks = [[ids[at] for at in rng.integers(5, size=rng.integers(2, 7))] for _ in range(40)]
    lines = [" ".join(map(str, walk)) for walk in walks]

    def trained(source, **options):
        model = wordvane.train(source, items=True, dim=4, epochs=1, threads=1, progress=False, **options)
        model.save(tmp_path / "model")
        tokenizer = wordvane.load(tmp_path / "model").tokenizer
        return list(model.words), model.matrix.tobytes(), tokenizer, tokenizer.items

    expected = trained(walks)
    assert (set(expected[0]), expected[-1]) == (set(ids), True)
    for source in (
        lines,
        write("a.txt", "\r\n".join(lines)),
        write("a.csv", "\n".join(lines).replace(" ", ",")),
        write("a.csv", "\n".join(lines).replace(" ", ";")),
        write("a.tsv", "\n".join(lines).replace(" ", "\t")),
        write("a.csv", "\n".join(["session", *lines])),
        write("a.jsonl", "\n".join(map(json.dumps, walks))),
        write("a.parquet", pd.DataFrame({"walk": walks}).to_parquet()),
    ):
        assert trained(source) == expected
    padded = pd.DataFrame([[*walk, *[None] * 6][:6] for walk in walks], dtype=object)
    assert trained(write("a.csv", padded.to_csv()), header=True) == expected
    assert trained(padded, column=list(padded)) == expected


def test_a_corpus_knows_whether_it_holds_items(write):
    def holds_items(source, **options):
        return Corpus(source, progress=False, **options).items

    assert holds_items(WALKS)
    assert holds_items(log(), group_by="user", column="item")
    assert holds_items(write("a.txt", "7 8 9\n"))
    assert not holds_items([["a", "b"]] * 5)
    assert not holds_items(["a b"] * 5)
    assert not holds_items(WALKS, items=False, min_count=1)


@pytest.mark.parametrize(
    "line", ["HGNC:7 DOID:7 HGNC:8", "22375 85167B 71477 22492 22771 POST", "user/ann user/bo", "-1 1 2", "B0001,B0002"]
)
def test_ids_are_not_read_as_prose(read, write, line):
    for source in (write("a.txt", f"{line}\n" * 9), [line] * 9, pd.DataFrame({"walk": [line] * 9})):
        with pytest.raises(WordvaneError, match="--items"):
            read(source)
        assert read(source, items=False)


def test_ids_that_come_after_many_numbers_are_not_read_as_prose(read, write):
    with pytest.raises(WordvaneError, match=r"'85123a'.*--items"):
        read(write("a.txt", "22375 71477\n" * 20_000 + "85123A 22375\n"))


@pytest.mark.parametrize("items", [None, True])
@pytest.mark.parametrize("delimiter", ["\t", " ", "::", ","])
@pytest.mark.parametrize(("name", "width"), [("u.data", 4), ("u.data", 3), ("u.csv", 4)])
def test_a_rating_log_is_refused_with_the_flags_that_read_it(cli, read, write, tmp_path, name, width, delimiter, items):
    rows = [(user, 1000 + 7 * user + at, 1 + at % 5, 978300000 - at) for user in range(20) for at in range(9)]
    path = write(name, "".join(delimiter.join(map(str, row[:width])) + "\n" for row in rows))
    with pytest.raises(WordvaneError, match=r"--no-header") as refusal:
        read(path, items=items)
    if flags := re.search(r"as in: (.*?)\. ", str(refusal.value)):
        assert not cli("train", path, *shlex.split(flags[1]), "--epochs", 1, "--dim", 2, "-o", tmp_path / "m").failed
        assert set(wordvane.load(tmp_path / "m").words) == {row[1] for row in rows}


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_log_with_a_header_is_refused_with_its_own_names(read, write, name):
    rows = "".join(f"{at % 3},{at},97830000{at}\n" for at in range(9))
    with pytest.raises(WordvaneError, match="as in: --group-by who --column film --order-by when"):
        read(write(name, "who,film,when\n" + rows), items=True)


def test_each_cell_of_a_ragged_csv_file_is_an_item(read, read_lines, write):
    baskets = 'citrus fruit,UHT-milk,rolls/buns\nwhole milk\n"nuts, salted",cream cheese ,,UHT-milk\n'
    expected = [
        ["citrus fruit", "UHT-milk", "rolls/buns"],
        ["whole milk"],
        ["nuts, salted", "cream cheese", "UHT-milk"],
    ]
    assert read_lines(write("a.csv", baskets), items=True) == expected
    assert read_lines(write("a.txt", baskets), items=True, delimiter=",") == expected
    with pytest.raises(WordvaneError, match="--items"):
        read(write("a.csv", baskets))
    with pytest.raises(WordvaneError, match="--delimiter"):
        read(write("a.txt", baskets), items=True)


@pytest.mark.parametrize("top", ["user,item", "Sales of May\n\nuser,item", "Item 1,Item 2", "0,1"])
def test_a_header_is_not_taken_for_a_basket(read_lines, write, top):
    path = write("a.csv", f"{top}\nann,mug\nbo,mug\n")
    with pytest.raises(WordvaneError, match=r"may be a header.*--group-by"):
        read_lines(path, items=True)
    assert read_lines(path, items=True, header=True) == [["ann", "mug"], ["bo", "mug"]]
    assert read_lines(path, items=True, header=False)[-3] == top.split("\n")[-1].split(",")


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
