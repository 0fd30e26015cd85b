import csv

import numpy as np
import pytest
from support import require_module

from wordvane import WordvaneError
from wordvane.tables import write_table


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.TSV", "\t")])
def test_batches_follow_one_header(tmp_path, name, delimiter):
    batches = [
        {"id": ['a,"b"\r\nc', "猫"], "score": np.array([0.1, -2], np.float32)},
        {"id": [None], "score": np.array([3])},
    ]
    assert write_table(tmp_path / name, batches) == 3
    assert rows_of(tmp_path / name, delimiter) == [["id", "score"], ['a,"b"\r\nc', "0.1"], ["猫", "-2"], ["", "3"]]


def test_text_never_becomes_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-1\n=2"]
    harmless = ["-1", "+1", "-0.5", "a=b", "it's"]
    write_table(tmp_path / "out.csv", [{"=name": formulas + harmless}, {"=name": np.array(["=1"])}])
    expected = ["'=name", *(f"'{text}" for text in formulas), *harmless, "'=1"]
    assert rows_of(tmp_path / "out.csv") == [[cell] for cell in expected]


def test_parquet_keeps_values_and_types(tmp_path):
    parquet = require_module("pyarrow.parquet")
    batches = [{"id": [], "note": []}, {"id": [1], "note": [None]}, {"id": [2], "note": ["=1"]}]
    assert write_table(tmp_path / "out.parquet", batches) == 2
    assert parquet.read_table(tmp_path / "out.parquet").to_pydict() == {"id": [1, 2], "note": [None, "=1"]}
    assert write_table(tmp_path / "out.parquet", batches[:1]) == 0
    assert parquet.read_table(tmp_path / "out.parquet").column_names == ["id", "note"]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    def batches():
        yield {"id": [1]}
        raise WordvaneError("bad row")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(WordvaneError, match="bad row"):
        write_table(tmp_path / "out.csv", batches())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(WordvaneError, match=r"End it in \.csv"):
        write_table(tmp_path / "out.xlsx", [{"id": [1]}])
