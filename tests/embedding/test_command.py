import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import wordvane
from wordvane.api import embedding

TEXTS = ["G0W1, g0w2!", "", "no such words", "g3w3", ""]


@pytest.fixture
def expected(model_file):
    return wordvane.load(model_file).embed(TEXTS)


@pytest.fixture
def lines(tmp_path):
    path = tmp_path / "texts.txt"
    path.write_text("".join(text + "\n" for text in TEXTS))
    return path


def test_each_line_has_a_row_and_the_coverage_is_shown(cli, model_file, lines, expected, tmp_path):
    result = cli("embed", model_file, lines, "-o", tmp_path / "out.npy", "--no-progress")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)
    assert "3 of 6 words have a vector (50.0%). 3 of 5 texts" in result.err


@pytest.mark.parametrize("name", ["out.npy", "out.parquet"])
def test_batches_and_files_follow_each_other(cli, model_file, lines, name, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "_BATCH_CHARACTERS", 10)
    more = tmp_path / "more.txt.gz"
    more.write_bytes(gzip.compress(b"g1w1 g2w2\r\n" * 11 + b"g1w1"))
    facts = json.loads(cli("embed", model_file, lines, more, "-o", tmp_path / name, "--weights", "sif", "--json").out)
    found = np.load(tmp_path / name) if name == "out.npy" else np.stack(pd.read_parquet(tmp_path / name)["vector"])
    texts = [*TEXTS, *["g1w1 g2w2"] * 11, "g1w1"]
    np.testing.assert_array_equal(found, wordvane.load(model_file).embed(texts, weights="sif"), strict=True)
    assert (facts["texts"], facts["zero_rows"], facts["words"], facts["known"]) == (17, 3, 29, 26)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_each_row_of_a_table_has_a_row(cli, model_file, expected, suffix, tmp_path):
    table = pd.DataFrame({"label": list("abcde"), "body": ["G0W1,\n\ng0w2!", None, *TEXTS[2:]]})
    path = tmp_path / f"table.{suffix}"
    options = {"orient": "records", "lines": True} if suffix == "jsonl" else {"index": False}
    getattr(table, f"to_{suffix.removesuffix('l')}")(path, **options)
    assert not cli("embed", model_file, path, "--column", "body", "-o", tmp_path / "out.npy").failed
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize("items", [["New York", "York", "a,b"], [70, 0, -3]])
def test_a_list_of_items_is_taken_as_it_is(cli, items, tmp_path):
    wordvane.Vectors(items, np.eye(3)).save(tmp_path / "model")
    pd.DataFrame({"walk": [items[:1], None, items[1:]]}).to_parquet(tmp_path / "walks.parquet")
    assert not cli("embed", tmp_path / "model", tmp_path / "walks.parquet", "-o", tmp_path / "out.npy").failed
    assert np.load(tmp_path / "out.npy").tolist() == [[1, 0, 0], [0, 0, 0], [0, 0.5, 0.5]]


def test_a_model_of_items_reads_baskets(cli, tmp_path):
    (tmp_path / "baskets.csv").write_text("whole milk,Tea\n\nTea\nwhole milk,rolls,Tea\n")
    assert not cli("train", tmp_path / "baskets.csv", "--items", "--dim", 2, "-o", tmp_path / "model").failed
    assert not cli("embed", tmp_path / "model", tmp_path / "baskets.csv", "-o", tmp_path / "out.npy").failed
    baskets = [["whole milk", "Tea"], [], ["Tea"], ["whole milk", "rolls", "Tea"]]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), wordvane.load(tmp_path / "model").embed(baskets))


def test_each_row_of_a_tsv_has_a_row_whatever_its_cells_hold(cli, model_file, tmp_path):
    table = pd.DataFrame({"id": [1, 2, 3], "text": ["g0w1\ng0w2", "g3w3 x", "g1w1\tg2w2"], "label": list("abc")})
    table.to_csv(tmp_path / "a.dat", sep="\t", index=False)
    assert not cli("embed", model_file, tmp_path / "a.dat", "--delimiter", "tab", "-o", tmp_path / "out.npy").failed
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), wordvane.load(model_file).embed(table["text"]))


def test_reads_standard_input(model_file, lines, expected, tmp_path):
    command = [sys.executable, "-m", "wordvane", "embed", model_file, "-", "-o", tmp_path / "out.npy"]
    subprocess.run(command, input=lines.read_bytes(), check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


def test_a_topic_model_embeds_in_its_own_way(cli, planted, lines, tmp_path):
    model = wordvane.train(planted, "lda", dim=4, progress=False)
    model.save(tmp_path / "lda")
    assert json.loads(cli("embed", tmp_path / "lda", lines, "-o", tmp_path / "out.npy", "--json").out)["known"] == 3
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), model.embed(TEXTS))


@pytest.mark.parametrize(("content", "cause"), [(b"", "no records"), (b"g0w1\n" * 9 + b"caf\xe9 \n", "--encoding")])
def test_a_failure_leaves_the_earlier_output(cli, model_file, content, cause, tmp_path):
    (tmp_path / "bad.txt").write_bytes(content)
    (tmp_path / "out.npy").write_bytes(b"earlier")
    assert cause in cli("embed", model_file, tmp_path / "bad.txt", "-o", tmp_path / "out.npy").err
    assert (tmp_path / "out.npy").read_bytes() == b"earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_wrong_output_is_refused(cli, model_file, lines, tmp_path):
    assert ".npy or .parquet" in cli("embed", model_file, lines, "-o", tmp_path / "out.csv").err
    assert "also an input" in cli("embed", model_file, lines, "-o", lines).err


@pytest.mark.parametrize(("name", "ids"), [("in.csv", ["007", "7", "a", "a", ""]), ("in.jsonl", [5, 4, 3, 2, 1])])
def test_ids_stay_with_their_rows(cli, model_file, expected, name, ids, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "_BATCH_CHARACTERS", 10)
    table, path, output = pd.DataFrame({"key": ids, "text": TEXTS}), tmp_path / name, tmp_path / "out.parquet"
    table.to_csv(path, index=False) if name == "in.csv" else table.to_json(path, orient="records", lines=True)
    assert not cli("embed", model_file, path, "--id", "key", "--id", "text", "-o", output).failed
    found = pd.read_parquet(output)
    assert (found["key"].tolist(), found["text"].tolist()) == (ids, TEXTS)
    np.testing.assert_array_equal(np.stack(found["vector"]), expected)
    assert "write a .parquet" in cli("embed", model_file, path, "--id", "key", "-o", tmp_path / "out.npy").err


@pytest.mark.parametrize("batch", [1, 1000])
def test_ids_of_mixed_types_are_refused(cli, model_file, batch, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "_BATCH_CHARACTERS", batch)
    (path := tmp_path / "in.jsonl").write_text('{"id": 7, "text": "g0w1 g0w2"}\n{"id": "007", "text": "g0w1 g0w3"}\n')
    assert "one type" in cli("embed", model_file, path, "--id", "id", "-o", tmp_path / "out.parquet").err


def test_ids_do_not_change_how_items_are_read(cli, tmp_path):
    wordvane.Vectors([10, 20], [[2, 0], [0, 4]]).save(model := tmp_path / "items.safetensors")
    (path := tmp_path / "in.csv").write_text('user,basket\nann,"[10, 20]"\nbob,[20]\n')
    assert not cli("embed", model, path, "--id", "user", "-o", tmp_path / "out.parquet").failed
    assert np.stack(pd.read_parquet(tmp_path / "out.parquet")["vector"]).tolist() == [[1, 2], [0, 4]]
