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


def is_arrow_file(file: IO[bytes]) -> bool:
    """As opposed to an Arrow stream, which is what `save_to_disk` writes."""
    start = file.read(len(ARROW_FILE_MAGIC))
    file.seek(0)
    return start == ARROW_FILE_MAGIC


def batches(file: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
    """`file` must be seekable."""
    if layout.container == "parquet":
        yield from pq.ParquetFile(file).iter_batches(_BATCH_ROWS, use_threads=False)
    elif is_arrow_file(file):
        reader = pa.ipc.open_file(file)
        yield from (reader.get_batch(i) for i in range(reader.num_record_batches))
    else:
        yield from pa.ipc.open_stream(file)


def row_groups(file: IO[bytes], start: int, stop: int) -> Any:
    return pq.ParquetFile(file).iter_batches(_BATCH_ROWS, range(start, stop), use_threads=False)


def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[RawRow]:
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from (RawRow(None, row) for row in batch.slice(start, _BATCH_ROWS).to_pylist())
