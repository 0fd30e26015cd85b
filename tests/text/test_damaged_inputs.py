"""Kernels have no bounds checks, so every reader must meet damage with a message or a sound corpus."""

import bz2
import gzip
import io
import json
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from wordvane import Corpus, WordvaneError

FRAME = pd.DataFrame(
    {
        "user": [1, 2, 1, 2, 1],
        "time": [f"2024-01-0{day}" for day in (5, 4, 3, 2, 1)],
        "text": ['a "b", c', "d é\ne f", "", "g\th; i", "j k"],
        "walk": [[1, 2], [2**40, 3], [], [4], [5, 1]],
    }
)
FLAT = FRAME.drop(columns="walk")
EVENTS = {"group_by": "user", "order_by": "time", "column": "text"}
np.save(WALKS := io.BytesIO(), np.arange(12).reshape(3, 4))
FLAT.to_excel(WORKBOOK := io.BytesIO(), index=False)
with zipfile.ZipFile(ZIP := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr(zipfile.ZipInfo("é/a.txt"), "a b c\nd e f\n", zipfile.ZIP_DEFLATED)
    archive.writestr(zipfile.ZipInfo("b.txt.gz"), gzip.compress(b"a b c\n", mtime=0))
with zipfile.ZipFile(ARRAYS := io.BytesIO(), "w") as archive:
    archive.writestr(zipfile.ZipInfo("a.npy"), WALKS.getvalue())
with tarfile.open(fileobj=(TAR := io.BytesIO()), mode="w") as archive:
    (entry := tarfile.TarInfo("é.txt")).size = 6
    archive.addfile(entry, io.BytesIO(b"a b c\n"))
DUMP = b"<mediawiki><page><ns>0</ns><revision><text>a [[b|c]] {{d}} e</text></revision></page></mediawiki>"
sparse.save_npz(MATRIX := io.BytesIO(), sparse.csr_array(1 - np.eye(4)), compressed=False)
GRAPH = {"graph": True, "walks": 2, "walk_length": 5, "memory": "100MB"}
MARKET = b"%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 1.5\n2 3 1\n3 1 2\n"
SAMPLES = {
    "edges.txt": (b"# x\na b 0.5\nb c 2\nc a 1e3\nd a 1\n", [GRAPH, GRAPH | {"p": 0.5, "directed": True}]),
    "edges.csv": (b"source,target,weight\n1,2,0.5\n2,3,1\n3,1,2\n", [GRAPH]),
    "graph.npz": (MATRIX.getvalue(), [GRAPH]),
    "graph.mtx": (MARKET, [GRAPH]),
    "a.zip": (ZIP.getvalue(), [{}]),
    "a.npz": (ARRAYS.getvalue(), [{}]),
    "a.tar": (TAR.getvalue()[:2560], [{}]),
    "a.xml": (DUMP, [{}]),
    "a.xml.bz2": (bz2.compress(DUMP), [{}]),
    "a.html": (b"<html><title>a b</title><p hidden>c</p><pre>d &amp; e</pre><script>f</script>", [{}]),
    "a.conllu": (b"# x\n" + b"".join(b"%b\t%b" % (n, n) + b"\t_" * 8 + b"\n" for n in b"1-2 1 2 3".split()), [{}]),
    "wiki_00": (b'<doc id="1" url="u" title="A">\nA\n\nb c &amp; d\n</doc>\n', [{}]),
    "a.xlsx": (WORKBOOK.getvalue(), [{}, EVENTS]),
    "b.csv": (FRAME[["user", "walk"]].to_csv(index=False).encode(), [{}, {"items": True}, {"group_by": "user"}]),
    "a.npy": (WALKS.getvalue(), [{}, {"pad": 0}]),
    "a.txt": ("\r\n".join(FRAME["text"]).encode(), [{}, {"unit": "paragraph"}, {"tokenizer": str.split}]),
    "a.txt.gz": (gzip.compress(b"a b c\nd e f\n", mtime=0), [{}]),
    "a.csv": (
        FLAT.to_csv(index=False).encode(),
        [{}, {"column": "text"}, {"header": False}, {"items": True, "header": False}, EVENTS],
    ),
    "a.tsv": (FLAT.to_csv(index=False, sep="\t").encode(), [{}, {"column": ["text", "time"]}, EVENTS]),
    "a.jsonl": (FRAME.to_json(orient="records", lines=True).encode(), [{"column": "text"}, {"column": "walk"}, EVENTS]),
    "a.json": (json.dumps(FLAT.to_dict("records"), indent=0).encode(), [{}, EVENTS]),
    "a.parquet": (FRAME.to_parquet(compression=None), [{}, {"column": "text"}, {"column": "walk"}, EVENTS]),
}


def damage(data, rng):
    if rng.random() < 0.25:
        return data[: rng.integers(len(data))]
    changed = bytearray(data)
    for place in rng.integers(len(data), size=rng.integers(1, 4)):
        changed[place] = rng.choice([rng.integers(256), *rng.choice(list(b'",;\t\n\r []{}\\:0'), 2)])
    return bytes(changed)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")  # NumPy's, on odd headers
@pytest.mark.parametrize("rounds", [150, pytest.param(3000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SAMPLES)
def test_truncations_and_changed_bytes(tmp_path, name, rounds):
    (data, choices), rng, path = SAMPLES[name], np.random.default_rng(rounds), tmp_path / name
    for number in range(rounds // 5 if "graph" in choices[0] else rounds):  # walking takes longer
        path.write_bytes(damage(data, rng))
        with suppress(WordvaneError):
            found = Corpus(path, min_count=1, threads=1, progress=False, **choices[number % len(choices)])
            assert np.bincount(found.ids[found.ids >= 0]).tolist() == found.counts.tolist()
            assert len(set(found.words)) == len(found.counts)


def test_a_matrix_that_promises_more_than_its_file_holds(tmp_path):
    (tmp_path / "graph.mtx").write_bytes(MARKET.replace(b"3 3 3", b"3 3 90000000000"))
    with pytest.raises(WordvaneError, match=r"damaged.*90,000,000,000 entries"):
        Corpus(tmp_path / "graph.mtx", **GRAPH)


def test_a_matrix_that_ends_in_a_space(tmp_path):
    (tmp_path / "graph.mtx").write_bytes(MARKET[:-1] + b" ")
    assert sorted(Corpus(tmp_path / "graph.mtx", progress=False, **GRAPH).words) == [1, 2, 3]
