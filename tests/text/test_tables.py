"""Text in CSV, TSV, JSON Lines, Parquet and tables in memory."""

import csv
import gzip
import io
import json
import sys
import unicodedata
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import require_module

from wordvane import WordvaneError
from wordvane.text import files, limits
from wordvane.text.columns import read_with_columns
from wordvane.text.options import Reading
from wordvane.text.records import read_columns, read_records

TEXTS = ["The café isn't open, sadly", 'She said "no"; twice\nand then left', "", "One more text here"]
ROWS = [{"id": 10 + at, "label": ["yes", "no"][at % 2], "text": text} for at, text in enumerate(TEXTS)]
DOCUMENTS = [
    [["the", "café", "isn't", "open", "sadly"]],
    [["she", "said", "no", "twice"], ["and", "then", "left"]],
    [["one", "more", "text", "here"]],
]


def delimited(rows=None, delimiter=",", **dialect):
    out = io.StringIO()
    rows = rows or [list(ROWS[0]), *(row.values() for row in ROWS)]
    csv.writer(out, delimiter=delimiter, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    pq.write_table(table, out)
    return out.getvalue()


def records(path, **options):
    return list(read_records([path], Reading(**options)))


CSV = delimited()
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
PARQUET = parquet(pa.Table.from_pylist(ROWS))
SAME_TABLE = {
    "plain.csv": CSV,
    "semicolon.csv": delimited(delimiter=";"),
    "tabs.csv": delimited(delimiter="\t"),
    "pipes.csv": delimited(delimiter="|"),
    "plain.tsv": delimited(delimiter="\t"),
    "quoted.CSV": delimited(quoting=csv.QUOTE_ALL),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "bom.csv": "\ufeff" + CSV,
    "unended.csv": CSV.rstrip(),
    "blank-lines.csv": "\n\n" + CSV.replace("\n1", "\n\n1") + "\n\n",
    "line-of-spaces.csv": CSV.replace("\n1", "\n  \n1"),
    "fenced.csv": f"```csv\n{CSV}```\n\n",
    "fenced-column.csv": f"```\n{pd.DataFrame(ROWS)[['text']].to_csv(index=False)}```",
    "fence-never-closed.csv": f"```csv\n{CSV}",
    "title.csv": "Tickets of March\n\n" + CSV,
    "padded-title.csv": "Tickets of March,,\nExported,2024-03-31,\n,,\n" + CSV,
    "comma-title.csv": "Tickets, March\n" + delimited(delimiter=";"),
    "trailing-delimiter.csv": delimited([list(ROWS[0]), *([*row.values(), ""] for row in ROWS)]),
    "title-without-a-gap.csv": "Tickets\n" + delimited(delimiter="|"),
    "spaced.csv": CSV.replace("id,label,text", "id, label, text").replace("yes,", " yes, ").replace("no,", " no, "),
    "sep.csv": "sep=;\n" + delimited(delimiter=";"),
    "header-case.csv": CSV.replace("id,label,text", "ID, Label , Text "),
    "pandas-index.csv": pd.DataFrame(ROWS).to_csv(),
    "one-column.csv": pd.DataFrame(ROWS)[["text"]].to_csv(index=False),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "plain.jsonl": JSONL,
    "windows.ndjson": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "unnamed": JSONL,
    "packed.json.gz": gzip.compress(JSONL.encode()),
    "array.json": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "plain.parquet": PARQUET,
    "part-0000": PARQUET,
    "inner.parquet.gzip": PARQUET,
    "outer.parquet.gz": gzip.compress(PARQUET),
}


@pytest.mark.parametrize("options", [{}, {"column": "text"}])
@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(read, write, name, options):
    path = write(name, SAME_TABLE[name])
    assert read(path, **options) == DOCUMENTS
    assert records(path, **options) == TEXTS


def test_typography_and_empty_rows_change_nothing(read, write):
    messy = unicodedata.normalize("NFD", CSV).replace("'", "\u2019").replace("\n11", "\n,,\n11")
    assert read(write("messy.csv", messy)) == DOCUMENTS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excel_encodings(read, write, encoding):
    path = write("excel.csv", CSV.encode(encoding))
    assert read(path, encoding=encoding) == DOCUMENTS
    with pytest.raises(WordvaneError, match=r"excel\.csv.*--encoding"):
        read(path)


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(ROWS).replace("", None).set_index("label"),
        lambda: pd.Series([None, *TEXTS, float("nan")]),
        lambda: pd.Series([None, *TEXTS], dtype="string"),
        lambda: pd.Series(TEXTS, dtype="category"),
        lambda: pa.Table.from_pylist(ROWS),
        lambda: pa.array([None, *TEXTS]),
        lambda: pa.chunked_array([TEXTS[:1], TEXTS[1:]]).dictionary_encode(),
        lambda: iter(ROWS),
    ],
)
def test_tables_and_columns_in_memory(read, make):
    assert read(make()) == DOCUMENTS


