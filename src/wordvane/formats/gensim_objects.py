"""The objects in a file that gensim saved, as plain data, and the arrays that it stored in files beside it."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from wordvane.arrays import Floats, sealed
from wordvane.formats import numpy_arrays
from wordvane.formats.numpy_arrays import pickled_array, plain_scalar, read_matrix
from wordvane.formats.pickles import Parser, Record, as_text, names_in
from wordvane.formats.reading import MOST_DIMENSIONS, Source, check_room
from wordvane.progress import Event
from wordvane.vectors.mapped import MappedFile

EXPORT_ADVICE = (
    "If gensim saved it and you trust it, load it there and export it: "
    'model.wv.save_word2vec_format("vectors.bin", binary=True).'
)
FREE_STEPS, STEPS_A_BYTE = 5_000_000, 10  # the limit on a pickle's instructions, by the size of its file

_KEYED_VECTORS = ("", "Word2Vec", "Euclidean", "WordEmbeddings", "FastText", "Doc2Vec")
_MODELS = ("Word2Vec", "FastText", "Doc2Vec")
_ROOTS = {*_MODELS, *(f"{kind}KeyedVectors" for kind in _KEYED_VECTORS), "DocvecsArray"}
_PARTS = {"Vocab", "CompatVocab", "Doctag", *(model + part for model in _MODELS for part in ("Vocab", "Trainables"))}
_CLASSES = {
    f"gensim.models.{package}{module}.{name}": name
    for package in ("", "deprecated.", "wrappers.")
    for module in ("word2vec", "fasttext", "doc2vec", "keyedvectors", "fasttext_wrapper")
    for name in _ROOTS | _PARTS
}
_BUILT_INS = {
    f"{module}.{name}" for module in ("builtins", "__builtin__") for name in ("int", "long", "set", "frozenset")
}
_OTHERS = ("collections.defaultdict", "collections.OrderedDict", "gensim.utils.call_on_class_only")
_ALLOWED = {*_CLASSES, *numpy_arrays.NAMES, *_BUILT_INS, *_OTHERS}
# These attributes may hold anything. They steered gensim's training, and say nothing about the vectors.
_IGNORED = ("callbacks", "hashfxn", "trim_rule", "random", "raw_vocab", "comment")
_IGNORED_KEYS = {*_IGNORED, *map(str.encode, _IGNORED)}
_ARRAY_SUFFIXES = (".npy", ".npz", ".npy.gz", ".npy.bz2", ".npy.xz", ".npy.zst")


class MissingArrayError(ValueError):
    """An array's own file is not beside the pickle."""


class MappedFiles(MappedFile):
    """Watches all the mapped arrays of a model. Saving it again in gensim writes into those very files."""

    def __init__(self) -> None:
        self.files: list[MappedFile] = []

    def check(self) -> None:
        for file in self.files:
            file.check()


class Saved:
    """One of gensim's objects.

    Attributes:
        kind: the name of its class, such as `Word2Vec`.
        mapped: the files that have been mapped for this object and the others of its pickle.
    """

    def __init__(self, record: Record, source: Source, mapped: MappedFiles, place: str = "") -> None:
        self._record, self.source, self.mapped, self._place = record, source, mapped, place
        self.kind = _CLASSES[record.name]

    def part(self, *attributes: str) -> "Saved | None":
        """The first of these attributes that is an object of gensim's."""
        for attribute in attributes:
            if isinstance(found := self._record.get(attribute), Record) and found.name in _CLASSES:
                return Saved(found, self.source, self.mapped, f"{self._place}.{attribute}")
        return None

    def _owners(self) -> Iterator["Saved"]:
        """From 3.3 to 3.8, gensim kept some of a model's attributes in two further objects."""
        yield self
        yield from filter(None, map(self.part, ("vocabulary", "trainables")))

    def get(self, *attributes: str) -> Any:
        """The first of these attributes that is not None. Most have had several names."""
        values = (owner._record.get(attribute) for owner in self._owners() for attribute in attributes)
        return next((value for value in values if value is not None), None)

    def matrix(self, *attributes: str) -> Floats | None:
        """The first of these matrices that was saved, in the pickle or beside it. It is read-only."""
        for owner in self._owners():
            apart = owner._record.get("__numpys")
            for attribute in attributes:
                if isinstance(apart, list) and attribute in map(as_text, apart):
                    return _as_floats(owner._read_beside(attribute), attribute, copy=False)
                if isinstance(value := owner._record.get(attribute), Record):
                    return _as_floats(pickled_array(value), attribute, copy=True)
        return None

    def _read_beside(self, attribute: str) -> Any:
        # The name is made of our own words, so a pickle cannot point to another file.
        ending = f"{self._place}.{attribute}"
        if not (opening := self.source.beside([ending + suffix for suffix in _ARRAY_SUFFIXES])):
            raise MissingArrayError(f"{self.source.own_name}{ending}.npy (or .npz)")
        with opening as source:
            if source.options.mmap and source.size:
                self.mapped.files.append(MappedFile(source.path))
            return read_matrix(source)


def _as_floats(array: Any, name: str, *, copy: bool) -> Floats:
    """A view of a pickle is copied, so that the rest of the pickle is freed."""
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not 1 <= array.shape[1] <= MOST_DIMENSIONS:
        raise ValueError(f"{name} is not a matrix of numbers")
    if copy or array.dtype != np.float32 or not (array.flags.c_contiguous and array.flags.aligned):
        check_room(4 * array.size)
        with np.errstate(over="ignore", invalid="ignore"):  # values are checked where they are used
            return sealed(np.array(array, np.float32, order="C"))
    return sealed(array)


def _refuse_unknown(source: Source, names: list[str], also: Container[str] = ()) -> None:
    if unknown := [name for name in names if name not in _ALLOWED and name not in also]:
        listed = ", ".join(ascii(name[:100]) for name in unknown[:3]) + (", ..." if len(unknown) > 3 else "")
        raise source.fault(
            f"is a pickle that names {listed}, which is no part of gensim's word2vec, fastText or Doc2Vec models. "
            f"Nothing in it was run. {EXPORT_ADVICE}"
        )


def read_record(source: Source, also: Container[str] = ()) -> object:
    """A pickle as plain data. It may name the parts of gensim's models, and `also` these."""
    with source.on_disk() as file:
        check_room(size := file.seek(0, 2))
        file.seek(0)
        data = file.read()
    stored = source.path.stat().st_size if source.path.is_file() else size
    parser = Parser(
        data,
        max(FREE_STEPS, STEPS_A_BYTE * stored),
        plain_scalar,
        lambda done: source.run.report(Event("Loading", done, size, "bytes")),
    )
    try:
        root = parser.parse()
    except ValueError:
        # These programs put raw data between a pickle's instructions, or after them.
        _refuse_unknown(source, [name for name in parser.names if name.startswith(("joblib.", "sklearn.", "torch."))])
        raise
    source.run.report(Event("Loading", size, size, "bytes"))
    ignored = names_in(root) - names_in(root, _IGNORED_KEYS)
    _refuse_unknown(source, [name for name in parser.names if name not in ignored], also)
    return root


def read_objects(source: Source) -> Saved:
    """The model or the keyed vectors in a pickle. A ValueError says how it is damaged."""
    root = read_record(source)
    if not isinstance(root, Record) or _CLASSES.get(root.name) not in _ROOTS:
        raise source.fault(
            "is a pickle, but not of a gensim model or its KeyedVectors. "
            "If you trust it, unpickle it yourself and use wordvane.Vectors(words, matrix)."
        )
    return Saved(root, source, MappedFiles())
