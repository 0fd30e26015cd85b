"""Small files that stand for far too much are refused early."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.formats import reading
from wordvane.vectors import word_list

MEGABYTE = 1 << 20


def bomb(path, start, filling, megabytes=4000):
    """gzip files can be joined, so this takes no time to make."""
    path.write_bytes(gzip.compress(start) + gzip.compress(filling * (MEGABYTE // len(filling))) * megabytes)
    return path


@pytest.mark.parametrize(
    ("start", "filling", "cause"),
    [
        (b"", b"1", "not a file of word vectors"),
        (b"", b"\n", "not a file of word vectors"),
        (b"2 2\na 1.0 2.0\nb ", b"1 ", "line far too long"),
        (b"2 2\na 1.0 2.0\n", b" ", "blank space|line far too long"),
        (b"2 2\n", b"a", "no whole word"),
        (b"word,V1,V2\na,1.5,2.5\nb,3.5,4.5\n", b"c,1.5,2.5\n", "over 1,000 rows that repeat"),
        (b"word,V1,V2\na,1.5,2.5\nb,3.5,4.5\n", b"1,", "line far too long"),
        (b'word,V1,V2\na,1.5,2.5\nb,3.5,4.5\n"', b"c\n", "line 4"),
        (b"9999999999 1\n", b"a \0\0\0\0", "over 1,000 rows that repeat"),
        (b"\xff\xff\xff\xff\0\0\0\0{", b" ", "over 200 times its size"),
        (b"PAR1\x15", b"\0", "over 200 times its size"),
        (b"PK\3\4", b"\0", "over 200 times its size"),
    ],
)
def test_a_header_or_a_line_of_gigabytes(tmp_path, monkeypatch, start, filling, cause):
    monkeypatch.setattr(reading, "MOST_REPEATS", 1000)
    monkeypatch.setattr(reading, "FREELY_UNPACKED", 0)
    with pytest.raises(WordvaneError, match=cause):
        wordvane.load(bomb(tmp_path / "v.gz", start, filling, 50 if "times" in cause else 4000))


def test_a_member_of_a_zip_and_parquets_own_packing_have_the_same_limit(tmp_path, monkeypatch):
    import pyarrow as pa
    from pyarrow import parquet

    with zipfile.ZipFile(tmp_path / "v.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("v", b"PAR1\x15" + bytes(5 * MEGABYTE))
    parquet.write_table(pa.table({"word": ["a"], "vector": [np.ones(MEGABYTE, np.float32)]}), tmp_path / "v.parquet")
    monkeypatch.setattr(reading, "FREELY_UNPACKED", 2 * MEGABYTE)
    for name in ("v.zip", "v.parquet"):
        with pytest.raises(WordvaneError, match="over 200 times its size"):
            wordvane.load(tmp_path / name)


def test_a_list_of_words_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(word_list, "MOST_CHARACTERS", MEGABYTE)
    with pytest.raises(WordvaneError, match="too many for a list of words"):
        wordvane.retrofit(wordvane.Vectors(["a"], [[1]]), bomb(tmp_path / "list.gz", b"", b"a b\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_vectors_that_do_not_fit_are_refused_and_a_part_still_loads(tmp_path):
    with (tmp_path / "v.bin").open("wb") as file:
        file.write(b"1000000 1000\n" + b"".join(b"w%d " % row + bytes(4000) for row in range(600)))
        file.truncate(4 * 10**9)
    code = (
        "import resource, sys, wordvane; load = wordvane.load; resource.setrlimit(resource.RLIMIT_AS, (3 << 30,) * 2)"
    )
    code += "; print(len(load(sys.argv[1], limit=500, threads=1))); load(sys.argv[1], threads=1)"
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "v.bin"], capture_output=True, text=True, check=False)
    (tmp_path / "v.bin").unlink()
    assert done.stdout == "500\n"
    assert "WordvaneError: There is not enough memory" in done.stderr
