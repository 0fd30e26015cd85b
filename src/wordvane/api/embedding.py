"""A file of vectors for a file of texts."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordvane.api.files import as_vectors
from wordvane.arrays import Floats
from wordvane.errors import WordvaneError, import_extra
from wordvane.options import spelled
from wordvane.progress import Event, Report, reporting
from wordvane.storage import atomic_write, write_npy
from wordvane.text.columns import read_with_columns
from wordvane.text.files import label
from wordvane.text.options import Reading
from wordvane.vectors.embedding import Coverage, Weights
from wordvane.vectors.texts import Text, text_batches
from wordvane.vectors.vectors import Vectors

_BATCH_CHARACTERS = 1 << 24
_VECTOR = "vector"

Block = tuple[Floats, dict[str, list[Any]]]  # vectors, and the id columns of their records


def embed_files(
    model: Path,
    files: list[Path],
    output: Path,
    reading: Reading,
    *,
    ids: Sequence[str] = (),
    weights: Weights,
    progress: bool | Report,
) -> Coverage:
    """Write a row for each record of the files, in order, to a .npy or .parquet file. Memory stays bounded.

    `ids` are columns to copy to the output.
    """
    write = {".npy": _write_npy, ".parquet": _write_parquet}.get(output.suffix.lower())
    if write is None:
        raise WordvaneError(f"The name {output} does not tell the format. End it in .npy or .parquet.")
    if write is _write_parquet:
        import_extra("pyarrow.parquet", "parquet")
    elif ids:
        raise WordvaneError(f"A .npy file holds only the vectors. To keep an {spelled('id')}, write a .parquet file.")
    if _VECTOR in ids:
        raise WordvaneError(f"The output has a column {_VECTOR!r} of its own. Rename yours to keep it.")
    vectors, coverage = as_vectors(model, progress=progress), Coverage()
    if reading.items is None and vectors.tokenizer.items:
        reading = replace(reading, items=True)
    if vectors.tokenizer.kind in ("whitespace", "callable"):  # which got a table's text as it was written
        reading = replace(reading, tokenizer="whitespace")
    with reporting(progress) as report, atomic_write(output) as temporary:
        records = read_with_columns(files, reading, ids, lists=True, remark=lambda text: report(Event(text)))
        write(temporary, _embedded(vectors, records, ids, weights, coverage, report), vectors.dim)
        if not coverage.texts:
            raise WordvaneError(f"There are no records in {', '.join(map(label, files[:3]))}.")
        report(Event("Embedding", coverage.texts, coverage.texts, "texts"))
    return coverage


def _embedded(
    vectors: Vectors,
    records: Iterable[tuple[Any, ...]],
    ids: Sequence[str],
    weights: Weights,
    coverage: Coverage,
    report: Report,
) -> Iterator[Block]:
    waiting: deque[list[Any]] = deque()

    def texts() -> Iterator[Text]:
        for text, *cells in records:
            waiting.append(cells)
            yield text

    for batch in text_batches(texts(), _BATCH_CHARACTERS):
        report(Event("Embedding", coverage.texts, None, "texts"))
        rows = [waiting.popleft() for _ in batch]
        columns = {name: [row[place] for row in rows] for place, name in enumerate(ids)}
        yield vectors.embed(batch, weights=weights, coverage=coverage), columns


def _write_npy(path: Path, blocks: Iterable[Block], dim: int) -> None:
    write_npy(path, (block for block, _ in blocks), dim)


def _write_parquet(path: Path, blocks: Iterable[Block], dim: int) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    def table(rows: Floats, ids: dict[str, list[Any]], schema: Any = None) -> Any:
        columns = {}
        for name, cells in ids.items():
            try:
                column = pa.array(cells)
                kind = schema.field(name).type if schema else pa.string() if column.type == pa.null() else column.type
                columns[name] = column if column.type == kind else _without_loss(column, kind)
            except (pa.ArrowException, OverflowError, UnicodeError) as error:
                raise WordvaneError(
                    f"The column {name!r} must hold one type of value in all files ({error})."
                ) from error
        return pa.table(columns | {_VECTOR: pa.FixedSizeListArray.from_arrays(rows.reshape(-1), dim)})

    blocks = iter(blocks)
    first = table(*next(blocks))
    with parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for rows, ids in blocks:
            writer.write_table(table(rows, ids, first.schema))


def _without_loss(column: Any, kind: Any) -> Any:
    """An Arrow array in the type of the first batch. A cast alone would turn "007" into 7."""
    import pyarrow as pa

    return column.cast(kind) if kind == pa.string() else pa.array(column.to_pylist(), kind)
