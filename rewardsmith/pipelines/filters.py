"""Runs public transforms in this process on an object, as `decontaminate` and `deduplicate`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import count, islice
from typing import Any, Generic, TypeVar

import pyarrow as pa

from rewardsmith.curation.duplicates import NAME
from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.in_memory import holds_rows
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.records import Audited
from rewardsmith.schemas.source import Given
from rewardsmith.sources import objects
from rewardsmith.transforms import Decontaminate, Deduplicate
from rewardsmith.transforms.base import Batch
from rewardsmith.transforms.rows import RowTransform

Data = TypeVar("Data")


@dataclass(frozen=True, repr=False)
class Filtered(Displayed, Generic[Data]):
    """The rows that a filter kept, and why the others went. `row` counts the input's from 0."""

    clean: Data
    """The kept rows, in the input's type and order, with all its columns."""
    drops: list[dict[str, Any]]
    """For each row that went: `row`, `text`, `reason` and `evidence`."""
    matches: list[dict[str, Any]]
    """For each contaminated or suspect match: `row`, `text` and the fields of a `Match`."""
    rows: int
    """How many the input had."""

    def _headline(self) -> str:
        reasons = Counter(drop["reason"] for drop in self.drops).most_common()
        counts = [f"{self.rows - len(self.drops):,} kept", *(f"{n:,} {why}" for why, n in reasons)]
        return f"{self.rows:,} rows: {', '.join(counts)}"

    def _tables(self) -> Iterator[DisplayTable]:
        columns = ["row", "reason", "evidence", "text"]
        yield DisplayTable("Dropped", columns, ([*map(drop.get, columns)] for drop in self.drops))
        columns = ["row", "eval", "reference_id", "kind", "score", "text"]
        suspects = (match for match in self.matches if match["verdict"] == "suspect")
        yield DisplayTable("Suspect", columns, ([*map(match.get, columns)] for match in suspects))


def decontaminate(
    data: Data,
    against: Given,
    *,
    mode: Mode = "full",
    field: str | None = None,
    threshold: float | None = None,
    suspect: float | None = None,
    drop_suspects: bool = False,
) -> Filtered[Data]:
    """Removes the rows of a `Dataset`, a DataFrame or a list that hold an item of an eval.

    The options are those of `rewardsmith.transforms.Decontaminate`.

    Example:
        result = rewardsmith.decontaminate(dataset, against=["gsm8k.jsonl"], mode="lexical")
        result.clean, result.matches
    """
    data = _held(data)
    check = Decontaminate(
        against, field, mode=mode, threshold=threshold, suspect=suspect, drop_suspects=drop_suspects
    )
    return _filtered(data, map(check.process, _batches(data, check)))


def deduplicate(
    data: Data,
    *,
    field: str | None = None,
    threshold: float = 0.8,
    max_per_template: int | None = None,
) -> Filtered[Data]:
    """Removes the copies and near-copies from a `Dataset`, a DataFrame or a list.

    Of several rows with the same prompt, the first stays. The options are those of
    `rewardsmith.transforms.Deduplicate`.

    Example:
        unique = rewardsmith.deduplicate(dataset).clean
    """
    data = _held(data)
    transform = Deduplicate(field, threshold=threshold, max_per_template=max_per_template)
    return _filtered(data, transform.run([*_named_by_row(_batches(data, transform))]))


def _named_by_row(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Has the evidence for a copy give the position of the row that stays."""
    names = map("row {}".format, count())
    for batch in batches:
        column = pa.array(islice(names, len(batch.table)), pa.string())
        yield batch.with_table(batch.table.drop_columns(NAME).append_column(NAME, column))


def _held(data: Any) -> Any:
    """Gives an object that can be read twice, and refuses a path."""
    if isinstance(data, str | os.PathLike):
        raise InputError(
            "Pass the rows as a Dataset, a DataFrame or a list. Load a file first, or give it to "
            "`rewardsmith.audit`."
        )
    if isinstance(data, Filtered):
        raise InputError("That is the result of a filter. Pass its `clean` rows.")
    if not holds_rows(data):
        kind = type(data).__name__
        raise InputError(f"Pass a list of rows, a Dataset or a pandas DataFrame, not this {kind}.")
    return list(data) if isinstance(data, Iterator) else data


def _batches(data: Any, transform: RowTransform) -> Iterator[Batch]:
    for number, values in enumerate(objects.batches(data)):
        yield Batch(transform.read(values), number)


def _filtered(data: Data, batches: Iterable[Batch]) -> Filtered[Data]:
    kept, drops, matches, first = [], [], list[dict[str, Any]](), 0
    for table in (batch.table for batch in batches):
        is_dropped = table["drop"].is_valid().to_numpy()
        kept += (first + (~is_dropped).nonzero()[0]).tolist()
        noted = (is_dropped | table["matches"].is_valid().to_numpy()).nonzero()[0]
        for at, prompt in zip(noted, arrow.from_table(Audited, table.take(noted)), strict=True):
            text = prompt.text or "\n".join(found.text for found in prompt.strings or ())
            row = {"row": first + int(at), "text": text}
            drops += [row | asdict(prompt.drop)] if prompt.drop else []
            matches += (row | asdict(m) for m in prompt.matches or () if m.verdict != "clean")
        first += len(table)
    return Filtered(objects.take(data, kept), drops, matches, first)
