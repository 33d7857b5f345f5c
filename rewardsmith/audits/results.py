"""Turns the evidence of a finished scan into verdicts and counts. Nothing is scanned here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rewardsmith.decontam.references import Evals
from rewardsmith.schemas import arrow
from rewardsmith.schemas.policy import Policy
from rewardsmith.schemas.records import Match
from rewardsmith.schemas.summary import EvalSummary, Outcomes, Scanned, SourceSummary, UncheckedRow
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.inputs import Inputs, Plan
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import place_of
from rewardsmith.storage.shards import Output
from rewardsmith.text import tokens as tk

CLEAN = "clean"
_LISTED_ROWS, _TOKENIZED_AT_ONCE = 1000, 10_000
_MATCH_COLUMNS = [
    "eval", "reference_id", "kind", "method", "score", "verdict", "turn",
    "prompt_start", "prompt_end", "reference_start", "reference_end", "field",
]  # fmt: skip


@dataclass
class Hit:
    """A row that has evidence."""

    source: str
    row: int
    source_id: str
    texts: tuple[str, ...]
    matches: list[Match]

    @property
    def verdict(self) -> str:
        found = {match.verdict for match in self.matches}
        return next(filter(found.__contains__, ("contaminated", "suspect")), "clean")

    @property
    def leaks(self) -> list[Match]:
        return [match for match in self.matches if match.verdict == "contaminated"]


@dataclass
class SourceResult:
    plan: Plan
    clean_copy: str
    hits: list[Hit] = field(default_factory=list)
    unchecked: list[UncheckedRow] = field(default_factory=list)

    def add(self, shard: pa.Table, policy: Policy) -> None:
        """Takes in the rows of a shard that have evidence, or that were not checked."""
        name, column = self.plan.input.file.name, self.plan.input.extractor.shape.field
        for row in arrow.from_table(Scanned, shard.filter(shard["row"].is_valid())):
            assert row.row is not None
            if row.drop:
                place, reason = place_of(name, row.line, row.row), row.drop.reason
                cause = row.drop.evidence or "it has no text"
                self.unchecked.append(
                    UncheckedRow(source=name, row=row.row, place=place, reason=reason, cause=cause)
                )
            else:
                id = row.source_id or str(row.row)
                matches = (replace(m, field=m.field or column) for m in row.matches or ())
                self.hits.append(Hit(name, row.row, id, row.texts or (), policy.apply(matches)))

    def rows_to_remove(self) -> set[int]:
        """Returns the leaks, and the rows that could not be read and so may hold one."""
        unreadable = {row.row for row in self.unchecked if row.reason == UNREADABLE}
        return unreadable | {hit.row for hit in self.hits if hit.leaks}

    def summary(self) -> SourceSummary:
        verdicts, rows = Counter(hit.verdict for hit in self.hits), self.plan.rows
        return SourceSummary(
            name=self.plan.input.file.name,
            digest=self.plan.digest,
            clean_copy=self.clean_copy,
            rows=rows,
            contaminated=verdicts["contaminated"],
            suspect=verdicts["suspect"],
            clean=rows - len(self.unchecked) - verdicts["contaminated"] - verdicts["suspect"],
            not_checked=len(self.unchecked),
            by_eval=_rows_by_eval(self.hits),
        )


@dataclass
class Results:
    """What an audit found in all its files."""

    sources: list[SourceResult]
    companions: dict[str, Location]
    """The files that a saved data set needs beside its clean copy, by their paths there."""

    @classmethod
    def collect(cls, inputs: Inputs, scan: Output, policy: Policy) -> Self:
        """Reads `scan`, which has one shard for each piece of each plan, in order."""
        copies = _clean_names([*(plan.input.file for plan in inputs.plans), *inputs.companions])
        sources, shards = [*map(SourceResult, inputs.plans, copies)], iter(scan.markers.items())
        for source in sources:
            for shard, marker in islice(shards, len(source.plan.pieces)):
                if marker.statistics.findings:
                    source.add(scan.folder.read(shard), policy)
        return cls(sources, dict(zip(copies[len(sources) :], inputs.companions, strict=True)))

    @property
    def hits(self) -> list[Hit]:
        return [hit for source in self.sources for hit in source.hits]

    @property
    def unchecked(self) -> list[UncheckedRow]:
        return [row for source in self.sources for row in source.unchecked]

    def counts(self, evals: Evals) -> dict[str, Any]:
        """Returns the fields of the `Summary` that follow from the verdicts."""
        sources = [source.summary() for source in self.sources]
        unchecked = sorted(self.unchecked, key=lambda row: row.reason != UNREADABLE)
        return {
            **{name: sum(getattr(s, name) for s in sources) for name in Outcomes.model_fields},
            "unreadable": sum(row.reason == UNREADABLE for row in unchecked),
            "unchecked_rows": unchecked[:_LISTED_ROWS],
            "sources": sources,
            "evals": list(_eval_summaries(evals, self.hits)),
        }

    def alarms(self) -> Iterator[str]:
        for source in map(SourceResult.summary, self.sources):
            if source.rows >= 20 and source.contaminated > source.rows / 2:
                yield (
                    f"Over half of {source.name} is contaminated. Before you use its clean copy, "
                    "read some pairs in the report and check that the right column was compared."
                )

    def matches_table(self) -> pa.Table:
        """Lists the matches in order of source and row, and within a row strongest first."""
        pairs = [(hit, match) for hit in self.hits for match in hit.matches]
        places = {
            name: pa.array([getattr(hit, name) for hit, _ in pairs], _arrow_type(name))
            for name in ("source", "row", "source_id")
        }
        evidence = arrow.to_table(Match, [match for _, match in pairs])
        return pa.table(places | {name: evidence[name] for name in _MATCH_COLUMNS})

    def unchecked_table(self) -> pa.Table:
        schema = pa.schema((name, _arrow_type(name)) for name in UncheckedRow.model_fields)
        return pa.Table.from_pylist([row.model_dump() for row in self.unchecked], schema)


def _arrow_type(column: str) -> pa.DataType:
    return pa.int64() if column == "row" else pa.string()


def _clean_names(locations: Sequence[Location]) -> list[str]:
    """Names each file's clean copy. Sources whose files would collide get a folder each."""
    if len({location.relative for location in locations}) == len(locations):
        return [f"{CLEAN}/{location.relative}" for location in locations]
    sources = list(dict.fromkeys(location.source for location in locations))
    return [f"{CLEAN}/{sources.index(at.source) + 1}/{at.relative}" for at in locations]


