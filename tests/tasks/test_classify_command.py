import csv
import json

import pytest
from support import require_module

from wordvane import Classifier

WORDS = {"=pets": ["cat", "dog", "hamster"], "food": ["bread", "cheese", "soup"], "travel": ["train", "ferry", "hotel"]}
ROWS = [(f"{verb} the {word}", label) for label, own in WORDS.items() for word in own for verb in ("see", "get", "buy")]


def write_csv(path, rows, encoding="utf-8", **options):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "train.csv", [("text", "kind"), *ROWS])
    Classifier().fit(*zip(*ROWS, strict=True)).save("model")
    return tmp_path


def test_every_layout_of_a_file_gives_the_same_classifier(cli, folder):
    padded = [(text, f" {label} ") for text, label in ROWS]
    write_csv(folder / "excel.csv", [("Text", "Label"), *padded, ("", "")], "utf-8-sig", delimiter=";")
    write_csv(folder / "bare.tsv", [row[::-1] for row in ROWS], delimiter="\t")
    (folder / "lines.txt").write_text("".join(f"__label__{label} {text}\r\n\r\n" for text, label in ROWS))
    (folder / "lines.train").write_text("".join(f"{text}\t__label__{label}\n" for text, label in ROWS))
    (folder / "rows.jsonl").write_text("\n".join(json.dumps({"body": text, "category": one}) for text, one in ROWS))
    texts = [text for text, _ in ROWS]
    for arguments in (
        ["train.csv", "--column", "text", "--label", "kind"],
        ["train.csv", "--label", "kind"],
        ["excel.csv"],
        ["bare.tsv", "--no-header", "--label", "1"],
        ["lines.txt"],
        ["lines.train"],
        ["rows.jsonl"],
    ):
        outcome = cli("classify", "train", *arguments, "-o", "new")
        assert (outcome.failed, outcome.out) == (False, ""), (arguments, outcome.err)
        assert "Accuracy on 27 held-out texts" in outcome.err
        assert Classifier.load("new").predict_top(texts) == Classifier.load("model").predict_top(texts)


def test_prediction_keeps_each_record_and_its_id(cli, folder):
    rows = [("007", "a cat\non two lines"), ("=1+1", ""), ("007", "hot soup")] * 3000
    write_csv(folder / "new.csv", [("ticket", "text"), *rows])
    assert not cli("classify", "predict", "model", "new.csv", "--id", "ticket", "--topn", 2, "-o", "out.csv").failed
    found = read_csv(folder / "out.csv")
    assert list(found[0]) == ["ticket", "label", "probability", "label_2", "probability_2"]
    assert [row["ticket"] for row in found] == ["007", "'=1+1", "007"] * 3000
    assert {row["label"] for row in found[::3]} == {"'=pets"}
    assert {row["label"] for row in found[2::3]} == {"food"}
    assert float(found[0]["probability"]) == pytest.approx(Classifier.load("model").predict_proba([rows[0][1]]).max())


def test_parquet_keeps_the_type_of_a_column_named_id(cli, folder):
    parquet = require_module("pyarrow.parquet")
    (folder / "new.jsonl").write_text('{"id": 5, "text": "my dog"}\n{"id": 2, "text": "a ferry"}\n')
    assert not cli("classify", "predict", "model", "new.jsonl", "-o", "out.parquet").failed
    found = parquet.read_table("out.parquet").to_pydict()
    assert (found["id"], found["label"]) == ([5, 2], ["=pets", "travel"])


def test_printed_predictions(cli, folder):
    (folder / "new.txt").write_text("__label__cat soup\n\nferry\n")
    lines = cli("classify", "predict", "model", "new.txt").out.splitlines()
    assert [line.split("\t")[0] for line in lines][::2] == ["food", "travel"]
    rows = json.loads(cli("classify", "predict", "model", "--text", "old cheese", "--explain", "--json").out)
    assert [(row["label"], row["words"]) for row in rows] == [("food", "cheese")]


def test_prediction_reads_the_columns_of_training(cli, folder):
    rows = [(text.split()[-1], "please look at this", label) for text, label in ROWS]
    write_csv(folder / "two.csv", [("title", "body", "label"), *rows])
    cli("classify", "train", "two.csv", "--column", "title", "--column", "body", "-o", "new")
    assert json.loads(cli("classify", "test", "new", "two.csv", "--json").out)["accuracy"] == 1
    assert cli("classify", "predict", "new", "two.csv").out.count("travel") == 9


