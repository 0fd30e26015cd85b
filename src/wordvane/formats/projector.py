"""The files of TensorBoard's embedding projector: a matrix in vectors.tsv, and its labels in metadata.tsv."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.formats import text
from wordvane.formats.reading import Source, collect
from wordvane.formats.table import WORD_HEADING
from wordvane.formats.writing import atomic_folder, synced_write, write_blocks, write_text
from wordvane.run import Run
from wordvane.text.tokenizer import visible
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.word_list import read_lines

FILES = _TENSOR, _METADATA, _CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"
PLACES = (_TENSOR, "*/*/tensors.tsv")  # the second is PyTorch's add_embedding

_MATRIX_NAME = re.compile(r"vectors?|vecs?|tensors?|embeddings?", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")
_OUR_CONFIG = f'embeddings {{ tensor_name: "wordvane" tensor_path: "{_TENSOR}" metadata_path: "{_METADATA}" }}\n'


def _metadata_path(source: Source) -> Path | None:
    """The labels that go with a matrix: meta.tsv for vecs.tsv, words_metadata.tsv for words_tensor.tsv, and so on."""
    name = source.path.name
    names = [_MATRIX_NAME.sub(other, name) for other in ("metadata", "meta", "labels")]
    paths = (source.path.with_name(other) for other in names if other != name)
    return next(filter(Path.is_file, paths), None)


def _is_our_export(source: Source) -> bool:
    config = source.path.with_name(_CONFIG)
    return source.path.name == _TENSOR and config.is_file() and read_lines(config)[0] == _OUR_CONFIG.strip()


def _first_rows(source: Source) -> list[list[bytes]]:
    lines = source.head[source.text_start :].splitlines()[: text.SAMPLE_LINES]
    return [line.split() for line in lines if line.strip()]


def recognise(source: Source) -> bool:
    if source.options.first_column or not _metadata_path(source):
        return False
    return _is_our_export(source) or text.lacks_words(_first_rows(source))


def _unescaped(label: str) -> str:
    return "" if label == '""' else _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), label)


def _label(word: str) -> str:
    """The file has no quoting, and the projector skips a blank line, which would shift every later label."""
    if not word.strip(" "):
        return "\\x20" * len(word) or '""'
    if word == '""':
        return "\\x22" * 2
    label = visible(word)
    return label if _unescaped(label) == word else visible(word.replace("\\", "\\\\"))


def _read_metadata(path: Path, encoding: str) -> tuple[list[str], list[str]]:
    """The labels and, if there is a column of them, the counts. Only a file of several columns has a header."""
    lines = [line for line in read_lines(path, encoding) if line.strip(" \t")]
    if not lines or "\t" not in lines[0].rstrip("\t"):
        return [line.rstrip("\t") for line in lines], []
    header, *rows = (line.split("\t") for line in lines)
    if any(len(row) != len(header) for row in rows):
        raise WordvaneError(f"Not every line of {path} has the {len(header)} columns of its header. Correct it.")
    column = next((place for place, name in enumerate(header) if WORD_HEADING.fullmatch(name)), 0)
    counts = [row[header.index("count")] for row in rows] if "count" in header else []
    return [row[column] for row in rows], counts


def read(source: Source) -> Vectors:
    path, dim = _metadata_path(source), len(next(iter(_first_rows(source)), [b""]))
    assert path
    labels, counts = _read_metadata(path, source.options.encoding)
    if _is_our_export(source):
        labels = list(map(_unescaped, labels))

    count = 0
    blocks = (
        (list(filter(bytes.strip, block.split(b"\n"))), compiled)
        for block, compiled in text.text_blocks(source, source.text_start, dim)
    )

    def batches() -> Iterator[tuple[list[str], Floats]]:
        nonlocal count
        for rows, compiled in blocks:
            words = labels[count : count + len(rows)]
            parsed = text.parse_values(
                [word.encode(errors="replace") for word in words], rows[: len(words)], dim, compiled
            )
            if parsed.fault:
                raise text.line_error(source, count + parsed.lines + 1, parsed.fault)
            count += len(rows)
            yield words, parsed.values

    vectors = collect(source, batches(), len(labels))
    # Even for a part of the file: with a label too many or too few, words would have their neighbours' vectors.
    if (count := count + sum(len(rows) for rows, _ in blocks)) != len(labels):
        raise source.fault(
            f"has {count:,} rows, but {path} has {len(labels):,} labels. Give each row one label that is not blank, "
            "with a header line only if there are several columns."
        )
    if counts and all(count.isdecimal() and len(count) < 19 for count in counts):
        by_label = dict(zip(reversed(labels), reversed(counts), strict=True))
        vectors.counts = [int(by_label[str(word)]) for word in vectors.words]
    return vectors


def write(vectors: Vectors, path: Path, run: Run) -> None:
    lines = [_label(str(word)) for word in vectors.words]
    if vectors.counts is not None:  # one column must have no header, and more must have one
        lines = ["word\tcount", *map("{}\t{}".format, lines, vectors.counts.tolist())]
    with atomic_folder(path, FILES) as folder:
        with synced_write(folder / _TENSOR) as temporary, temporary.open("wb") as file:
            write_blocks(file, [""] * len(vectors), vectors.matrix, text.text_encoder(vectors.matrix, "\t"), run)
        write_text(folder / _METADATA, "\n".join(lines) + "\n")
        write_text(folder / _CONFIG, _OUR_CONFIG)
