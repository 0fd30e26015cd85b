"""The part of the model file that all vectors have."""

import re
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.options import checked, hints
from wordvane.storage import PathLike, write_tensors
from wordvane.text.phrases import Phrases
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors.search import row_norms
from wordvane.vectors.subwords import MOST_FLORET_HASHES, Subwords
from wordvane.vectors.vocabulary import Keys, Vocabulary

FORMAT_VERSION = 3

_SUBWORD_SIZES = ("shortest", "longest", "buckets")
# Other programs would take a file with one of these suffixes for something that it is not.
_OTHER_FORMATS = re.compile(
    r"\.(txt|vec|bin|parquet|gz|bz2|xz|zst|zip|csv|tsv|jsonl?|np[yz]|pkl|pickle|joblib|pth?|h5|kv|ftz)", re.IGNORECASE
)


def check_model_name(path: PathLike) -> None:
    """Refuse to write a wordvane file under a name that stands for another format."""
    file = checked("path", path, Path)
    if _OTHER_FORMATS.fullmatch(file.suffix):
        raise WordvaneError(
            f"{file} would be a wordvane model, not the {file.suffix} file that its name promises. End the name in "
            ".safetensors. For other formats, use wordvane.export(vectors, path) or `wordvane convert`."
        )


@dataclass
class Contents:
    """What a model file holds."""

    tensors: dict[str, Array] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)

    def tensor(self, name: str, dtype: type, *shape: int | None) -> Array:
        """A tensor, checked before anything indexes it. None in the shape allows any size."""
        found = self.tensors[name]
        sizes_fit = all(size in (None, actual) for size, actual in zip(shape, found.shape, strict=True))
        if found.dtype != dtype or not sizes_fit:
            raise ValueError(f"{name} has the wrong type or shape")
        return found

    def group(self, prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): tensor for name, tensor in self.tensors.items() if name.startswith(prefix)}

    def write(self, path: PathLike) -> None:
        """Write the file, whatever its name is."""
        write_tensors(path, self.tensors, self.metadata)


def pack_vectors(vocabulary: Vocabulary, matrix: Floats, norms: Floats, subwords: Subwords | None) -> Contents:
    tensors = {"vectors": matrix, "norms": norms, **vocabulary.keys.pack()}
    if vocabulary.counts is not None:
        tensors["counts"] = vocabulary.counts
    metadata: dict[str, Any] = {"format_version": FORMAT_VERSION, "tokenizer": asdict(vocabulary.tokenizer)}
    if subwords:
        metadata["subwords"] = {name: getattr(subwords, name) for name in (*_SUBWORD_SIZES, "encoding")}
        if subwords.floret_hashes:
            metadata["subwords"]["floret_hashes"] = subwords.floret_hashes
        tensors["ngram_vectors"] = subwords.matrix
        if subwords.used is not None:
            tensors["ngram_buckets"] = subwords.used
        if subwords.shared is not None:
            tensors["ngram_rows"] = subwords.shared
    if vocabulary.phrases:
        tensors["phrases"] = np.frombuffer(vocabulary.phrases.packed, np.uint8)
        metadata["phrases_crc32"] = zlib.crc32(vocabulary.phrases.packed)
    return Contents(tensors, metadata)


def _unpack_subwords(contents: Contents) -> Subwords:
    settings = contents.metadata["subwords"]
    shortest, longest, buckets = (int(settings[name]) for name in _SUBWORD_SIZES)
    if not 0 < buckets < 2**63:
        raise ValueError("the number of n-gram buckets is impossible")
    if not 0 <= (floret_hashes := int(settings.get("floret_hashes", 0))) <= MOST_FLORET_HASHES:
        raise ValueError("the number of hashes of an n-gram is impossible")
    "".encode(settings["encoding"])  # fails now if there is no such encoding
    used = contents.tensor("ngram_buckets", np.int64, None) if "ngram_buckets" in contents.tensors else None
    rows, dim = buckets if used is None else len(used), contents.tensors["vectors"].shape[1]
    if used is None or "ngram_rows" not in contents.tensors:
        shared, matrix = None, contents.tensor("ngram_vectors", np.float32, rows, dim)
    else:
        shared = contents.tensor("ngram_rows", np.int32, rows)
        matrix = contents.tensor("ngram_vectors", np.float32, None, dim)
        if len(shared) and not 0 <= shared.min() <= shared.max() < len(matrix):
            raise ValueError("ngram_rows names a row that is not there")
    return Subwords(shortest, longest, buckets, matrix, used, settings["encoding"], shared, floret_hashes)


def _unpack_phrases(contents: Contents) -> Phrases:
    packed = contents.tensors["phrases"].tobytes()
    if zlib.crc32(packed) != contents.metadata["phrases_crc32"]:  # they are parsed only when first used
        raise ValueError("the phrases do not match their checksum")
    return Phrases(packed)


def _unpack_tokenizer(contents: Contents) -> Tokenizer:
    fields = {"version": 1, **contents.metadata["tokenizer"]}  # format versions 1 and 2 do not name one
    return Tokenizer(**{name: checked(name, value, hints(Tokenizer)[name]) for name, value in fields.items()})


def check_norms(contents: Contents) -> None:
    """Read every vector, and compare it with its saved length."""
    actual = row_norms(contents.tensor("vectors", np.float32, None, None))
    with np.errstate(all="ignore"):
        if not np.allclose(contents.tensor("norms", np.float32, len(actual)), actual, rtol=1e-3, atol=0):
            raise ValueError("the vectors do not match their saved lengths")


def unpack_vectors(contents: Contents) -> dict[str, Any]:
    """The arguments of `Vectors`."""
    keys = Keys.unpack(contents.tensors)
    return {
        "words": keys,
        "matrix": contents.tensor("vectors", np.float32, len(keys), None),
        "norms": contents.tensor("norms", np.float32, len(keys)),
        "counts": contents.tensor("counts", np.int64, len(keys)) if "counts" in contents.tensors else None,
        "tokenizer": _unpack_tokenizer(contents),
        "subwords": _unpack_subwords(contents) if "subwords" in contents.metadata or contents.group("ngram_") else None,
        "phrases": _unpack_phrases(contents)
        if "phrases_crc32" in contents.metadata or "phrases" in contents.tensors
        else None,
    }
