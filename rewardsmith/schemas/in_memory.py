"""Recognises the rows that a Python caller passes in place of a path."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel

_TABLES = {
    "datasets": ("Dataset", "DatasetDict", "IterableDataset", "IterableDatasetDict", "Column"),
    "pandas": ("DataFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch", "Array", "ChunkedArray"),
}
COLUMN_KINDS = ("Column", "Series", "Array", "ChunkedArray")
NAME = re.compile(r"<[\w .-]+>")
"""What stands for an object in messages, results and published recipes."""


def table_kind(value: object) -> str | None:
    """Returns the name of the library class that a value belongs to, or None for any other value.

    Nothing is imported: a caller who holds such a value has imported its library already.
    """
    for library, kinds in _TABLES.items():
        for kind in kinds:
            if isinstance(value, getattr(sys.modules.get(library), kind, ())):
                return kind
    return None


def holds_rows(value: object) -> bool:
    """Says whether a value is a table, or a list or other series of rows."""
    # Another library's table, such as polars', gives its columns when it is iterated.
    is_single = isinstance(value, str | bytes | Mapping | BaseModel) or hasattr(value, "columns")
    return table_kind(value) is not None or (isinstance(value, Iterable) and not is_single)


class InMemory(str):
    """The path of a source whose rows are an object: a name such as `<DataFrame>`, with the object.

    Being a string, it serves wherever a path is shown or stored. Only the name is pickled, so the
    rows never travel to a worker inside the settings.
    """

    rows: Any

    def __new__(cls, rows: Any, number: int | None = None) -> Self:
        """Names an object. `number` tells apart the objects of one list."""
        kind = table_kind(rows)
        info = rows.info if kind in ("Dataset", "IterableDataset") else None
        # A Dataset that was loaded from files is named after their format, which says nothing.
        title = info.dataset_name if info and info.dataset_name != info.builder_name else None
        words = " ".join(str(word) for word in (kind or "list", title, number) if word)
        path = super().__new__(cls, "<" + re.sub(r"[^\w .-]", "-", words) + ">")
        path.rows = rows if kind or isinstance(rows, list) else list(rows)
        return path

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and getattr(other, "rows", self.rows) is self.rows

    def __hash__(self) -> int:
        return super().__hash__()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def __deepcopy__(self, memo: object) -> Self:
        return self