@pytest.mark.slow
def test_hugging_face_datasets(read):
    datasets = require_module("datasets")
    dataset = datasets.Dataset.from_list(ROWS)
    for source in (dataset, dataset["text"], dataset.to_iterable_dataset(), dataset.to_iterable_dataset()["text"]):
        assert read(source) == DOCUMENTS
    assert read(dataset.select([3, 0]), column="text") == [DOCUMENTS[2], DOCUMENTS[0]]
    assert read(datasets.Dataset.from_dict({"walk": [[5, 6], [6, 7]]})) == [[[5, 6]], [[6, 7]]]
    with pytest.raises(WordvaneError, match="one split"):
        read(datasets.DatasetDict(train=dataset))


@pytest.mark.parametrize("name", ["plain.csv", "plain.jsonl", "plain.parquet"])
def test_several_columns_are_lines_of_one_document(read, write, name):
    path = write(name, SAME_TABLE[name])
    assert read(path, column=["text", "label"])[0] == [*DOCUMENTS[0], ["yes"]]
    assert records(path, column=["label", "text"])[2:] == ["yes\n", "no\nOne more text here"]
    assert list(read_columns(path, ["text", "id"], "utf-8")) == [(row["text"], str(row["id"])) for row in ROWS]
    with pytest.raises(WordvaneError, match=r"no column 'body'\. Its columns are: 'id', 'label', 'text'"):
        read(path, column="body")


def test_several_text_columns_are_listed(read, write):
    table = (
        "id,subject,body,url\n1,Printer broken,It will not print,http://a.b/c\n2,No mail,Nothing arrives,http://a.b\n"
    )
    with pytest.raises(WordvaneError, match=r"text: 'subject', 'body'\. .*--column"):
        read(write("tickets.csv", table))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize(("empty", "other"), [("text", "on-hold/new"), ("notes", "on-hold/new"), ("Body", "Ann Lee")])
def test_no_other_column_stands_in_for_an_empty_one(read, write, suffix, empty, other):
    frame = pd.DataFrame({"id": range(1201), "other": other, empty: [None, " "] * 600 + ["at last"]})
    saved = {".csv": frame.to_csv(), ".jsonl": frame.to_json(orient="records", lines=True)}
    path = write("a" + suffix, saved.get(suffix) or frame.to_parquet())
    with pytest.raises(WordvaneError, match=f"nothing in '{empty}'.*--column"):
        read(path)
    assert read(path, column=empty) == [[["at", "last"]]]


def test_an_empty_column_beside_the_text_does_no_harm(read):
    assert read(pd.DataFrame(ROWS).assign(notes=None, old_text="")) == DOCUMENTS


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_under_another_name_is_not_read_as_lines(read, write, delimiter):
    path = write("export.txt", delimited(delimiter=delimiter))
    with pytest.raises(WordvaneError, match="looks like a table"):
        read(path)
    assert read(path, column="text") == read(path, input_format="csv") == DOCUMENTS
    assert read(path, input_format="text")[0] == [["id", "label", "text"]]


@pytest.mark.parametrize(
    "line", ["Well, that is so", "\tan indented line", "1\t2\t3", "milk,eggs,bread", "{ braces } too"]
)
def test_plain_text_is_not_taken_for_a_table(read, write, line):
    assert len(read(write("plain.txt", f"{line}\n" * 9))) == 9


