"""A Parquet table with a column of words and a column of vectors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordvane.arrays import Floats
from wordvane.errors import import_extra
from wordvane.formats.reading import Source, collect
from wordvane.formats.writing import SURROGATES, writable_words
from wordvane.run import Run
from wordvane.storage import atomic_write
from wordvane.text.tables.columnar import unpacked_bytes
from wordvane.text.tokenizer import Key, plain_keys
from wordvane.vectors.vectors import Vectors

_VALUES_A_GROUP = 1 << 22
_ROWS_A_BATCH = 4096


def recognise(source: Source) -> bool:
    return source.head.startswith(b"PAR1\x15")


def write(vectors: Vectors, path: Path, _: Run) -> None:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    writable_words(vectors, SURROGATES, "Parquet", empty=True)
    columns = {
        "word": arrow.array(vectors.words),
        "vector": arrow.FixedSizeListArray.from_arrays(vectors.matrix.reshape(-1), vectors.dim),
    }
    if vectors.counts is not None:
        columns["count"] = arrow.array(vectors.counts)
    with atomic_write(path) as temporary:
        parquet.write_table(
            arrow.table(columns),
            temporary,
            row_group_size=max(_VALUES_A_GROUP // vectors.dim, 1),
            use_dictionary=False,
            write_page_checksum=True,
        )


def _columns(source: Source, schema: Any) -> tuple[str, str]:
    types = import_extra("pyarrow", "parquet").types
    lists = [field for field in schema if types.is_nested(field.type) and hasattr(field.type, "value_type")]
    vectors = [field.name for field in lists if types.is_floating(field.type.value_type)]
    texts = [field.name for field in schema if types.is_string(field.type) or types.is_large_string(field.type)]
    words = [field.name for field in schema if field.name == "word" and types.is_integer(field.type)]
    words, vectors = words or (["word"] if "word" in texts else texts), ["vector"] if "vector" in vectors else vectors
    if len(words) != 1 or len(vectors) != 1:
        raise source.fault(
            f"has the columns {schema.names!r:.200}. "
            "Name the column of words 'word', and that of lists of floats 'vector'."
        )
    return words[0], vectors[0]


def _batches(source: Source, table: Any) -> Iterator[tuple[list[Key], Floats]]:
    arrow, names, limit = import_extra("pyarrow", "parquet"), _columns(source, table.schema_arrow), source.options.limit
    source.check_unpacked(unpacked_bytes(table.metadata))
    count = dim = 0
    for whole in table.iter_batches(_ROWS_A_BATCH, columns=names, use_threads=False):
        batch = whole[: limit and limit - count]
        words, lists = batch[names[0]].to_pylist(), batch[names[1]]
        sizes = lists.value_lengths().fill_null(0).to_numpy()
        dim = dim or int(sizes[0])
        if (faulty := (sizes != (dim or -1)) | [word is None for word in words]).any():
            row = count + int(faulty.argmax()) + 1
            raise source.fault(f"has no word, no vector or a vector of another length in row {row:,}.")
        count += len(words)
        source.check_unpacked(4 * dim * count)  # repeats take no room until they are decoded
        values = lists.flatten().cast(arrow.float32(), safe=False).to_numpy(zero_copy_only=False)
        yield plain_keys(words), values.reshape(-1, dim)


def read(source: Source) -> Vectors:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    with source.on_disk() as file:
        try:
            table = parquet.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
            return collect(source, _batches(source, table), table.metadata.num_rows)
        except MemoryError:  # Arrow's own is also an ArrowException
            raise
        except (arrow.ArrowException, OSError, ValueError, LookupError) as error:
            raise source.fault(f"is a Parquet file that is damaged or cut short ({error}). Fetch it again.") from error
