"""Runs public transforms in this process on an object, as `decontaminate` and `deduplicate`."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.in_memory import holds_rows
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.records import Prompt
from rewardsmith.schemas.source import Given
from rewardsmith.sources import objects
from rewardsmith.transforms import Decontaminate, Deduplicate
from rewardsmith.transforms.base import Batch
from rewardsmith.transforms.rows import RowTransform

Data = TypeVar("Data")
_ID = re.compile(r"\b[0-9a-f]{20}$")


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
    batches = transform.run([*_batches(data, transform)])
    result = _filtered(data, batches)
    ids = enumerate(id for batch in batches for id in batch.table["id"].to_pylist())
    gone = {drop["row"] for drop in result.drops}
    kept = {id: f"row {row}" for row, id in ids if row not in gone}
    for drop in result.drops:
        drop["evidence"] = _ID.sub(lambda id: kept.get(id[0], id[0]), drop["evidence"])
    return result


def _held(data: Any) -> Any:
    """Gives an object that can be read twice, and refuses a path."""
    if isinstance(data, str | os.PathLike):
        raise InputError(
            "Pass the rows as a Dataset, a DataFrame or a list. Load a file first, or give it to "
            "`rewardsmith.audit`."
        )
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
        for at, prompt in zip(noted, arrow.from_table(Prompt, table.take(noted)), strict=True):
            row = {"row": first + int(at), "text": prompt.text}
            drops += [row | asdict(prompt.drop)] if prompt.drop else []
            matches += (row | asdict(m) for m in prompt.matches or () if m.verdict != "clean")
        first += len(table)
    return Filtered(objects.take(data, kept), drops, matches, first)
