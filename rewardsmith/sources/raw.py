"""Defines rows as a file format gives them, before they are interpreted, and their limits."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import pyarrow as pa

from rewardsmith.errors import InputError
from rewardsmith.sources import fields

MAX_ROW_BYTES = 32 << 20
MAX_NESTING = 200
ARROW_BATCH_ROWS = 2048
# Editors and `cat` leave these behind: a byte-order mark, and the DOS end-of-file byte.
BLANK = " \t\r\n\ufeff\x1a"


@dataclass(frozen=True)
class Unreadable:
    cause: str


TOO_DEEP = Unreadable(f"nested more than {MAX_NESTING} levels deep")
NOT_TEXT = Unreadable("holds bytes that are not valid in the file's encoding")


class RawRow(NamedTuple):
    line: int | None
    value: Any
    """The parsed row, or `Unreadable`."""
    extent: Any = None
    """Where the row lies, in terms that its container can use to leave it out of a copy."""


def place_of(file: str, line: int | None, row: int | None) -> str:
    """Says where a row is, for a message."""
    return f"{file}, line {line}" if line else f"{file}, row {row}"


def slices(table: Any) -> Iterator[pa.Table]:
    """Cuts a table or a record batch into parts that are small enough to hold as Python values."""
    starts = range(0, len(table), ARROW_BATCH_ROWS)
    return (pa.table(table.slice(start, ARROW_BATCH_ROWS)) for start in starts)


def arrow_rows(batch: Any) -> list[Any]:
    """Returns the rows of a batch. Timestamps become UTC text, as Python cannot hold them all."""
    batch = batch.rename_columns(fields.distinct(batch.schema.names))
    with_json = [field for field in batch.schema if "arrow.json" in str(field.type)]
    for at, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type):
            in_utc = batch.column(at).cast(pa.timestamp(field.type.unit))
            batch = batch.set_column(at, field.name, in_utc.cast(pa.string()))
    rows: list[Any] = batch.to_pylist()
    for field, row in product(with_json, rows):
        row[field.name] = _with_json_parsed(row[field.name], field.type)
    return rows


def _with_json_parsed(value: Any, kind: pa.DataType) -> Any:
    """Parses the JSON text in which `datasets` stores values of mixed types, such as messages."""
    if isinstance(kind, pa.JsonType) and value is not None:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    if isinstance(value, dict):
        return {key: _with_json_parsed(part, kind.field(key).type) for key, part in value.items()}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_with_json_parsed(part, kind.value_type) for part in value]
    return value


def cut_off(name: str, detail: str) -> InputError:
    return InputError(f"{name} is cut off or damaged ({detail}). Download or export it again.")


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows. Check the step that wrote it.")


def too_large(place: str) -> InputError:
    return InputError(
        f"{place}: a row is over the limit of {MAX_ROW_BYTES >> 20} MB. "
        "Remove that row, or check that the file has one row a line."
    )


def too_deep(value: Any) -> bool:
    """Says whether a value is nested too deeply for the code that walks it by recursion."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        if not (level := [node for node in level if isinstance(node, dict | list)]):
            return False
        level = [c for node in level for c in (node.values() if isinstance(node, dict) else node)]
    return True
