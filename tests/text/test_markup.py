"""Web pages, HTML in the text of tables, and treebanks."""

import time

import pandas as pd
import pytest

from wordvane import WordvaneError
from wordvane.text.markup import without_markup
from wordvane.text.options import Reading
from wordvane.text.records import read_columns, read_records

PAGE = """<!DOCTYPE html>
<html><head><title>A title</title><style>p {font: x}</style><script>if (a<b) no("</p>")</script></head>
<body><!-- no --><p class=no>The caf&eacute;
is <b>o</b>pen<p hidden>no</p><table><tr><td>a<td>b</table><pre>c d
e f</pre><svg><title>no</title></svg></body></html>"""
LINES = [["a", "title"], ["the", "café", "is", "open"], ["a", "b"], ["c", "d"], ["e", "f"]]


@pytest.mark.parametrize("name", ["a.html", "A.HTM", "index", "a.txt"])
def test_a_page_is_one_document(read, write, name):
    assert read(write(name, PAGE)) == read(write(name, "\ufeff" + PAGE.replace("\n", "\r\n"))) == [LINES]


def test_options_for_a_page(read, write):
    assert read(write("a.html", PAGE.encode("utf-16")), encoding="utf-16", unit="file") == [LINES]
    assert read(write("a.html", PAGE), column="title") == [LINES[:1]]
    assert read(write("a.html", PAGE), input_format="text")[0] == [["doctype", "html"]]


def test_a_folder_of_pages_is_read_without_their_assets(read, tmp_path):
    (tmp_path / "a_files").mkdir()
    for name in ("a.html", "b.html", "site.css", "app.js", "logo.png", "a_files/frame.html"):
        (tmp_path / name).write_text(PAGE)
    assert read(tmp_path) == [LINES] * 2


def test_nesting_is_limited(read, write):
    assert read(write("a.html", "<div>" * 1900 + "a b")) == [[["a", "b"]]]
    with pytest.raises(WordvaneError, match="nested more than 2,000"):
        read(write("a.html", "<div>" * 100_000))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("Good.<br /><br/>Slow<BR>end", "Good.\n\nSlow\nend"),
        ('<a href="x?a=1&b=2" rel=nofollow>w</a><i>or</i>d<!-- x --><script>a<b</script>', "word  "),
        ("caf&eacute; &#39;&#x27; &amp;quot; &amp;", "café '' \" &"),
        ("&lt;b&gt;bold&lt;/b&gt;", "bold"),
        ("<code>&lt;b&gt;</code>", "<b>"),
    ],
)
def test_tags_and_entities_are_removed(cell, text):
    assert without_markup(cell) == text


@pytest.mark.parametrize(
    "text", ["a < b > c", "a<b and c>d", "<unk> <s> </s> <time> <url>", "<3 <bob@x.org> List<T>", "AT&T ?a&copy=2 &x;"]
)
def test_what_is_not_html_stays(text):
    assert without_markup(text) == text


@pytest.mark.parametrize("part", ["<", "<a ", '<a b="', "<!--", "<script>", "<script ", "&amp", "<a b=c ", "<p "])
def test_unclosed_tags_take_linear_time(part):
    started = time.process_time()
    without_markup(part * 200_000)
    assert time.process_time() - started < 3


def test_every_kind_of_table_loses_its_markup(read, write):
    frame = pd.DataFrame({"review": ["Good film.<br />Slow &amp; long"], "label": "a &amp; b"})
    csv, clean = write("a.csv", frame.to_csv(index=False)), [[["good", "film"], ["slow", "long"]]]
    for source in (csv, write("a.parquet", frame.to_parquet()), frame, frame.to_dict("records")):
        assert read(source, column="review") == clean
    assert read(frame["review"]) == clean
    assert list(read_records([csv], Reading(column="review"))) == ["Good film.\nSlow & long"]
    assert list(read_columns(csv, ["review", "label"])) == [("Good film.\nSlow & long", "a &amp; b")]
    assert "br" in read(csv, column="review", keep_markup=True)[0][0]
    assert "&amp;" in read(csv, column="review", tokenizer="whitespace")[0][0]


def token(place, form, lemma="_"):
    return f"{place}\t{form}\t{lemma}\tX\t_\t_\t{'0' if place.isdecimal() else '_'}\t_\t_\t_\n"


TREEBANK = "".join(
    [
        "# sent_id = 1\n# text_en = no no\n",
        *(token("1", "Vengo", "venir"), token("2-3", "del"), token("2", "de"), token("3", "el")),
        *(token("3.1", "no"), token("4", "mar"), token("5", "."), "\n"),
        *(token("1", "#"), token("2", "Dos"), token("3", "gatos", "gato")),
    ]
)


@pytest.mark.parametrize("name", ["a.conllu", "a.conll", "a.txt"])
def test_a_treebank_gives_its_sentences(read_lines, write, name):
    sentences = [["vengo", "del", "mar"], ["dos", "gatos"]]
    assert read_lines(write(name, TREEBANK)) == read_lines(write(name, TREEBANK.replace("\n", "\r\n"))) == sentences
    assert read_lines(write(name, TREEBANK), column="lemma") == [["venir", "de", "el", "mar"], ["dos", "gato"]]


def test_a_damaged_treebank_is_refused(read, write):
    with pytest.raises(WordvaneError, match=r"Line 13 of .* is not CoNLL-U"):
        read(write("a.conllu", TREEBANK[:-9]))
