"""Search a collection of texts."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from wordvane.arrays import Array, Bytes, Longs
from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.task_files import check_task_name, refuse_task_file
from wordvane.options import checked, refuse_rest, spelled
from wordvane.progress import Event, Report, reporting
from wordvane.run import RunOptions
from wordvane.storage import PathLike, Tensors, damaged, is_tensor_file, read_tensors, write_tensors
from wordvane.tasks.ranking import Ranker, TermVectors, given_vectors, trained_vectors
from wordvane.tasks.terms import checked_language, count_terms, terms_of
from wordvane.text.files import find_files, label
from wordvane.text.options import FINDING_RECORDS, Reading
from wordvane.text.tokenizer import Key, plain_keys
from wordvane.vectors.file import Contents
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.search import Neighbours
from wordvane.vectors.texts import Texts, clean_texts
from wordvane.vectors.vectors import Ranking, Vectors
from wordvane.vectors.vocabulary import Keys, as_item

INDEX_VERSION = 1
LEAST_TRAINING_WORDS = 2000  # a smaller collection is ranked by BM25 alone
RETRAIN_GROWTH = 1.5
OWN_WEIGHT, GIVEN_WEIGHT = 0.5, 0.25  # vectors from other text may not know the collection's field
SNIPPET, SNIPPET_LENGTH = "snippet", 160

_CHECKED_BYTES = 1 << 24  # a larger mapped file is not read until it is used

Files = PathLike | Iterable[PathLike]
Columns = Mapping[str, Iterable[Any]]


@dataclass(frozen=True)
class _Settings:
    """What an index remembers about how it was made."""

    language: str
    trains: bool
    trained_words: int = 0  # the size of the collection at the last training
    numbered: bool = True  # the ids are the positions
    columns: Sequence[str] = ()
    # How its files were read, which is the default for those that are added.
    id_column: str | None = None
    text_columns: Sequence[str] = ()
    unit: str = "line"
    snippets: bool = False


class Index:
    """A collection of texts that can be searched, by BM25 on word stems and by word vectors in one ranking.

    Args:
        texts: the documents, in a list, a generator or a column. None and NaN are empty documents.
        ids: a distinct string or integer for each document. Default: its position, from 0.
        columns: values to keep with the documents: a dict of columns, or a DataFrame.
        vectors: word vectors or their path, or False for BM25 alone. Default: train them on the documents.
        language: the language of the stems, or "none" to match whole words.
        threads: the threads that train the vectors. Default: every core.
        seed: the seed of the training, which repeats exactly on one thread.
        progress: whether to show progress on standard error, or a function that takes its events.

    Examples:
        >>> import wordvane
        >>> index = wordvane.Index(["Cats chase mice.", "Stocks fell."], ids=["pets", "money"], progress=False)
        >>> index.search("chasing cats")
        [('pets', 1.0)]
    """

    def __init__(
        self,
        texts: Texts,
        ids: Iterable[Key] | None = None,
        *,
        columns: Columns | None = None,
        vectors: Vectors | PathLike | bool | None = None,
        language: str | None = "english",
        threads: int | None = None,
        seed: int = 1,
        progress: bool | Report = True,
    ) -> None:
        from wordvane.api.files import as_vectors

        running = RunOptions(threads=threads, seed=seed, progress=progress)
        self._settings = _Settings(checked_language(language), trains=vectors is None or vectors is True)
        self._ids, self._terms = Keys([]), Keys([])
        self._cells: Bytes = np.zeros(0, np.uint8)  # a JSON list of the kept values of each document
        self._cell_starts: Longs = np.zeros(1, np.int64)
        self._file: tuple[Path, Tensors] | None = None  # while it is not yet compared with its checksums
        self._mapped: MappedFile | None = None
        given = None if vectors is None or isinstance(vectors, bool) else as_vectors(vectors)
        self._extend(texts, ids, columns, running, given)

    @classmethod
    def from_files(
        cls,
        files: Files,
        *,
        id: str | None = None,  # noqa: A002
        keep: str | Iterable[str] | None = None,
        **options: Any,
    ) -> Self:
        """Index the lines of text files, or the rows of tables.

        Args:
            files: a path, folder or glob, or a list of them.
            id: the column of the ids. Default: the positions from 0, or with `unit="file"` the files' paths.
            keep: the columns to keep. Default: the start of each text, as the column "snippet".
            **options: those of `Index`, and those of `train` that find the records, such as `column` or `unit`.
        """
        reading = _reading(options, "from_files", ["vectors", "language"])
        names = None if keep is None else checked("keep", keep, tuple[str, ...])
        index = cls(**_read(files, reading, id, names), **options)
        index._settings = replace(
            index._settings, id_column=id, text_columns=reading.column, unit=reading.unit, snippets=keep is None
        )
        return index

    def add(
        self,
        texts: Texts,
        ids: Iterable[Key] | None = None,
        *,
        columns: Columns | None = None,
        threads: int | None = None,
        seed: int = 1,
        progress: bool | Report = True,
    ) -> None:
        """Add documents. The arguments are those of `Index`, and after an error the index is as it was.

        Each call weights the whole collection again, so add many documents at a time. An index that trains its own
        vectors trains them again whenever it has grown by half.
        """
        running = RunOptions(threads=threads, seed=seed, progress=progress)
        self.verify()
        self._extend(texts, ids, columns, running)

    def add_files(self, files: Files, *, id: str | None = None, **options: Any) -> None:  # noqa: A002
        """Add the records of files, as `from_files` reads them. `id`, `column` and `unit` default to its own."""
        settings = self._settings
        options = {"column": settings.text_columns, "unit": settings.unit} | options
        reading = _reading(options, "add_files", [])
        kept = None if settings.snippets else tuple(settings.columns)
        found = _read(files, reading, id or settings.id_column, kept)
        if found["ids"] is not None:
            cells = map(_plain_id, found["ids"])
            found["ids"] = (self._as_id(one) if isinstance(one, Key) else one for one in cells)
        self.add(**found, **options)

    def _extend(
        self,
        texts: Texts,
        ids: Iterable[Key] | None,
        columns: Columns | None,
        running: RunOptions,
        given: Vectors | None = None,
    ) -> None:
        from scipy.sparse import vstack

        from wordvane.kernels.jit import on_compile

        if isinstance(texts, str | Path):
            raise WordvaneError("Pass a list of texts. For one text, pass [text]; for files, use Index.from_files.")
        settings, terms, is_new = self._settings, dict(self._terms.rows), not len(self)
        with (
            reporting(running.progress) as report,
            on_compile(lambda: report(Event("Compiling for this CPU (first run only)..."))),
        ):
            counts, words = count_terms(clean_texts(texts), settings.language, terms, report)
        if is_new and not counts.nnz:
            raise WordvaneError("There is nothing to index: no text has a word. Check that the right column was given.")
        if not counts.shape[0]:
            return
        all_ids = self._with_ids(ids, counts.shape[0])
        names, cells = _encoded(columns, None if is_new else settings.columns, counts.shape[0])

        vectors = TermVectors.none()
        if given is not None:
            vectors = given_vectors(given, counts, terms, words, settings.language)
            counts.resize(counts.shape[0], len(terms))
        elif not is_new:
            vectors = TermVectors(self._ranker.vector_rows, self._ranker.term_vectors)
            earlier = self._ranker.count_matrix().tocsr()
            earlier.resize(len(self), len(terms))
            counts = vstack([earlier, counts], format="csr")
        size = int(counts.sum(dtype=np.float64))
        if settings.trains and size >= max(LEAST_TRAINING_WORDS, RETRAIN_GROWTH * settings.trained_words):
            vectors, settings = trained_vectors(counts, running), replace(settings, trained_words=size)
        ranker = Ranker.build(counts, vectors)

        ends = len(self._cells) + np.cumsum([len(cell) for cell in cells], dtype=np.int64)
        self._cells = np.concatenate([self._cells, np.frombuffer(b"".join(cells), np.uint8)])
        self._cell_starts = np.concatenate([self._cell_starts, ends])
        self._settings = replace(settings, columns=names, numbered=settings.numbered and ids is None)
        self._ids, self._terms = all_ids, Keys.of_rows(terms)
        self._ranker: Ranker = ranker

    def _with_ids(self, ids: Iterable[Key] | None, count: int) -> Keys:
        """The present ids and the new ones."""
        if ids is None:
            if not self._settings.numbered:
                raise WordvaneError("The documents of this index have ids, so new ones need ids (--id) too.")
            return Keys(range(len(self) + count))
        new = list(map(_plain_id, _column("ids", ids, count)))
        for place, one in enumerate(new):
            if one is None or (isinstance(one, str) and not one.strip()):
                raise WordvaneError(f"Document {place + 1:,} of {count:,} has no id. Give each document one.")
        try:
            every = plain_keys([*self._ids.words, *new])
        except WordvaneError as error:
            raise WordvaneError(str(error).replace("Words", "Ids", 1).replace("items", "ids", 1)) from None
        rows = dict(zip(every, range(len(every)), strict=True))
        if len(rows) < len(every):
            twice = next(one for row, one in enumerate(every) if rows[one] != row)
            fault = "is already in the index" if twice in self._ids.rows else "is repeated"
            raise WordvaneError(f"The id {twice!r:.80} {fault}. Give each document an id of its own.")
        return Keys.of_rows(rows)

    def __len__(self) -> int:
        """The number of documents."""
        return len(self._ids)

    def __contains__(self, id: object) -> bool:  # noqa: A002
        """Whether a document has this id."""
        return self._find(id) is not None

    def __iter__(self) -> Iterator[Key]:
        return iter(self.ids)

    def __repr__(self) -> str:
        dim = len(self._ranker.centre)
        return f"<Index of {len(self):,} documents, " + (f"BM25 and {dim} dimensions>" if dim else "BM25 alone>")

    def __getstate__(self) -> dict[str, Any]:
        self.verify()  # a copy has no file to be checked against
        return vars(self)

    @property
    def ids(self) -> list[Key]:
        """The id of each document, in the order of adding. The list is read-only."""
        return self._ids.words

    @property
    def columns(self) -> list[str]:
        """The names of the kept columns."""
        return list(self._settings.columns)

    def document(self, id: Key) -> dict[str, Any]:  # noqa: A002
        """The kept values of the document with this id, by column."""
        with self._reading_file():
            return self._values(self._row(id))

    def _values(self, row: int) -> dict[str, Any]:
        if not self.columns:
            return {}
        cells = self._cells[slice(*self._cell_starts[row : row + 2])]
        return dict(zip(self.columns, json.loads(cells.tobytes()), strict=True))

    def _as_id(self, typed: Key) -> Key:
        """Files and command lines do not tell 7 from "7"."""
        return str(typed) if self._ids.are_text else as_item(typed)

    def _find(self, wanted: object) -> int | None:
        is_key = isinstance(wanted, str | int | np.integer) and not isinstance(wanted, bool)
        return self._ids.find(self._as_id(wanted)) if is_key else None  # type: ignore[arg-type]

    def _row(self, wanted: object) -> int:
        if (row := self._find(wanted)) is None:
            raise WordvaneError(f"No document has the id {wanted!r:.80}. The first one's is {self._ids[0]!r:.80}.")
        return row

    def _rank(self, query: str | None, like: Key | None, topn: int, vector_weight: float | None) -> Neighbours:
        topn = checked("topn", topn, int, at_least=1)
        if vector_weight is None:
            vector_weight = OWN_WEIGHT if self._settings.trains else GIVEN_WEIGHT
        vector_weight = checked("vector_weight", vector_weight, float, at_least=0, at_most=1)
        if vector_weight == 1 and not len(self._ranker.centre):
            raise WordvaneError(f"This index has no vectors, so {spelled('vector_weight')} must be below 1.")
        with self._reading_file():
            if query is None:
                row = self._row(like)
                return self._ranker.rank(*self._ranker.document_terms(row), topn, vector_weight, [row])
            counted = Counter(terms_of(query, self._settings.language))
            found = {term: count for stem, count in counted.items() if (term := self._terms.find(stem)) is not None}
            terms, counts = np.array(list(found), np.int64), np.array(list(found.values()), np.float32)
            return self._ranker.rank(terms, counts, topn, vector_weight, [])

    def _checked_query(self, query: object) -> str:
        if not isinstance(query, str):
            raise WordvaneError(f"A query is one string, not {query!r:.40}. For several, use search_each.")
        if not terms_of(query, "none"):
            raise WordvaneError(f"The query {query!r:.40} is empty: it has no letters or digits. Give a word or more.")
        return query

    def _named(self, found: Neighbours) -> Ranking:
        return list(zip(self._ids.at(found.rows.tolist()), found.scores.tolist(), strict=True))

    def search(self, query: str, topn: int = 10, *, vector_weight: float | None = None) -> Ranking:
        """Find the documents that best match a query.

        Args:
            query: a text with at least one word.
            topn: the most documents to return.
            vector_weight: the vectors' share of the score, from 0 for BM25 alone to 1 for cosines alone.
                Default: 0.5, or 0.25 with vectors that were given.

        Returns:
            `(id, score)` pairs, the best first, with scores above 0 and up to 1. Equal scores are in the order of
            adding. The list is empty if the index knows no word of the query.
        """
        return self._named(self._rank(self._checked_query(query), None, topn, vector_weight))

    def search_each(self, queries: Texts, topn: int = 10, *, vector_weight: float | None = None) -> list[Ranking]:
        """Answer many queries as `search` does, with one list for each. That of an empty query is empty."""
        if isinstance(queries, str):
            raise WordvaneError("Pass a list of queries, or use search for one.")
        texts = (text if isinstance(text, str) else " ".join(map(str, text)) for text in clean_texts(queries))
        return [self._named(self._rank(text, None, topn, vector_weight)) for text in texts]

    def similar(self, id: Key, topn: int = 10, *, vector_weight: float | None = None) -> Ranking:  # noqa: A002
        """Find the documents that are most like the one with this id: `search` for its text, without itself."""
        return self._named(self._rank(None, id, topn, vector_weight))

    def results(
        self, query: str | None = None, *, like: Key | None = None, topn: int = 10, vector_weight: float | None = None
    ) -> list[dict[str, Any]]:
        """Answer as `search` does, or with `like` as `similar` does, in dicts of `id`, `score` and `columns`."""
        if (query is None) == (like is None):
            raise WordvaneError(f"Give either a query, or the id of a document as {spelled('like')}.")
        text = None if query is None else self._checked_query(query)
        return self._records(self._rank(text, like, topn, vector_weight))

    def results_for_files(
        self,
        files: Files,
        *,
        id: str | None = None,  # noqa: A002
        topn: int = 10,
        vector_weight: float | None = None,
        **options: Any,
    ) -> Iterator[tuple[Key, list[dict[str, Any]]]]:
        """Yield each query of some files, or its cell in the column `id`, with its `results`.

        Blank records are skipped. `options` are those of `train` that find the records, such as `column`.
        """
        from wordvane.text.columns import read_with_columns

        refuse_rest({name: None for name in options if name not in FINDING_RECORDS}, "Reading queries", FINDING_RECORDS)
        paths, has_queries = _paths(files), False
        for row in read_with_columns(paths, Reading(items=False, **options), [id] if id else []):
            if row[0].strip():
                has_queries = True
                yield _as_json(_plain_id(row[-1])), self._records(self._rank(row[0], None, topn, vector_weight))
        if not has_queries:
            raise WordvaneError(f"There are no queries in {', '.join(map(label, paths[:3]))}.")

    def _records(self, found: Neighbours) -> list[dict[str, Any]]:
        with self._reading_file():
            named = zip(self._named(found), found.rows.tolist(), strict=True)
            return [{"id": one, "score": score, "columns": self._values(row)} for (one, score), row in named]

    @contextmanager
    def _reading_file(self) -> Iterator[None]:
        if self._mapped:
            self._mapped.check()
        try:
            yield
        except (IndexError, ValueError):
            self.verify()  # if the file is the cause, say so
            raise

    def warm_up(self) -> None:
        """Prepare now for many queries, as a server would when it starts.

        Queries on a large index speed up by themselves after the first tens or hundreds, through an int8 copy of the
        documents' vectors that is made in the background. This makes that copy at once. It changes no answer.
        """
        with self._reading_file():
            self._ranker.warm_up()

    def verify(self) -> None:
        """Compare a loaded file with its checksums. `load` does so unless it maps a large file; `add` and `save` do."""
        if self._mapped:
            self._mapped.check()
        if self._file:
            path, tensors = self._file
            try:
                tensors.verify()
            except ValueError as error:
                raise damaged(path, error) from error
            self._file = None

    def save(self, path: PathLike) -> None:
        """Write one file, usually named `*.safetensors`. An earlier file stays whole until the new one is."""
        check_task_name(path)
        self.verify()
        tensors: dict[str, Array] = {**self._ranker.pack(), "cells": self._cells, "cell_starts": self._cell_starts}
        for prefix, keys in (("ids", self._ids), ("terms", self._terms)):
            tensors |= {f"{prefix}.{name}": tensor for name, tensor in keys.pack().items()}
        write_tensors(path, tensors, {"index_version": INDEX_VERSION, "settings": asdict(self._settings)})

    @classmethod
    def load(cls, path: PathLike, *, mmap: bool = True) -> Self:
        """Open a saved index. It is mapped, so that a query reads only what it needs, unless `mmap` is False."""
        file = checked("path", path, Path)
        not_an_index = WordvaneError(f"{file} is not a search index. Make one with `wordvane index` or Index.save.")
        if not is_tensor_file(file):
            raise not_an_index
        index = cls.__new__(cls)
        with file_errors("read", file):
            index._mapped = MappedFile(file) if mmap else None
        tensors, metadata = read_tensors(file, mmap=mmap)
        if not isinstance(version := metadata.get("index_version"), int):
            refuse_task_file(file, metadata, "a search index")
            raise not_an_index
        if version > INDEX_VERSION:
            raise WordvaneError(
                f"{file} has index version {version}, and this wordvane reads up to {INDEX_VERSION}. Upgrade wordvane."
            )
        index._file, contents = (file, tensors), Contents(tensors, metadata)
        if not mmap or sum(tensor.nbytes for tensor in tensors.values()) <= _CHECKED_BYTES:
            index.verify()
        try:
            index._settings = _Settings(**metadata["settings"])
            index._ids, index._terms = Keys.unpack(contents.group("ids.")), Keys.unpack(contents.group("terms."))
            index._ranker = Ranker.unpack(contents, len(index._ids), len(index._terms))
            index._cells = contents.tensor("cells", np.uint8, None)
            index._cell_starts = contents.tensor("cell_starts", np.int64, len(index) + 1 if index.columns else 1)
        except (LookupError, TypeError, ValueError) as error:
            raise damaged(file, error) from error
        checked_language(index._settings.language)  # an older stemmer may lack it
        return index


def _column(name: str, values: Any, count: int) -> list[Any]:
    """Plain values, with None for the missing ones."""
    if isinstance(values, str | bytes | Mapping | set | frozenset) or not isinstance(values, Iterable):
        raise WordvaneError(f"Pass {name} as a list with a value for each text, not as a {type(values).__name__}.")
    convert: Callable[[], list[Any]] | None = getattr(values, "to_pylist", None) or getattr(values, "tolist", None)
    cells = convert() if convert and not _holds_times(values) else list(values)
    if len(cells) != count:
        raise WordvaneError(f"There are {count:,} texts, but {len(cells):,} values in {name}. Give one for each text.")
    return cells if set(map(type, cells)) <= {str, int} else list(map(_plain, cells))


def _holds_times(values: Any) -> bool:
    """`tolist` would turn NumPy's nanoseconds into bare integers."""
    return isinstance(values, np.generic | np.ndarray) and values.dtype.kind in "mM"


