"""The vectors of a spaCy pipeline: a NumPy matrix, a table from string ids to its rows, and the strings."""

import json

import numpy as np

from wordvane.errors import file_errors, import_extra
from wordvane.formats.reading import Source, collect
from wordvane.vectors.vectors import Vectors

# The matrix in a saved vocabulary, a saved pipeline and an installed package.
PLACES = ("vectors", "vocab/vectors", "*/vocab/vectors")

_WORDS_A_BATCH = 4096


def recognise(source: Source) -> bool:
    return source.head.startswith(b"\x93NUMPY")


def _words_and_rows(source: Source) -> list[tuple[str, int]]:
    """A word for each row in their order, and then the words that pruning made share a row."""
    # A string's id is its hash, except for spaCy's own symbols, so only spaCy knows them all.
    store, msgpack = import_extra("spacy.strings", "spacy").StringStore, import_extra("msgpack", "spacy")
    folder = source.path.parent
    with file_errors("read", f"the spaCy vocabulary in {folder}"):
        key_rows = msgpack.unpackb((folder / "key2row").read_bytes(), strict_map_key=False)
        strings = store(json.loads((folder / "strings.json").read_bytes())) if key_rows else None
    owners = {row: key for key, row in reversed(key_rows.items())}
    keys = [owners[row] for row in sorted(owners)] + [key for key, row in key_rows.items() if owners[row] != key]
    return [(strings[key], key_rows[key]) for key in keys] if strings is not None else []


def read(source: Source) -> Vectors:
    if source.size is None or not source.path.with_name("key2row").is_file():
        raise source.fault("is a NumPy array, which has no words. Use wordvane.Vectors(words, numpy.load(path)).")
    try:
        entries = _words_and_rows(source)
        if not entries:
            raise source.fault(
                "has no words. A small spaCy pipeline has no vectors, and one with floret vectors has only hashed "
                "n-grams. Load a pipeline whose name ends in md or lg, or floret's own .bin."
            )
        matrix = np.load(source.path, mmap_mode="r", allow_pickle=False)
        words, rows = [word for word, _ in entries], np.array([row for _, row in entries], np.int64)
        if matrix.ndim != 2 or matrix.dtype.kind != "f" or not 0 <= rows.min() <= rows.max() < len(matrix):
            raise ValueError(f"key2row does not fit a matrix of the shape {matrix.shape}")
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise source.fault(f"is in a spaCy vocabulary that is damaged ({error!s:.200}). Save it again.") from error
    parts = (slice(start, start + _WORDS_A_BATCH) for start in range(0, len(words), _WORDS_A_BATCH))
    batches = ((words[part], np.asarray(matrix[rows[part]], np.float32)) for part in parts)
    return collect(source, batches, len(words), len(words))
