"""Parquet and Arrow files."""

import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.sources.raw import Layout, RawRow

_BATCH_ROWS = 2048
ARROW_FILE_MAGIC = b"ARROW1"


def seekable(file: IO[bytes], layout: Layout) -> IO[bytes]:
    return io.BytesIO(file.read()) if layout.compression else file


def open_batches(file: IO[bytes], layout: Layout) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    file = seekable(file, layout)
    if layout.container == "parquet":
        parquet = pq.ParquetFile(file)
        return parquet.schema_arrow, parquet.iter_batches(_BATCH_ROWS, use_threads=False)
    is_file = file.read(len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC
    file.seek(0)
    if is_file:
        reader = pa.ipc.open_file(file)
        return reader.schema, (reader.get_batch(i) for i in range(reader.num_record_batches))
    stream = pa.ipc.open_stream(file)
    return stream.schema, iter(stream)


def row_groups(file: IO[bytes], start: int, stop: int) -> Any:
    return pq.ParquetFile(file).iter_batches(_BATCH_ROWS, range(start, stop), use_threads=False)


def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[RawRow]:
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from (RawRow(None, row) for row in batch.slice(start, _BATCH_ROWS).to_pylist())
