"""The formats that vectors are read from and written in. To add one, write its module and list it in FORMATS."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from wordvane.errors import WordvaneError, file_errors
from wordvane.formats import fasttext, gensim, parquet, projector, spacy, static, table, word2vec
from wordvane.formats.catalogue import CATALOGUE
from wordvane.formats.gensim_objects import EXPORT_ADVICE
from wordvane.formats.reading import LoadOptions, Source, open_source
from wordvane.formats.task_files import refuse_task_file
from wordvane.formats.word2vec import COMPRESSED
from wordvane.formats.writing import check_folder
from wordvane.methods.registry import METHODS
from wordvane.options import spelled
from wordvane.run import Run, RunOptions
from wordvane.storage import check_writable, is_tensor_file, read_tensors, starts_as_tensors
from wordvane.training.file import read_model_file
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.vectors import Vectors

ExportFormat = Literal["wordvane", "word2vec", "word2vec-binary", "glove", "parquet", "projector", "static"]


@dataclass(frozen=True)
class Format:
    """How one format is recognised, read and written.

    Attributes:
        suffixes: the endings of an export's name that choose it.
        compressible: whether `write` honours a further suffix such as .gz.
        files: for an export that is a folder, the names in it.
        places: the glob patterns of the file that `read` takes, when a folder is loaded.
    """

    recognise: Callable[[Source], bool]
    read: Callable[[Source], Vectors]
    write: Callable[[Vectors, Path, Run], None] | None = None
    suffixes: tuple[str, ...] = ()
    compressible: bool = False
    files: tuple[str, ...] = ()
    places: tuple[str, ...] = ()


def _is_model(source: Source) -> bool:
    return starts_as_tensors(source.head)


def _model_in(path: Path, name: str, *, mmap: bool) -> Vectors:
    try:
        return read_model_file(path, METHODS, mmap=mmap)
    except WordvaneError:
        refuse_task_file(name, read_tensors(path, mmap=mmap)[1], "word vectors")
        raise


def _open_model(path: Path, options: LoadOptions) -> Vectors:
    mapped = MappedFile(path) if options.mmap else None
    vectors = _model_in(path, str(path), mmap=options.mmap)
    vectors.mapped = mapped
    return options.part_of(vectors, str(path))


def _read_model(source: Source) -> Vectors:
    if source.size is not None and source.path.is_file():
        return _open_model(source.path, source.options)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "unpacked.safetensors")
        with path.open("wb") as file:
            source.copy_to(file)
        return source.options.part_of(_model_in(path, source.name, mmap=False), source.name)


def _write_model(vectors: Vectors, path: Path, _: Run) -> None:
    vectors.save(path)


_word2vec_family = partial(Format, read=word2vec.read, compressible=True)

# The first format that recognises a file reads it. GloVe's text has no signature, so it takes whatever is left.
FORMATS = {
    "static": Format(static.recognise, static.read, static.write, files=static.FILES, places=static.PLACES),
    "wordvane": Format(_is_model, _read_model, _write_model, (".safetensors",)),
    "fasttext": Format(fasttext.recognise, fasttext.read),
    "gensim": Format(gensim.recognise, gensim.read),
    "parquet": Format(parquet.recognise, parquet.read, parquet.write, (".parquet",)),
    "spacy": Format(spacy.recognise, spacy.read, places=spacy.PLACES),
    "projector": Format(
        projector.recognise, projector.read, projector.write, files=projector.FILES, places=projector.PLACES
    ),
    "word2vec": _word2vec_family(word2vec.has_header, write=word2vec.write, suffixes=(".txt", ".vec")),
    "word2vec-binary": _word2vec_family(
        word2vec.has_header, write=partial(word2vec.write, binary=True), suffixes=(".bin",)
    ),
    "table": Format(table.recognise, table.read),
    "glove": _word2vec_family(lambda _: True, write=partial(word2vec.write, header=False)),
}

_REFUSED = {
    rb"\Z": "is empty.",
    rb"ccopy_reg\n|\(dp\d": f"is a pickle of protocol 0 or 1, which is not read. {EXPORT_ADVICE}",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Save it again as UTF-8.",
    rb".{257}ustar[\0 ]": "is a tar archive. Unpack it, and load the file inside.",
}


def _file_in(folder: Path) -> Path:
    patterns = [pattern for known in FORMATS.values() for pattern in known.places]
    found = [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()]
    if len(found) != 1:
        raise WordvaneError(
            f"Cannot read {folder}: it is a folder, but not one static embedding, projector log or spaCy pipeline. "
            "Name the file of vectors."
        )
    return found[0]


def read(path: Path, options: LoadOptions, run_options: RunOptions) -> Vectors:
    """Read a file or a folder in whichever format it has."""
    with file_errors("read", path):
        if str(path) in CATALOGUE and not path.exists():
            raise WordvaneError(
                f"There is no file {path}, and loading never downloads. For the pretrained vectors of that name, call "
                f'wordvane.fetch("{path}"), or run `wordvane fetch {path}`, which prints the path of their file.'
            )
        # Our own file opens without the threads and decompressors that the others need.
        if options.member is None and path.is_file() and is_tensor_file(path):
            return _open_model(path, options)
        file = _file_in(path) if path.is_dir() else path
    with run_options.start() as run, open_source(file, options, run) as source:
        for pattern, cause in _REFUSED.items():
            if re.match(pattern, source.head, re.DOTALL) and not _is_model(source):
                raise source.fault(cause)
        return next(known for known in FORMATS.values() if known.recognise(source)).read(source)


def choose_format(path: Path, to: ExportFormat | None) -> Format:
    """The format named by `to` or by the suffix, once it is known that `path` can be written in it."""
    by_suffix = {suffix: name for name, known in FORMATS.items() for suffix in known.suffixes}
    suffix = path.suffix.lower()
    name = to or by_suffix.get(Path(path.stem).suffix.lower() if suffix in COMPRESSED else suffix)
    if name is None:
        raise WordvaneError(
            f"The name {path} does not tell the format. Pass {spelled('to')}, or end it in {', '.join(by_suffix)}."
        )
    chosen = FORMATS[name]
    if suffix == ".zip" or (suffix in COMPRESSED and not chosen.compressible):
        raise WordvaneError(f"The {name} format cannot be written as {suffix}. Leave that suffix out.")
    if chosen.files:
        check_folder(path, chosen.files)
    else:
        check_writable(path)
    return chosen
