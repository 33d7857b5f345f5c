"""What every file format gives the reader: a layout, and rows that are not yet interpreted."""

import json
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from rewardsmith.errors import InputError

MAX_ROW_BYTES = 32 << 20
MAX_NESTING = 200
# Editors and `cat` leave these behind: a byte-order mark, and the DOS end-of-file byte.
BLANK = " \t\r\n\ufeff\x1a"

Container = Literal["jsonl", "json", "csv", "xlsx", "parquet", "arrow", "text", "hub"]


@dataclass(frozen=True)
class Layout:
    """How a file is stored, as far as its first bytes and rows show."""

    container: Container
    compression: str | None = None
    encoding: str = "utf-8"
    newline: str = ""
    delimiter: str | None = None
    is_padded: bool = False
    """Whether spaces follow the delimiter."""
    sheets: tuple[str, ...] = ()
    unread_sheets: tuple[str, ...] = ()

    @property
    def is_table(self) -> bool:
        return self.container in ("csv", "xlsx")

    def __str__(self) -> str:
        details = [
            self.container if self.delimiter != "\t" else "tsv",
            f"separated by '{self.delimiter}'" if self.delimiter not in (None, ",", "\t") else "",
            self.encoding if self.encoding != "utf-8" else "",
            self.compression,
            *(f"without sheet '{sheet}'" for sheet in self.unread_sheets),
        ]
        return ", ".join(filter(None, details))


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


def arrow_rows(batch: Any) -> list[Any]:
    """Returns the rows of a batch. Timestamps become UTC text, as Python cannot hold them all."""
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