def _plain(cell: Any) -> Any:
    if _holds_times(cell):
        return list(map(_plain, cell)) if cell.ndim else None if np.isnat(cell) else str(cell)
    cell = cell.tolist() if isinstance(cell, np.generic | np.ndarray) else cell
    is_missing = (isinstance(cell, float) and not math.isfinite(cell)) or type(cell).__name__ in ("NAType", "NaTType")
    return None if is_missing else cell


def _plain_id(cell: Any) -> Any:
    """pandas makes floats of integers in a column that once had a missing value. Large floats have lost digits."""
    if type(cell) in (str, int):
        return cell
    cell = _plain(cell)
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell


def _as_json(cell: Any) -> Any:
    """The value as JSON holds it, or else as text."""
    if type(cell) in (str, int):
        return cell
    cell = _plain(cell)
    if isinstance(cell, list | tuple):
        return list(map(_as_json, cell))
    if isinstance(cell, Mapping):
        return {str(key): _as_json(value) for key, value in cell.items()}
    return cell if cell is None or isinstance(cell, str | int | float) else str(cell)


def _encoded(columns: Columns | None, names: Sequence[str] | None, count: int) -> tuple[list[str], list[bytes]]:
    """The columns' names, and each document's values as JSON. `names` are the columns that there must be."""
    if columns is not None and (not hasattr(columns, "keys") or getattr(columns, "ndim", 2) != 2):
        raise WordvaneError('Pass columns as a dict of lists, such as {"title": titles}, or as a DataFrame.')
    given = {} if columns is None else {str(name): values for name, values in dict(columns).items()}
    if columns is not None and len(given) < len(columns.keys()):
        raise WordvaneError("Two of the columns have the same name. Rename one, or leave it out.")
    if names is not None and set(given) != set(names):
        raise WordvaneError(f"This index keeps the columns {list(names)}, but {list(given)} were given. Give the same.")
    names = list(names or given)
    rows = zip(*(map(_as_json, _column(f"the column {name!r}", given[name], count)) for name in names), strict=True)
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    return names, [encode(row).encode("utf-8", "surrogatepass") for row in rows]