def _too_short(references: pa.Table) -> Iterator[dict[str, str]]:
    """Yields the references that have no shingle."""
    for some in references.to_batches(_TOKENIZED_AT_ONCE):
        lengths = np.diff(tk.tokenize(some["text"]).offsets)
        yield from some.filter(lengths < tk.SHINGLE).to_pylist()


def _eval_summaries(evals: Evals, hits: Sequence[Hit]) -> Iterator[EvalSummary]:
    prompts = _rows_by_eval(hits)
    leaked = _ids_by_eval((match.eval, match.reference_id) for hit in hits for match in hit.leaks)
    table = evals.references.table
    items = _ids_by_eval(zip(table["eval"].to_pylist(), table["id"].to_pylist(), strict=True))
    short = [*_too_short(table)]
    for record in evals.records:
        name = record.name
        yield EvalSummary(
            name=name,
            files=record.files,
            items=items[name],
            leaked_items=leaked[name],
            leaked_share=leaked[name] / items[name],
            prompts=prompts[name],
            whole_prompt_only=[row["id"] for row in short if row["eval"] == name],
        )


def _ids_by_eval(items: Iterable[tuple[str, str]]) -> Counter[str]:
    return Counter(name for name, _ in set(items))


def _rows_by_eval(hits: Iterable[Hit]) -> Counter[str]:
    return Counter(name for hit in hits for name in sorted({match.eval for match in hit.leaks}))
