"""Tell a file's format from its first bytes, and read it."""

import codecs
import itertools
import re
import tempfile
from pathlib import Path

from wordvane.formats.batches import MOST_DIMENSIONS, Layout, gather
from wordvane.formats.binary import binary_batches
from wordvane.formats.fasttext import is_fasttext, read_fasttext
from wordvane.formats.parquet import read_parquet
from wordvane.formats.request import Request
from wordvane.formats.source import Source, open_source
from wordvane.formats.spelling import shown
from wordvane.formats.text import is_number, text_batches
from wordvane.methods.file import read_model_file
from wordvane.run import Run
from wordvane.storage import starts_as_tensors
from wordvane.vectors.vectors import Vectors

_REFUSED = {
    rb"\Z": "is empty.",
    rb"\x80[\x02-\x05]|ccopy_reg\n|\(dp\d": (
        "is a pickle, which could run code, so it was not read. If gensim saved it and you trust it, load it "
        'there and export it: model.wv.save_word2vec_format("vectors.bin", binary=True).'
    ),
    rb"\x93NUMPY": "is a NumPy array, which has no words. Use wordvane.Vectors(words, numpy.load(path)).",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Save it again as UTF-8.",
    rb".{257}ustar[\0 ]": "is a tar archive. Unpack it, and load the file inside.",
}
_HEADER = re.compile(rb"\s*+(\d{1,30})[ \t]++(\d{1,30})[ \t]*+(?:\r?\n|\r|\Z)")
_NUMERAL = re.compile(rb"[-+.,;\de]+|[-+]?(?:nan|inf)", re.IGNORECASE)
_LINES_JUDGED = 32


def read_any(path: Path, request: Request, run: Run) -> Vectors:
    with open_source(path, request.member) as source:
        for pattern, cause in _REFUSED.items():
            if re.match(pattern, source.head, re.DOTALL):
                raise source.fault(cause)
        if is_fasttext(source.head):
            return read_fasttext(path, source, request)
        if source.head.startswith(b"PAR1\x15"):
            return read_parquet(source, request, run)
        if starts_as_tensors(source.head):
            return request.part_of(_read_packed_model(source), source.name)
        layout = _layout(source)
        if layout.promised is None or _is_text(source.head[layout.start :]):
            batches = text_batches(source, layout, run, whole=request.limit is None)
        else:
            batches = binary_batches(source, layout)
        return gather(batches, source, layout, request, run)


def _read_packed_model(source: Source) -> Vectors:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "unpacked.safetensors")
        with path.open("wb") as file:
            source.copy_to(file)
        return read_model_file(path, mmap=False)


def _layout(source: Source) -> Layout:
    start = len(codecs.BOM_UTF8) * source.head.startswith(codecs.BOM_UTF8)
    if header := _HEADER.match(source.head, start):
        layout = Layout(header.end(), int(header[2]), int(header[1]))
        if not 1 <= layout.dim <= MOST_DIMENSIONS:
            raise source.fault(f"has a header of {layout.dim:,} dimensions, not 1 to {MOST_DIMENSIONS:,}. Correct it.")
        return layout
    line = next(filter(bytes.strip, source.head[start:].splitlines()), b"")
    fields = line.split()
    values = list(itertools.takewhile(is_number, reversed(fields[1:])))
    if len(values) == 1 and values[0].isdigit():
        raise source.fault(f"starts with {shown(line)}: a list of words and counts or classes, not of vectors.")
    if not values:
        raise source.fault(
            f"is not a file of word vectors: it starts with {shown(line)}. wordvane reads its own models, word2vec's "
            "text and binary, GloVe's text, fastText's .vec and .bin, and Parquet."
        )
    if any(map(is_number, fields[1 : -len(values)])):
        raise source.fault(f"has a fault in its first row: {shown(fields[-len(values) - 1])} is not a number.")
    return Layout(start, len(values), None)


def _is_text(rows: bytes) -> bool:
    """Nothing marks word2vec's two forms, but in the binary one, few lines end in a numeral."""
    lines = itertools.islice(filter(bytes.strip, rows.splitlines()), _LINES_JUDGED)
    votes = [len(fields := line.rsplit(None, 1)) == 2 and bool(_NUMERAL.fullmatch(fields[1])) for line in lines]
    return 2 * sum(votes) >= len(votes)
