"""Plain text: where it comes from, and how it is cut into records."""

import bz2
import gzip
import io
import lzma
import os
import sys
import threading
from pathlib import Path

import pytest
from xopen import xopen

from wordvane import WordvaneError
from wordvane.text import files
from wordvane.text.options import Reading
from wordvane.text.records import read_records

TEXT = "The café sat\nover there\n"
DOCUMENTS = [[["the", "café", "sat"]], [["over", "there"]]]


def zstd(data):
    out = io.BytesIO()
    with xopen(out, "wb", format="zst", threads=0) as file:
        file.write(data)
    return out.getvalue()


PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd}


@pytest.mark.parametrize("text", [TEXT.replace("\n", end) for end in ("\n", "\r\n", "\r", "\n \n")] + [TEXT.strip()])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_line_ends_and_byte_order_marks(read, write, text, bom):
    path = write("a.txt", bom + text)
    assert read(path) == read(str(path)) == read([path]) == DOCUMENTS
    assert read(path, tokenizer="whitespace")[0] == [["The", "café", "sat"]]


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_by_name_or_by_content(read, write, suffix):
    packed = PACKERS[suffix](TEXT.encode())
    assert read(write("a.txt" + suffix, packed)) == read(write("unnamed", packed)) == DOCUMENTS
    assert read(write("joined" + suffix, packed + packed)) == DOCUMENTS + DOCUMENTS


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_damaged_archive_is_named(read, write, suffix):
    packed = PACKERS[suffix](b"".join(b"line %d\n" % number for number in range(500)))
    for content in (packed[:-9], packed[:20] + bytes(40) + packed[60:], TEXT.encode()):
        with pytest.raises(WordvaneError, match=r"broken\."):
            read(write("broken" + suffix, content))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TEXT.encode(), {}),
        (gzip.compress(TEXT.encode(), mtime=0), {}),
        ("id,text\n1,The café sat\n2,over there".encode(), {"column": "text"}),
        (b'{"text": "The caf\\u00e9 sat"}\n{"text": "over there"}', {}),
    ],
)
def test_standard_input(read, monkeypatch, content, options):
    source, sink = os.pipe()
    os.write(sink, content)
    os.close(sink)
    with os.fdopen(source) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert read("-", **options) == DOCUMENTS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read_once_and_refused_in_a_folder(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[TEXT.encode()], daemon=True).start()
    assert read(pipe) == DOCUMENTS
    with pytest.raises(WordvaneError, match="pipe or a device"):
        read(tmp_path)


@pytest.fixture
def folder(tmp_path):
    texts = {"b.txt": "b one\nb two", "a.txt": "a one", "sub/c.md": "c one", "sub/empty": ""}
    hidden = dict.fromkeys([".DS_Store", ".git/config", "Thumbs.db", "~$a.txt", "__MACOSX/a"], "\0")
    for name, text in (texts | hidden).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_folders_and_globs_are_read_in_order_without_hidden_files(read, folder):
    def first_words(source):
        return "".join(document[0][0] for document in read(source))

    (folder / "sub" / "loop").symlink_to(folder)
    assert first_words(folder) == "abbc"
    assert first_words(f"{folder}/[ab].txt") == "abb"
    assert first_words([folder / "b.txt", folder / "a.txt"]) == "bba"
    assert read(folder, unit="file") == [[["a", "one"]], [["b", "one", "b", "two"]], [["c", "one"]]]


@pytest.mark.parametrize(
    ("name", "content"), [("photo.png", b"\x89PNG\r\n"), ("data.bin", b"ab\0\0"), ("paper.pdf", b"%PDF-1.4 text")]
)
def test_a_file_that_is_not_text_is_named(read, folder, name, content):
    (folder / name).write_bytes(content)
    with pytest.raises(WordvaneError, match=f"{name}.*[Ll]eave it out"):
        read(folder)


