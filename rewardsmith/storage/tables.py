"""Defines references to rows, which are small enough to send to a worker that reads them."""

from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.storage import files


class Rows(Protocol):
    @property
    def rows(self) -> int: ...

    def read(self) -> pa.Table: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Inline:
    """Rows that travel with their reference."""

    table: pa.Table

    @property
    def rows(self) -> int:
        return len(self.table)

    def read(self) -> pa.Table:
        return self.table


@dataclass(frozen=True)
class InFile:
    """A Parquet file, or one of its row groups."""

    url: str
    rows: int
    group: int | None = None

    def read(self) -> pa.Table:
        with files.open_read(self.url) as file:
            parquet = pq.ParquetFile(file)
            if self.group is None:
                return parquet.read(use_threads=False)
            return parquet.read_row_group(self.group, use_threads=False)
