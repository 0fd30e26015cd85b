"""Sources of every kind to ids. The inputs are made from the corpus or raw samples, or drawn at random."""

import bz2
import csv
import gzip
import io
import itertools
import json
import random
import tarfile
import time
import zipfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from benchmarks.harness import Contender, Setup, call

FIELDS = ["id", "created", "status", "text"]
WORDS_A_ROW = {"": 1_000_000, "-short": 16}  # a paragraph to a row, or the length of a tweet
SHEET_ROWS = 200_000
WALKS = (1_000_000, 40)
NODES = {"": 100_000, "-large": 1_000_000}
EVENTS = 5_000_000
TEXT_BYTES, LINE_BYTES = 10_000_000, 100_000_000
SAMPLES = {  # in the folder "raw", beside the evaluation sets
    "raw": "wiki.jsonl.gz",
    "gzip": "wiki.jsonl.gz",
    "russian": "ru_pushkin_kapitanskaya_dochka.txt",
    "chinese": "zh_wikipedia_sample.txt",
}
DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"  # in the folder "files"
DUMP_COPIES = 40  # of its 6 MB of pages
DOCUMENTS = {
    "html": "pages",
    "markup": "markup.csv",
    "conllu": "treebank.conllu",
    "wikiextractor": "wiki_00",
    "zip": "texts.zip",
    "tar": "texts.tar.gz",
}
SHAPES = ["three-words", "long-line", "no-spaces", "distinct", "tiny-files", "token-lists", "texts"]


def write_table(corpus: str, path: str, words_a_row: int, most_bytes: int) -> None:
    with Path(corpus).open(encoding="utf-8") as source:
        lines = map(str.split, source.readlines(most_bytes))
    texts = (words[at : at + words_a_row] for words in lines for at in range(0, len(words), words_a_row))
    # The comma makes CSV quote the cell.
    rows = ([number, "2024-01-31", "open", " ".join(text) + ","] for number, text in enumerate(texts))
    if path.endswith(".xlsx"):
        from openpyxl import Workbook

        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in itertools.islice(itertools.chain([FIELDS], rows), SHEET_ROWS):
            sheet.append(row)
        book.save(path)
        return
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        if path.endswith(".csv"):
            csv.writer(file).writerow(FIELDS)
            csv.writer(file).writerows(rows)
        elif path.endswith(".json"):
            json.dump([dict(zip(FIELDS, row, strict=True)) for row in rows], file)
        else:
            file.writelines(json.dumps(dict(zip(FIELDS, row, strict=True))) + "\n" for row in rows)


