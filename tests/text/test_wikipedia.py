"""MediaWiki dumps, their markup, and the output of the usual extractors."""

import bz2
import gzip
import json
import subprocess
import sys
import time
import tracemalloc
from xml.sax.saxutils import escape

import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.text import limits, processes, wikipedia
from wordvane.text.options import Reading
from wordvane.text.records import read_records
from wordvane.text.wikitext import plain_text

HEAD = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">
<siteinfo><namespaces><namespace key="0" /><namespace key="1">Беседа</namespace>
<namespace key="6">Файл</namespace><namespace key="14">Категория</namespace></namespaces></siteinfo>
"""


def page(title, *texts, marks="<ns>0</ns>"):
    revisions = "".join(f"<revision><comment>no no</comment><text>{escape(text)}</text></revision>" for text in texts)
    return f"<page><title>{title}</title>{marks}<id>1</id>{revisions}</page>\n"


PAGES = [
    page("Cat", "An old revision.", "The '''cat''' [[sitting|sat]].<ref>no</ref>\n\nOn mats.[[Категория:No]]"),
    page("Kitty", "#ПРЕНАСОЧВАНЕ [[Cat]]", marks='<ns>0</ns><redirect title="Cat" />'),
    page("Беседа:Cat", "no no", marks="<ns>1</ns>"),
    page("Беседа:Old", "no no", marks=""),
    page("Old", "#REDIRECT [[Cat]]", marks=""),
    page("Dog: a life", "[[Файл:x|no [[no]]]]A dog </page> ran.", marks=""),
]
DUMP = f"{HEAD}{''.join(PAGES)}</mediawiki>\n".encode()
ARTICLES = [[["the", "cat", "sat"], ["on", "mats"]], [["a", "dog", "page", "ran"]]]


def long_dump(pages):
    body = "".join(page(f"T{at}", f"article w{at % 500} " + "{{x}} [[a|b]] c " * 100) for at in range(pages))
    return f"{HEAD}{body}</mediawiki>".encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", DUMP),
        ("windows.xml", b'\xef\xbb\xbf<?xml version="1.0"?>\r\n' + DUMP.replace(b"\n", b"\r\n")),
        ("a.xml.gz", gzip.compress(DUMP)),
        ("a.xml-p1p9.bz2", bz2.compress(DUMP)),
        ("multistream.xml.bz2", b"".join(map(bz2.compress, DUMP.splitlines(keepends=True)))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_dump_gives_a_document_for_each_article(read, write, name, content):
    assert read(write(name, content)) == ARTICLES


def test_titles_and_joined_dumps(read, write):
    assert list(read_records([write("a.xml", DUMP)], Reading(column="title"))) == ["Cat", "Dog: a life"]
    assert read(write("a.xml", DUMP * 2)) == ARTICLES * 2


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("a{{x|{{y|{z}}}|\nw}} b", "a b"),
        ('a<ref name="x/y" /> b<REF>{{</REF> c<!-- }} --> d<ref group=n>e</ref >', "a b c d"),
        (
            "[[cat]]s [[a (b)|c]] [[Star Wars: A Hope]] [[wikt:word]] [[:Category:X|y]]",
            "cats c Star Wars: A Hope word y",
        ),
        ("a [[Bild:x.JPG|mini|[[b|c]] [1] [http://x d]]] [[category:E|f]] [[de:G]] h", "a h"),
        ("a\n{| class=x\n|b\n{|\n|c\n|}\nd\n|}\ne\n{|\n|-\n! f\n{{end}}\ng", "a e g"),
        ("== A ==\n* b\n#: c\n----\n__NOTOC__ __init__", "A b c __init__"),
        ("[https://x.org/a b c] [//x.org] http://x.org/d e", "b c e"),
        ("H<sub>2</sub>O<br/>a&nbsp;b &lt;c&gt; x < y <math>\\frac{{a}}</math>", "H2O a b <c> x < y"),
        ("<nowiki>{{a}} [[b]]</nowiki> {{ c", "{{a}} [[b]] {{ c"),
        ("-{zh-cn:计算机;zh-tw:電腦}- -{H|zh-cn:a}- -{b}-", "计算机 b"),
    ],
)
def test_markup(markup, text):
    assert plain_text(markup).split() == text.split()


@pytest.mark.parametrize(
    "part",
    ["{{", "}}", "[[", "[[a|", "[[a:[b]", "[", "<ref>", "<ref ", "<!--", "\n{|", "\n", " ", "-{", "__a", "=", "[//"],
)
def test_unclosed_markup_takes_linear_time(part):
    started = time.process_time()
    plain_text(part * 200_000 + "]]}}x")
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", DUMP[:-20], "cut short"),
        ("a.xml", DUMP.removesuffix(b"</mediawiki>\n"), "cut short"),
        ("a.xml", DUMP.replace(b"On mats", b"&x;"), "not valid"),
        ("a.bz2", bz2.compress(DUMP)[:-9], "cut short"),
        ("a.bz2", bz2.compress(long_dump(2000), 1)[:-99], "cut short"),
    ],
    ids=range(5),
)
def test_a_damaged_dump_is_refused(read, write, name, content, cause):
    with pytest.raises(WordvaneError, match=cause):
        read(write(name, content))


def test_an_endless_page_is_refused(read, write, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ARTICLE_BYTES", 1 << 20)
    with pytest.raises(WordvaneError, match="larger than 1 MB"):
        read(write("a.xml", HEAD + page("A", "a b " * 1_000_000)))


def test_processes_give_the_same_corpus_and_the_same_errors(write, monkeypatch):
    monkeypatch.setattr(processes, "CALLS_IN_THIS_PROCESS", 1)
    monkeypatch.setattr(wikipedia, "BATCH_BYTES", 20_000)
    dump = long_dump(300)
    path = write("a.bz2", bz2.compress(dump))
    assert len({wordvane.Corpus(path, threads=n, min_count=1, progress=False).fingerprint for n in (1, 2)}) == 1
    with pytest.raises(WordvaneError, match="not valid"):
        wordvane.Corpus(write("a.bz2", bz2.compress(dump.replace(b"w200", b"<"))), threads=2, progress=False)


def test_a_script_needs_no_main_guard(write):
    path = write("a.bz2", bz2.compress(long_dump(8000)))
    script = write("a.py", f"import wordvane\nprint('once')\nprint(wordvane.Corpus({str(path)!r}, threads=2).lines)")
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["once", "8000"]


def test_memory_does_not_grow_with_the_dump():
    def peak(batches):
        blocks = [HEAD.encode(), *[page("A", "a b " * 25_000).encode()] * batches, b"</mediawiki>"]
        tracemalloc.start()
        assert sum(map(len, wikipedia.dump_articles(blocks, "", 2))) == batches
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(300) < 1.5 * peak(30)


def test_the_extractors_output(read, tmp_path):
    texts = {"Cat & co": "The cat sat.\nOn mats.", "Dog": 'A &lt;a href="x"&gt;dog&lt;/a&gt; &amp; page ran.'}
    docs = [f'<doc id="1" url="u" title="{title}">\n{title}\n\n{text}\n\n</doc>\n' for title, text in texts.items()]
    records = [{"id": "1", "revid": "2", "url": "u", "title": f"The {k}", "text": v} for k, v in texts.items()]
    for folder, contents in {"doc": docs, "json": [json.dumps(record) + "\n" for record in records]}.items():
        (tmp_path / folder / "AA").mkdir(parents=True)
        (tmp_path / folder / "AA/wiki_00").write_text(contents[0])
        (tmp_path / folder / "AA/wiki_01.bz2").write_bytes(bz2.compress(contents[1].encode()))
        assert read(tmp_path / folder) == ARTICLES
    for line_end in ("\r", "\r\n"):
        (tmp_path / "saved").write_text("".join(docs), "utf-8-sig", newline=line_end)
        assert read(tmp_path / "saved") == ARTICLES
    (tmp_path / "cut").write_text(docs[0] + docs[1][:-9])
    with pytest.raises(WordvaneError, match="cut short"):
        read(tmp_path / "cut")


def test_segment_wiki(read, write):
    record = {
        "title": "A cat",
        "section_titles": ["Introduction", "On mats"],
        "section_texts": ["The '''cat'''s", "* a b"],
    }
    assert read(write("a.json.gz", gzip.compress(json.dumps(record).encode()))) == [
        [["the", "cats"], ["on", "mats"], ["a", "b"]]
    ]


def test_english_wikipedia(data):
    corpus = wordvane.Corpus(next((data / "files").glob("enwiki*")), progress=False)
    assert corpus.words[:3] == ["the", "of", "and"]
    assert not {"gt", "lt", "quot", "ref", "cite", "url", "http", "nbsp", "thumb", "px"} & set(corpus.words[:3000])