def test_several_labels(cli, folder):
    rows = [(f"{a} and {b}", sorted({first, second})) for a, first in ROWS[::2] for b, second in ROWS[::3]]
    write_csv(folder / "tags.csv", [("text", "tags"), *((text, ", ".join(tags)) for text, tags in rows)])
    (folder / "tags.jsonl").write_text("\n".join(json.dumps({"text": text, "tags": tags}) for text, tags in rows))
    (folder / "tags.txt").write_text("".join(f"__label__{' __label__'.join(tags)} {text}\n" for text, tags in rows))
    for arguments in (["tags.csv", "--label-separator", ","], ["tags.jsonl"], ["tags.txt"]):
        summary = json.loads(cli("classify", "train", *arguments, "-o", "new", "--json").out)
        assert (summary["classes"], summary["multilabel"]) == (list(WORDS), True)
        assert "126 texts: precision at 1 1.000, micro F1 1.000" in cli("classify", "test", "new", *arguments).out
    answer = json.loads(cli("classify", "predict", "new", "--text", "see the soup and see the ferry", "--json").out)
    assert set(answer[0]["labels"].split("|")) == {"food", "travel"}


def test_the_report_has_a_line_for_each_class(cli, folder):
    write_csv(folder / "test.csv", [("text", "label"), ("a cat", "=pets"), ("a dog", "food"), ("the soup", "food")])
    assert [line.split() for line in cli("classify", "test", "model", "test.csv").out.splitlines()][1:] == [
        ["=pets", "0.500", "1.000", "0.667", "1"],
        ["food", "1.000", "0.500", "0.667", "2"],
        [],
        ["3", "texts:", "accuracy", "0.667,", "macro", "F1", "0.667"],
    ]


def test_unlabelled_files_may_be_text_or_tables(cli, folder):
    (folder / "more.txt").write_text("cat kitten\nkitten dog\n")
    write_csv(folder / "more.csv", [("note", "text"), ("not this one", "soup spoon"), ("nor this one", "spoon bread")])
    arguments = ["train.csv", "--label", "kind", "--unlabelled", "more.txt", "--unlabelled", "more.csv", "-o", "new"]
    assert "Reading: 31 texts" in cli("classify", "train", *arguments).err
    expected = Classifier().fit(*zip(*ROWS, strict=True), ["cat kitten", "kitten dog", "soup spoon", "spoon bread"])
    assert Classifier.load("new").predict_top(["kitten", "spoon"]) == expected.predict_top(["kitten", "spoon"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train train.csv -o new", "Name the column of train.csv that holds the labels"),
        ("train train.csv --label sort -o new", "no column 'sort'"),
        ("train train.csv --label text --column text -o new", "both the texts and the labels"),
        ("train train.csv --label kind -o train.csv", "also an input"),
        ("train train.csv --label kind -o new.ftz", ".safetensors"),
        ("train gap.csv -o new", "label of record 2 of gap.csv ('no label here') is missing"),
        ("train gap.txt -o new", "Line 2 of gap.txt has no label"),
        ("train gap.txt --label-separator , -o new", "applies to tables"),
        ("train empty.txt -o new", "no labelled texts in empty.txt"),
        ("predict model", "Name the files"),
        ("predict model empty.txt -o out.csv", "no records in empty.txt"),
        ("predict model train.csv -o train.csv", "also an input"),
        ("predict model train.csv -o out.xlsx", "End it in .csv"),
        ("predict model train.csv --id number -o out.csv", "no column 'number'"),
        ("predict model gap.csv --id label -o out.csv", "a column 'label' of their own"),
        ("predict train.csv model", "not a classifier"),
        ("test model gap.csv", "is missing"),
    ],
)
def test_mistakes(cli, folder, arguments, message):
    (folder / "gap.csv").write_text("text,label\nthe first text,a\nno label here,\n")
    (folder / "gap.txt").write_text("__label__a one\ntwo\n")
    (folder / "empty.txt").touch()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    outcome = cli("classify", *arguments.split())
    assert outcome.failed
    assert message in outcome.err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