def test_a_table_without_a_header(read, write):
    path = write("sms.tsv", "ham\tsee you at noon\nspam\twin a prize\nham\tcall me\n")
    with pytest.raises(WordvaneError, match="--no-header"):
        read(path)
    assert (
        records(path, header=False)
        == records(path, header=False, column=2)
        == ["see you at noon", "win a prize", "call me"]
    )


@pytest.mark.parametrize("options", [{}, {"column": "text"}])
def test_one_column_with_commas_that_nobody_quoted(write, options):
    lines = ["well, it works", "yes, it does", "no, never"]
    assert records(write("one.csv", "\n".join(["text", *lines])), **options) == lines


def test_a_cell_of_data_is_not_taken_for_a_column_name(write):
    with pytest.raises(WordvaneError, match="--no-header"):
        records(write("a.csv", "1,one two\n2,three four\n3,five six\n"), column=2)
    with pytest.raises(WordvaneError, match="no column 'yes'"):
        records(write("a.csv", CSV), column="yes")
    assert records(write("a.csv", pd.DataFrame([["a", "b c"]]).to_csv()), column=1) == ["b c"]


def test_a_first_row_that_starts_with_an_id_is_not_a_header(write):
    with pytest.raises(WordvaneError, match="--no-header"):
        records(write("a.tsv", "1\tAutism\thttp://a.b/1\n2\tAbraham Lincoln\thttp://a.b/2\n"))


def test_a_list_of_objects_is_not_a_column_of_items(write):
    assert records(write("a.jsonl", '{"text": "two words", "spans": [{"start": 0}]}')) == ["two words"]


def test_a_question_is_a_column_name(write):
    survey = "Timestamp,What did you think of the service?\n2024-01-31 10:00,Very good indeed\n"
    assert records(write("survey.csv", survey)) == ["Very good indeed"]


def test_quotes_in_a_tsv_file_that_are_only_text(write):
    texts = ['"Hello" she said', '"never closed', "in between", 'closed by chance"', '"and the last']
    path = write("raw.tsv", "id\ttext\n" + "".join(f"{at}\t{text}\n" for at, text in enumerate(texts)))
    assert records(path) == texts


