"""Vectors in CSV and TSV files, in a projector's pair of files, and in wikipedia2vec's text."""

import gzip

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import require_module

import wordvane
from wordvane import WordvaneError

WORDS = ["the", ",", '"', "new york", "NA", "кот", "11", 'a"b', "\\", ";"]
MATRIX = np.random.default_rng(0).standard_normal((len(WORDS), 4)).astype(np.float32)

pytestmark = pytest.mark.usefixtures("either_parser")


@pytest.fixture
def load(tmp_path):
    def load_text(content, name="v.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return wordvane.load(tmp_path / name, **options)

    return load_text


def assert_whole(vectors, words=WORDS):
    assert vectors.words == words
    np.testing.assert_array_equal(vectors.matrix, MATRIX[: len(words)])


def table(head, form, delimiter, quote='""', point="."):
    rows = (
        form.format(n=n, w=word.replace('"', quote), v=delimiter.join(str(value).replace(".", point) for value in row))
        for n, (word, row) in enumerate(zip(WORDS, MATRIX, strict=True), 1)
    )
    return head + "".join(rows)


R_CSV = table('"","V1","V2","V3","V4"\n', '"{w}",{v}\n', ",")
SAVED_AS = {
    "write.csv": R_CSV,
    "write.csv2": table('"";"V1";"V2";"V3";"V4"\n', '"{w}";{v}\n', ";", point=","),
    "write.csv of a data frame": table('"","word","X1","X2","X3","X4"\n', '"{n}","{w}",{v}\n', ","),
    "write.table": table('"V1" "V2" "V3" "V4"\n', '"{w}" {v}\n', " ", '\\"'),
    "write.table without a header": table("", '"{w}" {v}\n', " ", '\\"'),
    "write.table with tabs": table('""\t"V1"\t"V2"\t"V3"\t"V4"\n', '"{w}"\t{v}\n', "\t", '\\"'),
    "write.table without quotes": table("V1\tV2\tV3\tV4\n", "{w}\t{v}\n", "\t", '"'),
    "a column of counts": table("word,count,d0,d1,d2,d3\n", '"{w}",{n}7,{v}\n', ","),
    "named dimensions": table("lemma,w,x,y,z\n", '"{w}",{v}\n', ","),
    "windows": "\ufeff" + R_CSV.replace("\n", "\r\n"),
    "old mac": R_CSV.replace("\n", "\r"),
    "a title and empty cells": "sep=,\nOur vectors,,,,\n,,,,\n" + R_CSV.replace("\n", ",,\n") + ",,,,\n",
    "two files joined": table("word,0,1,2,3\n", '"{w}",{v}\n', ",").replace('"NA"', 'word,0,1,2,3\n"NA"'),
    "totals": R_CSV + "Total," + ",".join(map(str, MATRIX.sum(axis=0))),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_r_and_spreadsheets_write_them(load, form):
    assert_whole(load(SAVED_AS[form]))
    assert_whole(load(gzip.compress(SAVED_AS[form].encode()), "unnamed"))
    assert_whole(load(SAVED_AS[form], limit=2), WORDS[:2])


@pytest.mark.parametrize("sep", [",", "\t", ";"])
def test_tables_as_pandas_writes_them(load, sep):
    pandas = require_module("pandas")
    frame = pandas.DataFrame(MATRIX, index=WORDS)
    for content in (
        frame.to_csv(sep=sep),
        frame.to_csv(sep=sep, header=False),
        frame.to_csv(sep=sep, index_label="lemma"),
        frame.to_csv(sep=sep, decimal=","),
        frame.to_csv(sep=sep, quoting=1),
        frame.reset_index().to_csv(sep=sep),
        frame.assign(word=WORDS).to_csv(sep=sep, index=False),
        frame.add_prefix("dim_").rename_axis("token").reset_index().to_csv(sep=sep),
        pandas.DataFrame({"word": WORDS, "vector": MATRIX.tolist()}).to_csv(sep=sep, index=False),
    ):
        assert_whole(load(content))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    words=st.lists(st.text('ab1.,;"\\\t\né', min_size=1, max_size=4), max_size=6, unique=True),
    sep=st.sampled_from(",\t"),
)
def test_any_words_that_pandas_writes_come_back(load, words, sep):
    words = ["the", "of", *words]
    assert_whole(load(require_module("pandas").DataFrame(MATRIX[: len(words)], index=words).to_csv(sep=sep)), words)


def test_arrays_in_cells_may_span_lines(load):
    matrix = np.arange(120).reshape(3, 40) / 8
    frame = require_module("pandas").DataFrame({"word": ["a", "b", "c"], "vector": list(matrix)})
    np.testing.assert_array_equal(load(frame.to_csv()).matrix, matrix)


def test_items_may_be_numbers(load):
    assert load(",0,1\n17,0.5,1.5\n52,2.5,3.5\n").words == ["17", "52"]
    assert load("17 0.5 1.5\n52 2.5 3.5\n", "v.txt").words == ["17", "52"]
    assert load("item,0,1\n0,0.5,1.5\n1,2.5,3.5\n").words == ["0", "1"]


@pytest.mark.parametrize("first", ["cat 0 1", "cat 1 2 3"])
def test_a_first_row_of_whole_numbers_is_no_header(load, first):
    assert load(f"{first}\ndog{' 0.5' * first.count(' ')}\n", "v.txt").words == ["cat", "dog"]


@pytest.mark.parametrize(
    "content",
    [
        *(table("", "{v}\n", delimiter) for delimiter in " \t,;"),
        table("0,1,2,3\n", "{v}\n", ","),
        table('"V1","V2","V3","V4"\n', "{v}\n", ","),
        table('"","V1","V2","V3","V4"\n', '"{n}",{v}\n', ","),
        "1 0 2\n0 3 1\n",
    ],
)
@pytest.mark.parametrize("name", ["v.txt", "vectors.tsv"])
def test_a_matrix_with_no_words_is_refused(load, content, name):
    with pytest.raises(WordvaneError, match=r"no words.*--first-column"):
        load(content, name)


def test_words_that_look_like_values_can_be_asked_for(load):
    for content in ("250.00 0.5 1.5\n401.9 2.5 3.5\n", "250.00,0.5,1.5\n401.9,2.5,3.5\n"):
        assert load(content, first_column="words").words == ["250.00", "401.9"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (R_CSV + '"x",1.5,2.5\n', "line 12: 'x' has 3 cells, not 5"),
        (R_CSV + '"x",1.5,,2.5,3.5\n', "line 12: 'x' has 3 values, not 4"),
        (R_CSV + '"x",1.5,NA,2.5,3.5\n', "line 12: 'x' has the value 'NA'"),
        ("a,NaN,NaN\nb,0.5,1.5\nc,2.5,3.5\nd,2.5,3.5\n", "line 1: 'a' has the value 'NaN'"),
        ("left,right,x1,x2\na,b,0.5,1.5\nc,d,2.5,3.5\n", "several columns of text"),
        ("word,count\nthe,70\nof,52\n", "words and counts"),
        (R_CSV.encode("cp1251"), "--model-encoding"),
    ],
)
def test_a_faulty_table_names_the_cause(load, content, cause):
    with pytest.raises(WordvaneError, match=cause):
        load(content)


