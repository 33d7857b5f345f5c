"""Reads the rows of a Dataset, DataFrame, Arrow table or list, and picks rows out of one."""

import dataclasses
import datetime
import hashlib
import io
import json
import mmap
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.errors import InputError
from rewardsmith.schemas.in_memory import table_kind
from rewardsmith.sources import fields
from rewardsmith.sources.raw import ARROW_BATCH_ROWS, TOO_DEEP, arrow_rows, slices


def splits(data: Any) -> dict[str, Any]:
    """Returns a DatasetDict's splits by name. Any other object is one part, with an empty name."""
    if isinstance(data, Mapping):
        return {str(name): split for name, split in data.items()}
    return {"": data}


def batches(data: Any) -> Iterator[list[Any]]:
    """Yields the rows as the values that a file of them would give, split after split."""
    for part in splits(data).values():
        if (tables := _arrow_tables(part)) is not None:
            yield from map(arrow_rows, tables)
            continue
        rows = map(_plain_row, _rows(part))
        while batch := list(islice(rows, ARROW_BATCH_ROWS)):
            yield batch


def take(data: Any, positions: Sequence[int]) -> Any:
    """Returns the rows at these positions in the object's own type, with all its columns.

    Positions ascend, and count the rows as `batches` yields them. No file is written.
    """
    match table_kind(data):
        case "DatasetDict" | "IterableDatasetDict":
            taken, remaining = {}, np.asarray(positions, int)
            for name, split in data.items():
                count = len(split) if hasattr(split, "__len__") else sum(1 for _ in split)
                taken[name] = take(split, remaining[remaining < count].tolist())
                remaining = remaining[remaining >= count] - count
            return type(data)(taken)
        case "Dataset":
            return data.select(positions, keep_in_memory=True)
        case "IterableDataset":
            return _take_from_stream(data, positions)
        case "DataFrame" | "Series":
            return data.take(positions)
        case "Table" | "RecordBatch" | "Array" | "ChunkedArray":
            return data.take(pa.array(positions, pa.int64()))
    if isinstance(data, np.ndarray):
        return data[list(positions)]
    rows = list(data)
    kept = [rows[position] for position in positions]
    return tuple(kept) if isinstance(data, tuple) else kept


def _take_from_stream(stream: Any, positions: Sequence[int]) -> Any:
    """Holds the rows in memory. A lazy filter would pick others after `set_epoch` or sharding."""
    import datasets

    wanted = set(positions)
    rows = [row for position, row in enumerate(stream.with_format(None)) if position in wanted]
    names = stream.column_names or fields.columns(rows)
    columns = {name: [row.get(name) for row in rows] for name in names}
    held = datasets.Dataset.from_dict(columns, stream.features)
    kept = held.to_iterable_dataset() if rows else stream.take(0)
    return kept.with_format(stream._formatting and stream._formatting.format_type)


def _arrow_tables(data: Any) -> Iterator[pa.Table] | None:
    """Returns the batches of an object that is held as Arrow, whatever format it is shown in."""
    kind = table_kind(data)
    if kind == "Dataset" and data.format["type"] != "custom":  # a transform makes other rows
        return (table for table in data.with_format("arrow").iter(ARROW_BATCH_ROWS))
    return slices(data) if kind in ("Table", "RecordBatch") else None


def _rows(data: Any) -> Any:
    match table_kind(data):
        case "DataFrame":
            return _frame_rows(data)
        case "IterableDataset":
            return data.with_format(None)
        case "Array" | "ChunkedArray":
            return data.to_pylist()
    return data


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """Yields a DataFrame's rows. Each level of its index that has a name counts as a column."""
    levels = [level for level, name in enumerate(frame.index.names) if name is not None]
    labels = [*frame.columns, *(frame.index.names[level] for level in levels)]
    names = fields.distinct(
        [".".join(filter(None, map(str, x))) if isinstance(x, tuple) else str(x) for x in labels]
    )
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    for cells in zip(*columns, *map(frame.index.get_level_values, levels), strict=True):
        yield dict(zip(names, cells, strict=True))


def _plain_row(row: Any) -> Any:
    """Refuses a row that is known only by its printed form, which would hide what it holds."""
    if isinstance(plain := _plain(row), str) and not isinstance(row, str | bytes):
        raise InputError(f"A row is a {type(row).__name__}. Pass each row as a dictionary.")
    return plain


def _plain(value: Any) -> Any:
    """Returns a value in JSON's own types. Every way to write a missing value becomes None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if hasattr(value, "_asdict"):  # a named tuple, or Beam's Row
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, bytes | bytearray):
        return fields.text_of(bytes(value))
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.datetime64):  # whose `tolist` gives nanoseconds as a number
        return None if np.isnat(value) else str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _plain(dataclasses.asdict(value))
    if convert := getattr(value, "tolist", None) or getattr(value, "model_dump", None):
        return _plain(convert())
    if (text := str(value)) == object.__repr__(value):  # which shows an address, and hides a leak
        raise InputError(f"A row holds a {type(value).__name__}. Turn that into a dictionary.")
    return text


class Snapshot:
    """An object's rows as the bytes of a file, so that they are read exactly as a file is.

    What is held as Arrow becomes Parquet, and the rest JSON Lines. The bytes lie in a temporary
    file without a name, which the system frees with this object, even if the process is killed.
    """

    def __init__(self, data: Any, name: str) -> None:
        with tempfile.TemporaryFile() as file:
            self.extension = "parquet" if _write_parquet(data, file) else "jsonl"
            if self.extension == "jsonl":
                _write_lines(data, name, file)
            file.flush()
            if not file.tell():
                raise InputError(f"{name} has no rows. Check the step that made it.")
            self._content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.digest = hashlib.sha256(self._content).hexdigest()

    def open(self) -> IO[bytes]:
        return io.BufferedReader(pa.BufferReader(self._content))


def _write_parquet(data: Any, file: IO[bytes]) -> bool:
    tables = _arrow_tables(data)
    if tables is None or (first := next(tables, None)) is None:
        return False
    try:
        writer = pq.ParquetWriter(file, first.schema)
    except pa.ArrowNotImplementedError:  # Parquet lacks a few types, such as an empty struct
        file.seek(0)
        file.truncate()
        return False
    with writer:
        writer.write(first)
        for table in tables:
            writer.write(table)
    return True


def _write_lines(data: Any, name: str, file: IO[bytes]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
    try:
        for batch in batches(data):
            if not file.tell() and all(type(row) is str and os.path.isfile(row) for row in batch):
                raise InputError(
                    f"{name} holds the names of files. Pass one path, or a plain list of paths "
                    "where several inputs are allowed."
                )
            # This handler writes a lone surrogate as JSON escapes it.
            file.writelines(f"{encode(row)}\n".encode(errors="backslashreplace") for row in batch)
    except RecursionError:
        raise InputError(f"{name} has a row {TOO_DEEP.cause}. Remove it.") from None
