"""Open a wordvane file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np

from wordvane.arrays import contiguous_pieces
from wordvane.errors import WordvaneError
from wordvane.storage import PathLike, Tensors, damaged, read_tensors
from wordvane.training.model import Method, Model
from wordvane.vectors.file import FORMAT_VERSION, Contents, check_norms, unpack_vectors
from wordvane.vectors.vectors import Vectors

_CHECKED_BYTES = 1 << 22  # a larger mapped file is not read until it is used
_TENSOR_NAMES = re.compile(
    r"vectors|norms|word_(bytes|offsets)|items|counts|ngram_(vectors|buckets|rows)|phrases|context_vectors"
    r"|(parameters|state)\..+"
)


def read_model_file(
    path: PathLike, methods: Mapping[str, type[Method]], *, mmap: bool = True, verify: bool = False
) -> Vectors:
    """A `Model` of one of the `methods`, or plain `Vectors` if that is what was saved.

    A large mapped file is compared with its checksums only if `verify` is set, or later by `Vectors.verify`.
    """
    tensors, metadata = read_tensors(path, mmap=mmap)
    contents = Contents(tensors, metadata)
    version = contents.metadata.get("format_version")
    if not isinstance(version, int) or version < 1:
        raise WordvaneError(f"{path} is a safetensors file, but not a wordvane model.")
    if version > FORMAT_VERSION:
        raise WordvaneError(
            f"{path} has format version {version}, and this wordvane reads up to {FORMAT_VERSION}. Upgrade wordvane."
        )
    if tensors.checksums and "method" in metadata and metadata["method"] not in methods:
        raise WordvaneError(
            f"{path} has the method {metadata['method']!r}, which this wordvane lacks. Upgrade wordvane."
        )
    if "gensim" in metadata and "vectors" not in tensors:
        raise WordvaneError(
            f"{path} has no plain word vectors. Open it with the load method of wordvane.gensim's class."
        )
    with _reported_as_damage(path):
        # Without checksums, a damaged name would only make its tensor seem absent.
        if not tensors.checksums and (strange := [name for name in tensors if not _TENSOR_NAMES.fullmatch(name)]):
            raise ValueError(f"it has an unknown tensor, {strange[0]!r:.40}")
        if tensors["vectors"].nbytes <= _CHECKED_BYTES:
            check_norms(contents)
        if "method" in metadata:
            vectors: Vectors = Model.from_contents(contents, methods[metadata["method"]])
        else:
            vectors = Vectors(**unpack_vectors(contents))
    vectors._verify_file = partial(_verify, path, tensors)
    if verify or not mmap or sum(tensor.nbytes for tensor in tensors.values()) <= _CHECKED_BYTES:
        vectors.verify()
    return vectors


def _verify(path: PathLike, tensors: Tensors) -> None:
    with _reported_as_damage(path):
        tensors.verify()
        if not tensors.checksums:  # an earlier version wrote the file, so only impossible values can be noticed
            check_norms(Contents(tensors))
            for name, tensor in tensors.items():
                is_state = name == "context_vectors" or name.startswith("state.")
                if is_state and any(np.isnan(part).any() for part in contiguous_pieces(tensor)):
                    raise ValueError(f"the tensor {name} holds NaN")


@contextmanager
def _reported_as_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (LookupError, OverflowError, TypeError, ValueError, WordvaneError) as error:
        raise damaged(path, error) from error
