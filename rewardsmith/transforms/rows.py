"""The way in and out for a caller's own rows: dictionaries, strings or Arrow batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from itertools import groupby
from typing import Any, ClassVar

import apache_beam as beam
import pyarrow as pa

from rewardsmith.errors import InputError
from rewardsmith.sources import objects
from rewardsmith.transforms.base import Batch, Transform

ARROW = (pa.Table, pa.RecordBatch)


class RowTransform(Transform):
    """A transform that takes a caller's rows as well as `Batch`es.

    Rows are batched and read into a table, and the same DoFn then handles them.
    """

    batch_rows: ClassVar[int] = 5000
    _: KW_ONLY
    dropped: bool = False
    """Whether to give the rows that are left out, in place of the results."""

    def default_label(self) -> str:
        """Lets one pipeline ask for both the results and the dropped rows."""
        return type(self).__name__ + "(dropped)" * self.dropped

    def read(self, values: Sequence[Any]) -> pa.Table:
        """Reads a caller's rows as the table that `process` takes."""
        raise NotImplementedError

    def prepared(self, batches: Any) -> Any:
        """Adds the steps that a build would have run before this one."""
        return batches

    def results(self, batch: Batch) -> Iterable[Any]:
        """Gives what a processed batch yields for the caller."""
        kept = batch.table["drop"].is_null().to_numpy().nonzero()[0]
        return as_elements(taken(batch.originals, kept))

    def expand(self, elements: Any) -> Any:
        if elements.element_type is Batch:
            return self.apply_to(elements)
        size = self.batch_rows
        batches = (
            elements
            | beam.BatchElements(size, size, element_size_fn=_size)
            | "Read" >> self.call(RowTransform._batches, (), Batch)
        )
        emit = _dropped if self.dropped else type(self).results
        return self.apply_to(self.prepared(batches)) | "Emit" >> self.call(emit, (), Any)

    def _batches(self, elements: list[Any]) -> Iterator[Batch]:
        size = self.batch_rows
        for is_arrow, alike in groupby(elements, lambda element: isinstance(element, ARROW)):
            for rows in alike if is_arrow else [list(alike)]:
                for originals in (rows[at : at + size] for at in range(0, len(rows), size)):
                    yield Batch(self.read(_as_read_from_a_file(originals)), originals=originals)


def _size(element: Any) -> int:
    return len(element) if isinstance(element, ARROW) else 1


def _as_read_from_a_file(originals: Any) -> list[Any]:
    """Gives rows as plain values, so that no text hides in an array, bytes or a Beam `Row`."""
    return [row for batch in objects.batches(originals) for row in batch]


def values_of(originals: Any) -> Sequence[Any]:
    values: Sequence[Any] = originals.to_pylist() if isinstance(originals, ARROW) else originals
    return values


def taken(originals: Any, positions: Any) -> Any:
    """Picks some of a caller's rows, in the form that they came in."""
    if isinstance(originals, ARROW):
        return originals.take(positions)
    return [originals[position] for position in positions]


def concatenated(parts: Sequence[Any]) -> Any:
    """Joins several batches of a caller's rows."""
    kinds = {(type(part), getattr(part, "schema", None)) for part in parts}
    if len(kinds) > 1:
        raise InputError("The input mixes rows and Arrow batches, or schemas. Give it one form.")
    if isinstance(parts[0], ARROW):
        return (pa.concat_tables if isinstance(parts[0], pa.Table) else pa.concat_batches)(parts)
    return [row for part in parts for row in part]


def as_elements(originals: Any) -> Iterable[Any]:
    """Gives rows one by one, or an Arrow batch whole unless it is empty."""
    if isinstance(originals, ARROW):
        return [originals] if len(originals) else []
    return list(originals)


def _dropped(_: Transform, batch: Batch) -> Iterator[dict[str, Any]]:
    """Gives each dropped row with its reason, its evidence and any matches."""
    found = batch.table.select(["drop", "matches"]).to_pylist()
    for row, cells in zip(values_of(batch.originals), found, strict=True):
        if cells["drop"]:
            yield {"row": row, **cells["drop"], "matches": cells["matches"] or []}
