"""Zip and tar archives read as the folders that they were made from."""

import gzip
import io
import shutil
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.text import limits
from wordvane.text.options import Reading
from wordvane.text.records import read_records


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


PACKERS = {"a.zip": zipped, "a.tar": tarred, "a.tgz": lambda files: gzip.compress(tarred(files))}
each_kind = pytest.mark.parametrize(("name", "pack"), PACKERS.items())


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_of_every_input_reads_as_its_folder(read, tmp_path, kind):
    (folder := tmp_path / "corpus/sub").mkdir(parents=True)
    frame = pd.DataFrame({"id": [1], "text": ["a table row"]})
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_excel(folder / "b.xlsx", index=False)
    frame.to_parquet(folder / "c.parquet")
    frame.to_json(folder / "d.jsonl.bz2", orient="records", lines=True)
    (folder / "e.html").write_text("<p>a web page")
    (folder / "e.css").write_text("p { color: red }")
    (folder / "f.txt.gz").write_bytes(gzip.compress(b"plain text"))
    (folder / "g.zip").write_bytes(zipped({"h.tar": tarred({"i.txt": b"deep inside"})}))
    (folder / "._a.csv").write_bytes(b"\0")
    expected = read(folder)
    assert len(expected) == 7
    (folder / "README.md").write_text("not the corpus")
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "corpus")
    assert read(archive) == read(shutil.copy(archive, tmp_path / "download")) == expected


@each_kind
def test_members_are_chosen_by_globs(read_lines, write, name, pack):
    path = write(name, pack({"x/test/a.txt": b"c d", "x/train/a.txt": b"a b", "x/b.png": b"\0"}))
    assert read_lines(path, members="train/*") == [["a", "b"]]
    assert list(read_records([path], Reading(members="*.txt"))) == ["c d", "a b"]
    with pytest.raises(WordvaneError, match=r"b\.png.*--members"):
        read_lines(path)
    with pytest.raises(WordvaneError, match=r"no file that matches.*x/train/a\.txt"):
        read_lines(path, members="*.csv")


@each_kind
def test_arrays_and_events(read_lines, write, name, pack):
    np.save(walks := io.BytesIO(), np.array([[1, 2], [3, 4]]))
    assert read_lines(write(name, pack({"a.npy": walks.getvalue()}))) == [[1, 2], [3, 4]]
    logs = {"a.csv": b"user,item\nu,1\n", "b.csv": b"user,item\nu,2\n"}
    assert read_lines(write(name, pack(logs)), group_by="user") == [[1, 2]]


@each_kind
def test_names_are_never_used_on_the_disk(read_lines, tmp_path, monkeypatch, name, pack):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    (inner / name).write_bytes(pack({"../out.txt": b"a b", str(tmp_path / "abs.txt"): b"a b"}))
    assert read_lines(name) == [["a", "b"]] * 2
    assert sorted(tmp_path.rglob("*")) == [inner, inner / name]


def test_a_link_is_not_followed(read_lines, write):
    with tarfile.open(path := write("a.tar", tarred({"a.txt": b"a b"})), "a") as archive:
        link = tarfile.TarInfo("b.txt")
        link.type, link.linkname = tarfile.SYMTYPE, str(write("b.txt", "c d"))
        archive.addfile(link)
    assert read_lines(path) == [["a", "b"]]


@each_kind
def test_an_error_names_the_member(read, write, name, pack):
    with pytest.raises(WordvaneError, match=rf"{name}/x/b\.txt is not utf-8"):
        read(write(name, pack({"x/b.txt": b"caf\xe9 noir"})))


TWO = {"a.txt": b"a b", "b.txt": b"c d"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", zipped(TWO)[:-9]),
        ("a.tar", tarred(TWO)[:1024]),
        ("a.tar", tarred(TWO).replace(b"b.txt", b"c.txt")),
        ("a.tar", tarred(TWO) * 2),
        ("a.tgz", gzip.compress(tarred(TWO))[:-4]),
    ],
    ids=range(5),
)
def test_a_damaged_archive_is_never_read_in_part(read, write, name, content):
    with pytest.raises(WordvaneError, match="damaged or cut short"):
        read(write(name, content))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_the_methods_of_zip_and_the_names_of_windows(read_lines, write, method):
    path = write("a.zip", zipped({"x\\a.txt": b"a b", "x\\Thumbs.db": b"\0"}, method))
    assert read_lines(path) == read_lines(path, members="x/a.txt") == [["a", "b"]]


def test_bzip2_in_a_zip_is_unpacked_a_little_at_a_time(write):
    path = write("a.zip", zipped({"a.txt": b"a b\n" + b"\n" * 50_000_000}, zipfile.ZIP_BZIP2))
    tracemalloc.start()
    assert next(read_records([path], Reading())) == "a b"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000_000


def test_a_huge_header_is_refused_unread(read, write):
    header = tarfile.TarInfo("x")
    header.type, header.size = tarfile.XHDTYPE, 1 << 32
    with pytest.raises(WordvaneError, match="header of 4,294,967,296 bytes"):
        read(write("a.tar", header.tobuf(tarfile.GNU_FORMAT)))


def test_nesting_and_unpacked_size_are_limited(write, monkeypatch):
    content = zipped({"a.txt": b"a b"})
    for _ in range(3):
        content = zipped({"a.zip": content})
    with pytest.raises(WordvaneError, match="nested more than 3"):
        wordvane.Corpus(write("a.zip", content))
    monkeypatch.setattr(limits, "ARCHIVE_BYTES_UNCHECKED", 1 << 20)
    text = b"a b\n" * 1_000_000
    for bomb in ({"a.txt": text}, {"a.txt.gz": gzip.compress(text)}, {"a.tar": tarred({".skipped": text})}):
        with pytest.raises(WordvaneError, match="200 times its size"):
            wordvane.Corpus(write("a.zip", zipped(bomb)))
