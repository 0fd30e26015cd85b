"""wordvane index and search."""

import csv
import json
import subprocess
import sys

import pandas as pd
import pytest

import wordvane

ROWS = [
    ("007", "Cats", "Cats chase mice in the garden."),
    ("8", "=1+1", "The stock market fell sharply."),
    ("9", "Dogs\x1b[2J", "A dog chased the cat,\nand ran."),
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(ROWS, columns=["key", "score", "text"]).to_csv("docs.csv", index=False)
    (tmp_path / "lines.txt").write_text("the first cat\n\nthe stock market\n")


@pytest.fixture
def index(cli):
    outcome = cli("index", "docs.csv", "--id", "key", "--column", "text", "--keep", "score", "-o", "docs.index")
    assert "Saved an index of 3 documents" in outcome.err
    return "docs.index"


def test_results_show_ids_scores_and_kept_columns(cli, index):
    assert cli("search", index, "chasing", "mice", "--topn", 1).out == "007  1.0000  Cats\n"
    assert json.loads(cli("search", index, "stocks", "--json").out) == [
        {"id": "8", "score": 1.0, "columns": {"score": "=1+1"}}
    ]
    assert cli("search", index, "--like", "007", "--topn", 1).out == "9  1.0000  Dogs\\x1b[2J\n"
    assert cli("search", index, "zebra") == (False, "", "No document matches 'zebra'.\n")


def test_lines_are_numbered_and_shown(cli):
    assert "1 have no word" in cli("index", "lines.txt", "-o", "index").err
    assert cli("search", "index", "market").out == "2  1.0000  the stock market\n"
    assert cli("search", "index", "--like", 0).out.startswith("2 ")


def test_files_are_their_own_ids(cli, tmp_path):
    (tmp_path / "more.txt").write_text("a zebra\nran")
    cli("index", "lines.txt", "--unit", "file", "-o", "index")
    cli("index", "more.txt", "--update", "index", "-o", "index")
    assert cli("search", "index", "zebra").out == "more.txt  1.0000  a zebra ran\n"


@pytest.mark.parametrize("name", ["docs.jsonl", "docs.parquet"])
def test_typed_ids_keep_their_type_and_the_text_can_be_kept(name):
    table = pd.DataFrame({"id": [5, 6], "text": ["the cat sat", "the dog ran"]})
    table.to_parquet(name) if name.endswith("parquet") else table.to_json(name, orient="records", lines=True)
    index = wordvane.Index.from_files(name, id="id", keep="text", progress=False)
    table.assign(id=[7, 8], text=["a red fox", "a hen"]).to_csv("more.csv", index=False)
    index.add_files("more.csv", progress=False)
    assert (index.ids, index.document(7)) == ([5, 6, 7, 8], {"text": "a red fox"})


def test_update_reads_as_before_and_refuses_known_ids(cli, index, tmp_path):
    (tmp_path / "new.csv").write_text("text,other,key,score\nA zebra ran,some more words,10,Zebras\n,,,\n")
    assert not cli("index", "new.csv", "--update", index, "-o", index).failed
    assert cli("search", index, "zebra").out == "10  1.0000  Zebras\n"
    assert "'10' is already in the index" in cli("index", "new.csv", "--update", index, "-o", index).err
    assert len(wordvane.Index.load(index)) == 4


def test_a_file_of_queries_becomes_a_table(cli, index, tmp_path):
    (tmp_path / "asked.csv").write_text("n,question\nq1,the stock market\nq2,a zebra crossing\nq3,\nq4,some mice\n")
    for output in ("found.csv", "found.parquet"):
        assert not cli("search", index, "--queries", "asked.csv", "--id", "n", "--topn", 1, "-o", output).failed
    with (tmp_path / "found.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows[:2] == [["query", "rank", "id", "score", "document_score"], ["q1", "1", "8", "1.0", "'=1+1"]]
    assert pd.read_parquet("found.parquet")["id"].tolist() == ["8", "9", "007"]
    answers = json.loads(cli("search", index, "--queries", "lines.txt", "--json").out)
    assert [one["query"] for one in answers] == ["the first cat", "the stock market"]
    cli("search", index, "zebra", "-o", "none.csv")
    assert (tmp_path / "none.csv").read_text() == "query,rank,id,score,document_score\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("index docs.csv --column text --id nothing -o new", "no column 'nothing'"),
        ("index docs.csv docs.csv --column text --id key -o new", "'007' is repeated"),
        ("index lines.txt -o lines.txt", "another format"),
        ("index lines.txt --input-format text --id key -o new", "plain text"),
        ("index lines.txt --vectors docs.csv --no-vectors -o new", "not both"),
        ("index lines.txt --update docs.index --language german -o new", "own columns, vectors and language"),
        ("search docs.index", "Give one of"),
        ("search docs.index cat --like 8", "Give one of"),
        ("search docs.index ?", "is empty"),
        ("search docs.index --like 7", "No document has the id '7'"),
        ("search docs.index cat --column text", "only with --queries"),
        ("search docs.index --queries docs.csv -o docs.csv", "also an input"),
        ("search docs.csv cat", "not a search index"),
        ("search missing cat", "Cannot read missing"),
    ],
)
@pytest.mark.usefixtures("index")
def test_mistakes_get_a_message(cli, tmp_path, arguments, message):
    outcome = cli(*arguments.split())
    assert outcome.failed
    assert message in outcome.err
    assert not (tmp_path / "new").exists()


def test_a_query_imports_no_numba_or_scipy(cli, model_file, planted_file):
    assert not cli("index", planted_file, "--vectors", model_file, "-o", "index").failed
    code = """
import sys
from wordvane.cli.app import main
main(["search", "index", "g1w1", "--topn", "1"])
main(["search", "index", "--like", "0", "--topn", "1"])
assert not {"numba", "scipy", "torch"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (result.stderr, len(result.stdout.splitlines())) == ("", 2)