def _reading(options: dict[str, Any], owner: str, more: list[str]) -> Reading:
    """Take the options that find records out of `options`."""
    known = [*more, "threads", "seed", "progress", *FINDING_RECORDS]
    refuse_rest({name: None for name in options if name not in known}, owner, known)
    # A kept column of lists, such as tags, must not be taken for the documents.
    return Reading(items=False, **{name: options.pop(name) for name in FINDING_RECORDS if name in options})


def _read(files: Files, reading: Reading, id_column: str | None, keep: Sequence[str] | None) -> dict[str, Any]:
    """The texts, ids and columns of files. The last two are filled as the texts are read. No `keep` keeps snippets."""
    from wordvane.text.columns import read_with_columns

    paths = _paths(files)
    names = list(dict.fromkeys([*filter(None, [id_column]), *(keep or ())]))
    cells: dict[str, list[Any]] = {name: [] for name in names}
    snippets: list[str] = []

    def texts() -> Iterator[str]:
        for text, *values in read_with_columns(paths, reading, names):
            if id_column and not text.strip() and _plain(values[0]) in (None, ""):  # a blank row of a spreadsheet
                continue
            for column, value in zip(cells.values(), values, strict=True):
                column.append(value)
            if keep is None:
                snippets.append(" ".join(text[: 2 * SNIPPET_LENGTH].split())[:SNIPPET_LENGTH])
            yield text

    ids = cells[id_column] if id_column else list(map(label, paths)) if reading.unit == "file" else None
    columns = {SNIPPET: snippets} if keep is None else {name: cells[name] for name in keep}
    return {"texts": texts(), "ids": ids, "columns": columns}


def _paths(files: Files) -> list[Path]:
    return find_files(files if isinstance(files, Iterable) and not isinstance(files, str) else [files])
