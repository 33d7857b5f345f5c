"""Writes and reads files with a checksum, since a changed digit or page header still parses."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.storage import files

_SEAL = "seal"


def _checksum(record: Mapping[str, object]) -> int:
    return zlib.crc32(json.dumps(record).encode())


def write(url: str, record: Mapping[str, object]) -> None:
    content = json.dumps({**record, _SEAL: _checksum(record)}, ensure_ascii=False)
    files.write_bytes(url, content.encode())


def read(url: str) -> dict[str, Any] | None:
    """Reads a record. Returns None if it is absent or damaged."""
    record = files.read_json_or_none(url)
    if not isinstance(record, dict):
        return None
    # The first work folders of format 1 have no seals.
    return record if _SEAL not in record or record.pop(_SEAL) == _checksum(record) else None


def write_table(url: str, table: pa.Table, **options: Any) -> int:
    """Writes a table, and returns its checksum for the caller to keep in a sealed record."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    content = sink.getvalue()
    with files.open_write(url) as file:
        file.write(content)
    return zlib.crc32(content)


def read_table(url: str, checksum: int | None, columns: list[str] | None = None) -> pa.Table | None:
    """Reads a table. Returns None if it is absent or damaged, and raises if the store fails."""
    try:
        content = files.read_bytes(url)
    except FileNotFoundError:
        return None
    if checksum not in (None, zlib.crc32(content)):
        return None
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        return file.read(columns, use_threads=False)
    except (pa.ArrowException, OSError, ValueError):
        return None