def write_text(shape: str, origin: str, path: str, short: bool) -> None:
    target = Path(path)
    if shape in ("raw", "gzip"):
        with gzip.open(origin) as file:
            data = "\n".join(json.loads(line)["text"] for line in file.readlines(TEXT_BYTES // (1 + short))).encode()
        target.write_bytes(gzip.compress(data, 1) if shape == "gzip" else data)
    elif shape in SAMPLES:
        target.write_bytes(Path(origin).read_bytes())
    elif shape == "distinct":
        items = [f"item{number}" + (" " if number % 20 else "\n") for number in range(1_000_000)]
        random.Random(0).shuffle(items)
        target.write_text("".join(items))
    elif shape in ("long-line", "no-spaces"):
        with Path(origin).open("rb") as source:
            data = b"".join(source.readlines(LINE_BYTES // (5 if short else 1))).replace(b"\n", b" ")
        target.write_bytes(data.replace(b" ", b",") if shape == "no-spaces" else data)
    else:
        with Path(origin).open(encoding="utf-8") as source:
            words = source.read(TEXT_BYTES).split()
        length = {"three-words": 3, "tiny-files": 50}.get(shape, 20)
        lines = [" ".join(words[at : at + length]) + "\n" for at in range(0, len(words), length)]
        if shape != "tiny-files":
            target.write_text("".join(lines), "utf-8")
            return
        target.mkdir(exist_ok=True)
        for number, line in enumerate(lines[:5000]):
            (target / f"{number}.txt").write_text(line, "utf-8")


def text_source(shape: str, path: str) -> Any:
    if shape not in ("texts", "token-lists"):
        return path
    lines = Path(path).read_text("utf-8").splitlines()
    return lines if shape == "texts" else [line.split() for line in lines]


def read_text(shape: str, path: str, threads: int) -> dict[str, float]:
    return {"seconds": timed_read(text_source(shape, path), threads, min_count=1)}


def scan_with_gensim(shape: str, path: str) -> dict[str, float]:
    """Text that needs no more than splitting at spaces gets only that, although wordvane runs its tokenizer."""
    from gensim import utils
    from gensim.models import word2vec
    from icu4py.breakers import WordBreaker

    tokenizers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(SAMPLES, lambda line: list(utils.tokenize(line, lowercase=True))),
        "chinese": lambda line: list(filter(str.isalnum, WordBreaker(line.lower(), ""))),
        "no-spaces": lambda line: line.split(","),
    }
    source, model = text_source(shape, path), word2vec.Word2Vec()
    started = time.perf_counter()
    if shape in tokenizers:
        source = map(tokenizers[shape], utils.open(path, encoding="utf-8"))
    elif shape == "texts":
        source = map(str.split, source)
    elif shape != "token-lists":
        source = word2vec.PathLineSentences(path)
    model.scan_vocab(source)
    return {"seconds": time.perf_counter() - started}


def text_cases(setup: Setup) -> dict[str, list[Contender]]:
    origins = dict.fromkeys(SHAPES, setup.corpus)
    if setup.sets and (raw := setup.sets.with_name("raw")).is_dir():
        origins |= {shape: raw / name for shape, name in SAMPLES.items()}
    found = {}
    for shape, origin in origins.items():
        path = setup.scratch / (f"{shape}.txt" + ".gz" * (shape == "gzip"))
        prepare = call(write_text, shape, origin, path, setup.short)
        found[f"scan-{shape}"] = [
            Contender("wordvane", call(read_text, shape, path, setup.threads), None, prepare),
            Contender("gensim", call(scan_with_gensim, shape, path)),
        ]
    return found


def timed_read(source: Any, threads: int, **options: Any) -> float:
    import wordvane

    for warm_up in (Path(__file__), [[1, 2]]):
        wordvane.Corpus(warm_up, progress=False)
    started = time.perf_counter()
    wordvane.Corpus(source, threads=threads, progress=False, **options)
    return time.perf_counter() - started


def read_table(path: str, threads: int) -> dict[str, float]:
    seconds = timed_read(path, threads)
    return {"seconds": seconds, "MB/s": Path(path).stat().st_size / 1e6 / seconds}


def parse_alone(path: str) -> dict[str, float]:
    """The library that wordvane parses this format with, and no tokenizing."""
    started = time.perf_counter()
    if path.endswith(".xlsx"):
        from python_calamine import CalamineWorkbook

        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    elif path.endswith(".json"):
        import ijson

        with Path(path).open("rb") as data:
            deque(ijson.items(data, "item"), 0)
    else:
        csv.field_size_limit(1 << 28)
        with Path(path).open(encoding="utf-8", newline="") as file:
            deque(csv.reader(file) if path.endswith(".csv") else map(json.loads, file), 0)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "MB/s": Path(path).stat().st_size / 1e6 / seconds}


def write_dump(origin: str, path: str, copies: int) -> None:
    head, mark, rest = bz2.decompress(Path(origin).read_bytes()).partition(b"<page>")
    with bz2.open(path, "wb") as file:
        file.writelines([head, *[mark + rest[: rest.rindex(b"</mediawiki>")]] * copies, b"</mediawiki>\n"])


def scan_with_wikicorpus(path: str, processes: int) -> dict[str, float]:
    """One pass that tokenizes the articles, and builds no dictionary."""
    from gensim.corpora import WikiCorpus

    started = time.perf_counter()
    deque(WikiCorpus(path, processes=processes, dictionary={}).get_texts(), 0)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "MB/s": Path(path).stat().st_size / 1e6 / seconds}


def write_documents(kind: str, corpus: str, path: str, most_bytes: int) -> None:
    with Path(corpus).open(encoding="utf-8") as source:
        lines = [escape(line.strip()) for line in source.readlines(most_bytes)]
    documents, target = [lines[at : at + 50] for at in range(0, len(lines), 50)], Path(path)
    if kind == "html":
        target.mkdir(exist_ok=True)
        for number, document in enumerate(documents):
            body = "</p>\n<p>".join(document).replace(" of ", ' <a href="/of">of</a> ')
            (target / f"{number}.html").write_text(f"<!DOCTYPE html><html><p>{body}</p></html>", "utf-8")
    elif kind == "markup":
        rows = (f"{at},{lines[at]}<br /><br />{lines[at + 1]} &amp;\n" for at in range(0, len(lines) - 1, 2))
        target.write_text("id,text\n" + "".join(rows), "utf-8")
    elif kind == "conllu":
        with target.open("w", encoding="utf-8") as file:
            for line in lines[: len(lines) // 5]:
                file.writelines(f"{at}\t{w}\t{w}\tX\t_\t_\t0\tdep\t_\t_\n" for at, w in enumerate(line.split(), 1))
                file.write("\n")
    elif kind == "wikiextractor":
        texts = map("\n".join, documents)
        target.write_text("".join(f'<doc id="1" url="u" title="T">\nT\n\n{text}\n</doc>\n' for text in texts), "utf-8")
    elif kind == "zip":
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for number, document in enumerate(documents):
                archive.writestr(f"{number}.txt", "\n".join(document))
    else:
        with tarfile.open(target, "w:gz", compresslevel=6) as tar:
            for number, document in enumerate(documents):
                (entry := tarfile.TarInfo(f"{number}.txt")).size = len(data := "\n".join(document).encode())
                tar.addfile(entry, io.BytesIO(data))


def read_documents(path: str, threads: int) -> dict[str, float]:
    return {"seconds": timed_read(path, threads)}


def open_alone(kind: str, path: str) -> dict[str, float]:
    """The library that wordvane reads this format with, or for a format of lines, splitting them."""
    from xml.etree import ElementTree

    import indexed_bzip2
    from lxml import html

    started = time.perf_counter()
    if kind == "html":
        deque((html.parse(page).getroot().text_content() for page in Path(path).iterdir()), 0)
    elif kind == "wikipedia":
        with indexed_bzip2.open(path) as dump:
            deque((element.clear() for _, element in ElementTree.iterparse(dump)), 0)
    elif kind == "zip":
        with zipfile.ZipFile(path) as archive:
            deque(map(archive.read, archive.infolist()), 0)
    elif kind == "tar":
        with tarfile.open(path, "r|gz") as tar:
            deque((tar.extractfile(entry).read() for entry in tar), 0)
    else:
        with Path(path).open(encoding="utf-8") as file:
            deque(csv.reader(file) if kind == "markup" else (line.split("\t") for line in file), 0)
    return {"seconds": time.perf_counter() - started}


def document_cases(setup: Setup) -> dict[str, list[Contender]]:
    found = {}
    for kind, name in DOCUMENTS.items():
        path = setup.scratch / name
        prepare = call(write_documents, kind, setup.corpus, path, TEXT_BYTES * (1 if setup.short else 5))
        found[f"read-{kind}"] = [
            Contender("wordvane", call(read_documents, path, setup.threads), None, prepare),
            Contender("parser alone", call(open_alone, kind, path)),
        ]
    if setup.sets and (origin := setup.sets.with_name("files") / DUMP).is_file():
        path = setup.scratch / "dump.xml.bz2"
        prepare = call(write_dump, origin, path, DUMP_COPIES // (8 if setup.short else 1))
        found["read-wikipedia"] = [
            Contender("wordvane", call(read_table, path, setup.threads), None, prepare),
            Contender("gensim", call(scan_with_wikicorpus, path, setup.threads)),
            Contender("parser alone", call(open_alone, "wikipedia", path)),
        ]
    return found


def read_walks(nodes: int, threads: int) -> dict[str, float]:
    import numpy as np

    walks = np.random.default_rng(0).integers(nodes, size=WALKS)
    seconds = timed_read(walks, threads)
    return {"seconds": seconds, "M items/s": walks.size / 1e6 / seconds}


def read_events(threads: int) -> dict[str, float]:
    import numpy as np
    import pyarrow

    draw = np.random.default_rng(0).integers
    sizes = {"user": EVENTS // 20, "time": 2**40, "item": 100_000}
    table = pyarrow.table({name: draw(size, size=EVENTS) for name, size in sizes.items()})
    seconds = timed_read(table, threads, group_by="user", order_by="time")
    return {"seconds": seconds, "M items/s": EVENTS / 1e6 / seconds}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found = text_cases(setup) | document_cases(setup)
    for kind in ("csv", "jsonl", "json", "xlsx"):
        for suffix, words in WORDS_A_ROW.items():
            path = setup.scratch / f"table.{kind}"
            prepare = call(write_table, setup.corpus, path, words, 40_000_000 if setup.short else -1)
            found[f"read-{kind}{suffix}"] = [
                Contender("wordvane", call(read_table, path, setup.threads), None, prepare),
                Contender("parser alone", call(parse_alone, path)),
            ]
    for suffix, nodes in NODES.items():
        found[f"read-walks{suffix}"] = [Contender("wordvane", call(read_walks, nodes, setup.threads))]
    found["read-events"] = [Contender("wordvane", call(read_events, setup.threads))]
    return found