def test_a_tab_ends_a_word_as_in_wikipedia2vec(load):
    titles = ["ENTITY/Apollo 11", "the", "ENTITY/Washington, D.C.", "ENTITY/1984 (novel)", "ENTITY/2 1"]
    content = "".join(f"{title}\t{' '.join(map(str, row))}\n" for title, row in zip(titles, MATRIX, strict=False))
    assert_whole(load(content, "v.txt"), titles)
    with pytest.raises(WordvaneError, match="line 6: 'Windows 95' has 3 values, not 4"):
        load(content + "Windows 95\t1.5 2.5 3.5\n", "v.txt")


@pytest.mark.parametrize(
    ("matrix", "labels"),
    [("vectors.tsv", "metadata.tsv"), ("vecs.tsv", "meta.tsv"), ("w_tensor.tsv", "w_metadata.tsv")],
)
@pytest.mark.parametrize(("head", "form"), [("", "{w}\r\n"), ("id\tWord\n", "{n}\t{w}\n")])
def test_a_projector_pair(load, tmp_path, matrix, labels, head, form):
    (tmp_path / labels).write_bytes(table(head, form, "", '"').encode())
    assert_whole(load(table("", "{v}\n", "\t"), matrix))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("labels", [WORDS[1:], ["word", *WORDS]])
@pytest.mark.parametrize("limit", [None, 2])
def test_labels_that_do_not_match_the_rows_are_refused(load, tmp_path, labels, limit):
    (tmp_path / "metadata.tsv").write_text("\n".join(labels), "utf-8")
    with pytest.raises(WordvaneError, match=f"has 10 rows, but .* has {len(labels)} labels"):
        load(table("", "{v}\n", "\t"), "vectors.tsv", limit=limit)
