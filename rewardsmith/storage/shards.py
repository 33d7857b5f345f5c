"""Stores a stage's output as Parquet shards, each followed by a marker that holds its counts.

A shard has a fixed name and appears atomically, so making it twice is harmless. A stage's folder
is named after its fingerprint, so a change of recipe runs only the stages that it touches.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rewardsmith.errors import RunInterrupted
from rewardsmith.schemas import arrow
from rewardsmith.schemas.judge_calls import without_calls
from rewardsmith.schemas.manifest import Count
from rewardsmith.schemas.statistics import Statistics, later_attempts
from rewardsmith.storage import files, sealed
from rewardsmith.storage.tables import Rows

R = TypeVar("R")
MARKER = ".done.json"


class Marker(BaseModel):
    fingerprint: str
    entered: int
    kept: int
    dropped: Counter[str]
    checksum: int | None = None
    """Of the shard's file. The first work folders of format 1 have none."""
    statistics: Statistics = Statistics()


def kept_rows(table: pa.Table) -> pa.Table:
    if "drop" not in table.column_names or table["drop"].null_count == len(table):
        return table
    return table.filter(table["drop"].is_null())


def drop_counts(table: pa.Table) -> Counter[str]:
    """Counts a table's dropped rows by reason."""
    if "drop" not in table.column_names:
        return Counter()
    reasons = pc.struct_field(table["drop"].drop_null(), "reason")
    return Counter({row["values"]: row["counts"] for row in pc.value_counts(reasons).to_pylist()})


def counted(stage: str, unit: str, entered: int, dropped: Mapping[str, int]) -> Count:
    """Makes a line of the funnel, with the commonest reason first."""
    ranked = dict(sorted(dropped.items(), key=lambda pair: (-pair[1], pair[0])))
    kept = entered - sum(dropped.values())
    return Count(stage=stage, unit=unit, entered=entered, kept=kept, dropped=ranked)


def shard_name(number: int) -> str:
    return f"{number:05}"


@dataclass(frozen=True)
class StageFolder:
    name: str
    url: str
    fingerprint: str

    @classmethod
    def within(cls, work: str, name: str, fingerprint: str) -> Self:
        return cls(name, files.join(work, "stages", f"{name}-{fingerprint[:16]}"), fingerprint)

    def write(self, shard: str, table: pa.Table, statistics: Statistics) -> None:
        url, dropped = files.join(self.url, f"{shard}.parquet"), drop_counts(table)
        marker = Marker(
            fingerprint=self.fingerprint,
            entered=len(table),
            kept=len(table) - dropped.total(),
            dropped=dropped,
            checksum=sealed.write_table(url, table, use_dictionary=["source", "file"]),
            statistics=statistics,
        )
        record = marker.model_dump(mode="json", exclude_defaults=True)
        sealed.write(files.join(self.url, shard + MARKER), record)

    def read(self, shard: str, columns: list[str] | None = None) -> pa.Table:
        url, marker = files.join(self.url, f"{shard}.parquet"), self._marker(shard)
        if marker and (table := sealed.read_table(url, marker.checksum, columns)) is not None:
            return table
        self.forget(shard)
        raise RunInterrupted(
            f"Shard {shard} of stage '{self.name}' is damaged. Run the command again to remake it."
        )

    def forget(self, shard: str) -> None:
        """Has the next run make a shard again."""
        files.remove(files.join(self.url, shard + MARKER))

    def marked(self) -> list[str]:
        """Lists the shards that have a marker, in the order of their numbers."""
        markers = (name for name in files.names_in(self.url) if name.endswith(MARKER))
        return sorted((name.removesuffix(MARKER) for name in markers), key=lambda n: (len(n), n))

    def _marker(self, shard: str) -> Marker | None:
        record = sealed.read(files.join(self.url, shard + MARKER)) or {}
        return Marker(**record) if record.get("fingerprint") == self.fingerprint else None

    def markers(self) -> dict[str, Marker]:
        """Reads the markers of the finished shards. A damaged one counts as unfinished."""
        return {name: found for name in self.marked() if (found := self._marker(name))}

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Reads every row, dropped ones too."""
        return (self.read(name, columns) for name in self.markers())


@dataclass(frozen=True)
class _Slices:
    folder: StageFolder
    parts: tuple[tuple[str, int, int], ...]
    """(shard, first kept row, how many)."""

    @property
    def rows(self) -> int:
        return sum(count for _, _, count in self.parts)

    def read(self) -> pa.Table:
        tables = [
            kept_rows(without_calls(self.folder.read(name))).slice(start, count)
            for name, start, count in self.parts
        ]
        return pa.concat_tables(tables).combine_chunks()

    def fingerprint(self) -> object:
        return [self.folder.fingerprint, self.parts]


@dataclass(frozen=True)
class Shard:
    """All the rows of one shard, dropped ones too."""

    folder: StageFolder
    name: str
    rows: int

    def read(self) -> pa.Table:
        return self.folder.read(self.name)


@dataclass(frozen=True)
class Output:
    """A finished stage."""

    folder: StageFolder
    markers: dict[str, Marker]
    fresh: frozenset[str] = frozenset()
    """The shards that this run made, as opposed to found."""

    @property
    def kept(self) -> int:
        return sum(marker.kept for marker in self.markers.values())

    @cached_property
    def statistics(self) -> Statistics:
        return sum((marker.statistics for marker in self.markers.values()), Statistics())

    @property
    def paid(self) -> Counter[str]:
        """The model calls that this run made, by purpose."""
        return sum((self.markers[name].statistics.calls.paid for name in self.fresh), Counter())

    def fingerprint(self) -> object:
        """Identifies its rows, which also change if a request is answered at a later attempt."""
        return [self.folder.fingerprint, sorted(later_attempts(self.statistics.calls.used))]

    def count(self, unit: str) -> Count:
        dropped = sum((marker.dropped for marker in self.markers.values()), Counter[str]())
        return counted(self.folder.name, unit, self.kept + dropped.total(), dropped)

    def shards(self) -> list[Shard]:
        return [Shard(self.folder, name, marker.entered) for name, marker in self.markers.items()]

    def batches(self, rows: int | None = None) -> list[Rows]:
        """Cuts the kept rows into a batch for each shard, or into batches of `rows` rows."""
        groups: list[list[tuple[str, int, int]]] = []
        room = 0
        for name, marker in self.markers.items():
            start = 0
            while start < marker.kept:
                if not room:
                    groups.append([])
                    room = rows or marker.kept
                count = min(room, marker.kept - start)
                groups[-1].append((name, start, count))
                start, room = start + count, room - count
        return [_Slices(self.folder, tuple(parts)) for parts in groups]

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Reads every row, dropped ones too."""
        return (self.folder.read(name, columns) for name in self.markers)

    def column(self, name: str) -> list[str]:
        """Reads one column of the kept rows."""
        tables = self.tables([name, "drop"])
        return [value for table in tables for value in kept_rows(table)[name].to_pylist()]

    def records(self, record: type[R]) -> Iterator[R]:
        """Reads the kept rows."""
        for table in self.tables():
            yield from arrow.from_table(record, kept_rows(table))