def test_text_and_tables_in_one_folder_keep_their_own_records(read, tmp_path):
    for name, text in {"a.txt": "a b\nc", "b.csv": 'id,text\n1,"d e\nf"', "c.txt": "g\nh"}.items():
        (tmp_path / name).write_text(text)
    assert read(tmp_path) == [[["a", "b"]], [["c"]], [["d", "e"], ["f"]], [["g"]], [["h"]]]


def test_paths_that_name_nothing(read, tmp_path, write):
    for source, message in [
        ("the cat sat", r"\[text\]"),
        ("a b " * 5000, r"\[text\]"),
        ("a\0b", "No file"),
        (f"{tmp_path}/*.txt", "No file"),
        (tmp_path, "no files in"),
        ([str(write("a.txt", TEXT))], "name of a file"),
        ([Path(__file__), 3], "cannot also hold 3"),
    ]:
        with pytest.raises(WordvaneError, match=message):
            read(source)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-32", "UTF8"])
def test_encodings(read, write, encoding, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 5)
    assert read(write("a.txt", TEXT.encode(encoding)), encoding=encoding) == DOCUMENTS


def test_bytes_that_do_not_decode_are_placed(read, write):
    with pytest.raises(WordvaneError, match=r"a\.txt .* at byte 400,004, after '.*caf'.*--encoding"):
        read(write("a.txt", b"a b\n" * 100_000 + b"caf\xe9 au lait"))
    with pytest.raises(WordvaneError, match="at byte 5"):
        read(write("a.txt", b"a b \xc3"))
    with pytest.raises(WordvaneError, match="utf-16"):
        read(write("a.txt", "a b".encode("utf-16-le")))
    with pytest.raises(WordvaneError, match="must name a text encoding"):
        read(write("a.txt", TEXT), encoding="hex")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_byte_order_mark_names_the_encoding(read, write, encoding):
    with pytest.raises(WordvaneError, match=f"--encoding {encoding} "):
        read(write("a.txt", TEXT.encode(encoding)))
    with pytest.raises(WordvaneError, match="mark of UTF-8"):
        read(write("a.txt", TEXT.encode("utf-8-sig")), encoding="cp1252")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("odd", ["a.txt", "c.txt"])
def test_one_odd_file_among_utf8_ones_is_named_as_such(read, tmp_path, odd, encoding):
    (tmp_path / odd).write_text(TEXT, encoding)
    (tmp_path / "b.txt").write_text(TEXT, "utf-8")
    for attempt in (lambda: read(tmp_path), lambda: list(read_records(sorted(tmp_path.iterdir()), Reading()))):
        with pytest.raises(WordvaneError, match=rf"{odd} .* odd one out.*b\.txt.*would garble"):
            attempt()
    (tmp_path / "b.txt").write_text(TEXT, encoding)
    with pytest.raises(WordvaneError, match=r"(Pass|with) --encoding"):
        read(tmp_path)


def test_one_bad_byte_in_utf8_is_not_blamed_on_the_encoding(read, write):
    with pytest.raises(WordvaneError, match="probably damaged"):
        read(write("a.txt", TEXT.encode() + b"\xe9 "))


BOOK = "\nIt was a\ndark night.\n \t\n\n  The rain\nfell\n\u00a0\nhard"
RECORDS = {
    "line": ["", "It was a", "dark night.", " \t", "", "  The rain", "fell", "\u00a0", "hard"],
    "paragraph": ["It was a dark night.", "The rain fell", "hard"],
}


@pytest.mark.parametrize("block", [3, 4, 7, 1000])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
def test_units(read, write, monkeypatch, unit, end, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    path = write("book.txt", BOOK.replace("\n", end))
    records = list(read_records([path, path], Reading(unit=unit)))
    if unit == "file":
        assert [record.split() for record in records] == [BOOK.split()] * 2
    else:
        assert records == RECORDS[unit] * 2
    expected = [[record.split()] for record in records if record.split()]
    assert read([path, path], unit=unit, tokenizer=str.split) == expected
    assert read([path, path], unit=unit) == read(records)


def test_an_empty_file_is_a_record_only_as_a_whole(write):
    assert [list(read_records([write("a.txt", "")], Reading(unit=unit))) for unit in ("line", "file")] == [[], [""]]
