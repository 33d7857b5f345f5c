"""Transforms that look at all the rows together, and then decide about single ones.

Only a few keys of each row are shuffled. The decisions come back to the rows as a side input.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.curation import decisions
from rewardsmith.schemas.records import Drop
from rewardsmith.storage import files
from rewardsmith.storage.tables import InFile, Inline, Rows
from rewardsmith.transforms.base import Batch, Transform

BUCKET = "bucket"
Keyed = tuple[int, tuple[int, Rows]]
"""A bucket, with a batch's number and that batch's keys in the bucket."""


def with_members(batch: Batch) -> pa.Table:
    """Gives a batch's rows, each with the number by which a decision can name it."""
    members = pa.arange(batch.first_member, batch.first_member + len(batch.table))
    return batch.table.append_column(decisions.MEMBER, members)


def split_by(numbers: Any, buckets: int) -> list[Any]:
    """Lists, for each bucket, the positions that have its number."""
    order = np.argsort(numbers, kind="stable")
    bounds = np.searchsorted(numbers[order], np.arange(buckets + 1))
    return [order[low:high] for low, high in pairwise(bounds)]


class Regroup(Transform):
    """Brings the keys of all batches together, and gives a batch for each bucket."""

    @property
    def buckets(self) -> int:
        return 1

    def keys(self, batch: Batch) -> pa.Table:
        """Picks what has to be seen together, with a column `bucket` if there are several."""
        raise NotImplementedError

    def combine(self, keys: pa.Table) -> pa.Table:
        """Handles all the keys of one bucket, which come in the order of their batches."""
        raise NotImplementedError

    def apply_to(self, batches: Any, *side: Any) -> Any:
        return (
            batches
            | "Keys" >> self.call(Regroup.scatter, side, tuple[int, Any])
            | beam.GroupByKey()
            | "Combine" >> self.call(Regroup.gather, side, Batch)
        )

    def run(self, batches: Sequence[Batch]) -> list[Batch]:
        """Runs in this process, without a pipeline."""
        buckets = defaultdict(list)
        for bucket, keys in (keyed for batch in batches for keyed in self.scatter(batch)):
            buckets[bucket].append(keys)
        return [made for group in buckets.items() for made in self.gather(group)]

    def scatter(self, batch: Batch) -> list[Keyed]:
        keys = self.keys(batch)
        parts = [keys]
        if BUCKET in keys.column_names:
            positions = split_by(keys[BUCKET].to_numpy(), self.buckets)
            parts = [*map(keys.drop_columns(BUCKET).take, positions)]
        folder = self.runtime.spill_to
        held = _spilled(parts, folder, batch.number) if folder else map(Inline, parts)
        return [(bucket, (batch.number, rows)) for bucket, rows in enumerate(held)]

    def gather(self, grouped: tuple[int, Iterable[tuple[int, Rows]]]) -> Iterator[Batch]:
        bucket, parts = grouped[0], dict(grouped[1])  # a runner may deliver a batch twice
        yield Batch(self.combine(joined(parts[number] for number in sorted(parts))), bucket)


def _spilled(parts: Sequence[pa.Table], folder: str, number: int) -> Iterable[Rows]:
    """Writes a row group for each bucket. The embedded runner's shuffle cannot leave memory."""
    url = files.join(folder, f"{number:05}.parquet")
    with (
        files.open_write(url) as file,
        pq.ParquetWriter(file, parts[0].schema, use_dictionary=False) as writer,
    ):
        for part in parts:
            writer.write_table(part, row_group_size=max(len(part), 1))
    return [InFile(url, len(part), group) for group, part in enumerate(parts)]


def joined(parts: Iterable[Rows]) -> pa.Table:
    """Joins tables. One with no columns stands for no rows of any kind."""
    tables = [part.read() for part in parts]
    table = pa.concat_tables([t for t in tables if t.num_columns] or tables).combine_chunks()
    del tables
    pa.default_memory_pool().release_unused()  # or the parts' memory stays out of numpy's reach
    return table


@lru_cache(maxsize=1)  # every batch needs them, and some runners set a DoFn up anew for each
def _by_member(found: Sequence[Rows]) -> pa.Table | None:
    table = joined(found)
    return table.sort_by(decisions.MEMBER) if table.num_columns else None


def found_about(batch: Batch, found: Sequence[Rows]) -> pa.Table | None:
    """Gives what the pass before found about a batch's rows, from the batch or the side input."""
    if not found or (table := _by_member(found)) is None:
        return batch.found
    ends = batch.first_member, batch.first_member + len(batch.table)
    low, high = np.searchsorted(table[decisions.MEMBER].to_numpy(), ends)
    return table[low:high]


class ApplyDecisions(Transform):
    """Changes the rows as the pass before it decided."""

    otherwise: Drop | None = None
    """What becomes of the rows that no decision names."""

    def process(self, batch: Batch) -> Batch:
        decided = found_about(batch, self.found)
        return batch.with_table(
            decisions.apply(batch.table, batch.first_member, decided, self.otherwise)
        )


class MultiPass(Transform):
    """A transform that is made of its `passes`."""

    def apply_to(self, batches: Any, *side: Any) -> Any:
        for number, step in enumerate(self.passes(), 1):
            made = batches | f"Pass {number}" >> beam.ptransform_fn(_apply)(step, side)
            side = (beam.pvalue.AsList(made | f"Result {number}" >> beam.Map(_as_rows)),)
        return made

    def run(self, batches: Sequence[Batch]) -> list[Batch]:
        """Runs every pass in this process, without a pipeline."""
        surveys: Sequence[Any]
        *surveys, last = self.passes()
        found: list[Rows] = []
        for survey in surveys:
            found = [*map(_as_rows, survey.bound(found).run(batches))]
        return [*map(last.bound(found).process, batches)]


def _apply(batches: Any, step: Transform, side: Sequence[Any]) -> Any:
    return step.apply_to(batches, *side)


def _as_rows(batch: Batch) -> Any:
    return Inline(batch.table)


class Decide(MultiPass):
    """Has `deciding` see all the rows, and applies the table of decisions that it gives."""

    deciding: Regroup
    otherwise: Drop | None = None

    def passes(self) -> Sequence[Transform]:
        return [self.deciding, ApplyDecisions(self.otherwise)]