@pytest.mark.parametrize("block", [1, 7, 1 << 20])
def test_only_the_fence_round_a_table_is_dropped(write, monkeypatch, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    lines = ["one two", "```", "three four", "```"]
    table = "\n".join(["text", *lines])
    assert records(write("bare.csv", table)) == records(write("fenced.csv", f"```csv\n{table}\n```\n")) == lines


def test_files_joined_end_to_end_have_one_header(write):
    assert records(write("joined.csv", CSV + CSV)) == TEXTS + TEXTS


@pytest.mark.parametrize("name", ["big.csv", "big.tsv"])
def test_megabytes_in_a_cell(write, name):
    cell = "a long, long cell\n" * 120_000
    path = write(name, delimited([["id", "text"], [1, cell], [2, "the end"]], "," if "csv" in name else "\t"))
    assert records(path) == [cell, "the end"]


def test_json_fields_may_be_nested_missing_or_late(write):
    rows = [{"id": 1}] * 40_000 + [{"post": {"body": "at last"}}, {"post": None}]
    assert records(write("a.jsonl", "\n".join(map(json.dumps, rows))), column="post.body")[-3:] == ["", "at last", ""]
    assert records(write("a.jsonl", '{"id": 1, "post": {"body": "two words"}}')) == ["two words"]
    assert records(write("a.jsonl", '"a bare string"\nnull\n"and one more"')) == ["a bare string", "", "and one more"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,one two\n2,three, four\n3,five six\n", "Row 3 .* has 3 cells"),
        ("a.csv", "id,text\n1,one, two\n2,three, four\n", "Row 2 .* has 3 cells"),
        ("a.csv", 'id,text\n1,"one two\n', "Row 2 .* never closed"),
        ("a.csv", 'id,text\n1,one two\n2,"three four\n3,five six\n', "Row 3 .* never closed"),
        ("a.csv", "a,b\n1,2\n3,4\n", "no column of text"),
        ("a.csv", "text,text\n1,one two\n", "2 columns named 'text'"),
        ("a.csv", "id,text\n", "nothing in 'id', 'text'"),
        ("a.csv", "", "no words"),
        ("a.jsonl", JSONL + '{"text": "cut sh', "Line 5 of .* not valid JSON"),
        ("a.jsonl", JSONL + "[1]", "where a record"),
        ("a.jsonl", "[" * 100_000, "not valid JSON"),
        ("a.parquet", PARQUET[:-20], "damaged or cut short"),
        ("a.xlsx", "PK", "is damaged, has a password"),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_table_is_refused_with_the_cause(read, write, name, content, message):
    with pytest.raises(WordvaneError, match=message):
        read(write(name, content))


def test_parquet_without_the_extra(read, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(WordvaneError, match=r"\[parquet\]"):
        read(write("a.parquet", PARQUET))


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("plain.csv", {"unit": "paragraph"}),
        ("plain.csv", {"pad": 0}),
        ("plain.csv", {"order_by": "id"}),
        ("plain.csv", {"input_format": "text", "column": "text"}),
        ("plain.jsonl", {"header": False}),
        ("plain.parquet", {"encoding": "cp1252"}),
        (TEXTS, {"column": "text"}),
        (TEXTS, {"group_by": "id"}),
        (TEXTS, {"encoding": "cp1252"}),
        (TEXTS, {"unit": "file"}),
        (TEXTS, {"tokenizer": str.split, "keep_case": True}),
        (TEXTS, {"tokenizer": "whitespace", "segment": True}),
        (ROWS, {"input_format": "csv"}),
        ([["a", "b"]], {"tokenizer": "whitespace"}),
        ([["a", "b"]], {"pad": 0}),
    ],
)
def test_an_option_that_does_not_apply_is_an_error(read, write, source, options):
    with pytest.raises(WordvaneError, match=list(options)[-1]):
        read(write(source, SAME_TABLE[source]) if isinstance(source, str) else source, **options)


def test_the_command_reads_columns(cli, write, tmp_path):
    arguments = ["--column", "text", "--column", "label", "--min-count", 1, "--dim", 2, "--json"]
    done = cli("train", write("a.csv", CSV), "-o", tmp_path / "model", *arguments)
    assert json.loads(done.out)["corpus_words"] == 20


def test_flags_that_turn_things_off(cli, write, tmp_path):
    arguments = ["--no-header", "--column", 2, "--segment=false", "--min-count", 1, "--dim", 2, "--json"]
    done = cli("train", write("a.tsv", "1\t我喜欢北京天安门 b\n2\tc d\n"), "-o", tmp_path / "model", *arguments)
    assert json.loads(done.out)["corpus_words"] == 4


@settings(max_examples=300)
@given(
    st.integers(1, 3).flatmap(
        lambda width: st.lists(st.tuples(*[st.text('a1 ,;"\n\té|', max_size=8)] * width), min_size=1, max_size=8)
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.integers(5, 40) | st.just(1 << 20),
)
def test_what_csv_and_pandas_write_comes_back_cell_for_cell(write, rows, delimiter, quoting, end, by_pandas, block):
    names, dialect = ["left", "middle", "right"][: len(rows[0])], {"quoting": quoting, "lineterminator": end}
    if by_pandas:
        text = pd.DataFrame(rows, columns=names).to_csv(sep=delimiter, index=False, **dialect)
    else:
        text = delimited([names, *rows], delimiter, **dialect)
    path = write("any.tsv" if delimiter == "\t" else "any.csv", text)
    expected = list(map("\n".join, rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", block)
        assert records(path, column=names, delimiter=delimiter, quotes=True) == expected
        try:
            found = list(read_columns(path, names))
        except WordvaneError as error:
            found = str(error)
    # The one ambiguous form: a TSV cell with line breaks and tabs, whose every line is also a whole row.
    assert found == rows or (delimiter == "\t" and "could be a row of its own" in found)


def test_a_cell_of_two_lines_in_the_middle_of_a_tsv(write):
    rows = [["id", "text", "label"], [1, "printer broken\nsend help", "urgent"], [2, "no mail", "low"]]
    assert records(write("a.tsv", delimited(rows, "\t"))) == ["printer broken\nsend help", "no mail"]


def test_a_quote_that_may_span_rows_of_a_tsv_needs_a_flag(write):
    path = write("a.tsv", 'id\ttext\n1\t"one two\n2\tthree four"\n')
    with pytest.raises(WordvaneError, match=r"Row 2 .*--no-quotes"):
        records(path)
    assert records(path, quotes=False) == ['"one two', 'three four"']
    assert records(path, quotes=True) == ["one two\n2\tthree four"]


@pytest.mark.parametrize("mark", [" | ", "; ", ", "])
@pytest.mark.parametrize("rows", [1, 3, 40])
def test_one_column_whose_cells_hold_a_delimiter(write, mark, rows):
    cells = [f"Red shoes{mark}Alder {'x' * row}" for row in range(rows)]
    assert records(write("a.csv", "\n".join(["title", *cells]))) == cells


@pytest.mark.parametrize(
    ("content", "delimiter", "options", "expected"),
    [
        ("title\nRed shoes|Alder\nBlue hat|Birch", ",", {}, ["Red shoes|Alder", "Blue hat|Birch"]),
        ("Shop\nname;brand\nBlue hat;Birch", ";", {}, ["Blue hat"]),
        ("a;b,c\n1;two words,3", ";", {}, ["two words,3"]),
        ("Red hat | Alder\nBlue hat | Birch", ",", {"header": False}, ["Red hat | Alder", "Blue hat | Birch"]),
    ],
)
def test_an_ambiguous_delimiter_is_asked_for(write, content, delimiter, options, expected):
    with pytest.raises(WordvaneError, match="--delimiter"):
        records(write("a.csv", content), **options)
    assert records(write("a.csv", content), delimiter=delimiter, **options) == expected


@pytest.mark.parametrize(("given", "delimiter"), [("tab", "\t"), (r"\t", "\t"), ("::", "::"), ("~", "~")])
def test_any_delimiter_can_be_named(write, given, delimiter):
    assert records(write("a.dat", f"id{delimiter}text\n1{delimiter}one, two"), delimiter=given) == ["one, two"]


@pytest.mark.parametrize("header", ["text,id,label", "\ufeffText,ID,Label"])
def test_a_repeated_header_may_have_another_order(write, header):
    assert records(write("a.csv", f"{CSV}{header}\nnew words,14,no\n{CSV}")) == [*TEXTS, "new words", *TEXTS]


def test_rows_that_equal_a_header_of_numbers_are_data(write):
    assert records(write("a.csv", "0,1\n1,0\n0,1\n"), column=1) == ["0", "1"]


@given(
    st.lists(st.text('a ,]["é\n', max_size=6) | st.integers(), min_size=1, max_size=8),
    st.sampled_from([None, 0, 2]),
    st.integers(5, 40),
)
def test_a_json_array_is_read_in_blocks(write, cells, indent, block):
    text = json.dumps([{"text": cell} for cell in cells], indent=indent, ensure_ascii=False)
    broken = text[:-1] + ", ?]"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", block)
        assert records(write("a.json", text)) == list(map(str, cells))
        with pytest.raises(
            WordvaneError, match=r"Line \d+ .* not valid JSON|not valid JSON after its first \d+ records"
        ):
            records(write("a.json", broken))


def test_a_streamed_json_array_keeps_nested_values_and_types(read_lines, write, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 7)
    rows = [{"who": {"id": 1}, "time": 1.5 - at, "items": [2**62, at]} for at in range(9)]
    path = write("a.json", json.dumps(rows))
    assert read_lines(path) == [row["items"] for row in rows]
    assert read_lines(path, group_by="who.id", order_by="time")[0][1::2] == list(range(8, -1, -1))


@pytest.mark.parametrize("options", [{}, {"column": "text"}])
@pytest.mark.parametrize("late", [3, 3000])
@pytest.mark.parametrize("other", [{"body": "a dog ran"}, {"Text": "dog"}, {"text": None, "post": {"x": "a dog ran"}}])
def test_records_with_their_text_under_another_name_are_refused(read, write, other, late, options):
    path = write("a.jsonl", "\n".join(map(json.dumps, [{"text": "the cat sat"}] * late + [other] * 2)))
    with pytest.raises(WordvaneError, match=r"'(body|Text|post\.x)'.*--column"):
        read(path, **options)
    assert "dog" in read(path, column=["text", "post.x" if "post" in other else next(iter(other))])[-1][0]


def test_records_that_only_lack_the_text_are_counted(cli, write, tmp_path):
    rows = [{"title": "A cat", "text": "the cat sat"}] * 9 + [{"title": "No text here", "error": "not found"}] * 2
    path = write("a.jsonl", "\n".join(map(json.dumps, rows)))
    done = cli("train", path, "--column", "text", "--dim", 2, "-o", tmp_path / "model")
    assert not done.failed
    assert "2 of the 11 records" in done.err


def workbook(**sheets):
    book, out = require_module("openpyxl").Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


@pytest.mark.parametrize("options", [{}, {"column": "text"}])
@pytest.mark.parametrize("rows", [CELLS, [["Tickets of March"], [], *CELLS], [[], *([None, *row] for row in CELLS)]])
def test_a_workbook_reads_as_its_csv_does(read, write, rows, options):
    path = write("a.xlsx", workbook(tickets=rows, hidden=[["text"], ["old words"]]))
    assert read(path, **options) == DOCUMENTS
    assert records(path, **options) == TEXTS


def test_one_of_several_sheets_is_chosen_by_name_or_by_its_columns(write):
    path = write("a.xlsx", workbook(notes=[["note"], ["read me first"]], March=CELLS))
    with pytest.raises(WordvaneError, match=r"several sheets: 'notes', 'March'.*--sheet"):
        records(path)
    with pytest.raises(WordvaneError, match="no sheet 'April'"):
        records(path, sheet="April")
    assert records(path, sheet="march") == records(path, column="text") == TEXTS


def test_events_in_a_workbook_keep_their_ids_and_times(read_lines, write):
    rows = [["user", "time", "item"], [1, datetime(2024, 2, 1, 9), 17], [1, datetime(2024, 1, 2), 52], [1, None, None]]
    assert read_lines(write("a.xlsx", workbook(log=rows)), group_by="user", order_by="time") == [[52, 17]]


def test_a_workbook_needs_its_extra_and_has_a_limit(write, monkeypatch):
    path = write("a.xlsx", workbook(long=[["text"], *[["a b"]] * 5000]))
    monkeypatch.setattr(limits, "MOST_WORKBOOK_BYTES", 2 * path.stat().st_size)
    with pytest.raises(WordvaneError, match="when unpacked"):
        records(path)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(WordvaneError, match=r"\[excel\]"):
        records(path)


def test_wikipedia_as_json_lines_and_as_csv(data, write):
    with gzip.open(data / "raw" / "wiki.jsonl.gz", "rt", encoding="utf-8") as file:
        lines = [next(file) for _ in range(40)]
    articles = list(map(json.loads, lines))
    texts = [article["text"] for article in articles]
    assert records(write("wiki.jsonl", "".join(lines)), column="text", keep_markup=True) == texts
    assert records(write("wiki.csv", pd.DataFrame(articles).to_csv()), column="text", keep_markup=True) == texts


def test_text_under_another_field_is_refused_beside_an_id_too(write):
    rows = [{"id": 1, "text": "the cat sat on the mat"}, {"id": 2, "body": "the dog sat on the log"}]
    path = write("a.jsonl", "\n".join(map(json.dumps, rows)))
    with pytest.raises(WordvaneError, match="some have their text in 'body'"):
        list(read_with_columns([path], Reading(column=("text",)), ["id"]))
    kept = read_with_columns([path], Reading(column=("text",)), ["body", "id"])
    assert list(kept) == [(rows[0]["text"], None, 1), ("", rows[1]["body"], 2)]
