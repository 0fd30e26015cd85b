"""A file of vectors for a file of texts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.arrays import Floats
from wordvane.errors import WordvaneError, import_extra
from wordvane.progress import Event, Report, reporting
from wordvane.storage import atomic_write
from wordvane.text.files import label
from wordvane.text.options import Reading
from wordvane.text.records import read_records
from wordvane.vectors.embedding import Coverage, Weights
from wordvane.vectors.texts import Text, text_batches
from wordvane.vectors.vectors import Vectors

_BATCH_CHARACTERS = 1 << 24


def embed_files(
    model: Path, files: list[Path], output: Path, reading: Reading, *, weights: Weights, progress: bool | Report
) -> Coverage:
    """Write a row for each record of the files, in order, to a .npy or .parquet file. Memory stays bounded."""
    write = {".npy": _write_npy, ".parquet": _write_parquet}.get(output.suffix.lower())
    if write is None:
        raise WordvaneError(f"The name {output} does not tell the format. End it in .npy or .parquet.")
    if write is _write_parquet:
        import_extra("pyarrow.parquet", "parquet")
    vectors, coverage = as_vectors(model, progress=progress), Coverage()
    if reading.items is None and vectors.tokenizer.items:
        reading = replace(reading, items=True)
    with reporting(progress) as report, atomic_write(output) as temporary:
        records = read_records(files, reading, lists=True, remark=lambda text: report(Event(text)))
        write(temporary, _embedded(vectors, records, weights, coverage, report), vectors.dim)
        if not coverage.texts:
            raise WordvaneError(f"There are no records in {', '.join(map(label, files[:3]))}.")
        report(Event("Embedding", coverage.texts, coverage.texts, "texts"))
    return coverage


def _embedded(
    vectors: Vectors, records: Iterable[Text], weights: Weights, coverage: Coverage, report: Report
) -> Iterator[Floats]:
    for batch in text_batches(records, _BATCH_CHARACTERS):
        report(Event("Embedding", coverage.texts, None, "texts"))
        yield vectors.embed(batch, weights=weights, coverage=coverage)


def _write_npy(path: Path, blocks: Iterable[Floats], dim: int) -> None:
    header = {"descr": np.dtype(np.float32).str, "fortran_order": False}
    rows = 0
    with path.open("wb") as file:
        # NumPy pads the header so that the number of rows can grow in place.
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, dim)})
        for block in blocks:
            file.write(np.ascontiguousarray(block, np.float32).data)
            rows += len(block)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, dim)})


def _write_parquet(path: Path, blocks: Iterable[Floats], dim: int) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    schema = pa.schema({"vector": pa.list_(pa.float32(), dim)})
    with parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for block in blocks:
            writer.write_table(pa.table([pa.FixedSizeListArray.from_arrays(block.reshape(-1), dim)], schema=schema))
