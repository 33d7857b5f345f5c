"""Turning the evidence of a finished scan into verdicts and counts. Nothing is scanned here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from rewardsmith.decontam.references import Evals
from rewardsmith.schemas import arrow
from rewardsmith.schemas.policy import Policy
from rewardsmith.schemas.records import Match, Scanned
from rewardsmith.schemas.summary import EvalSummary, Outcomes, SourceSummary, UncheckedRow
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.locate import Location
from rewardsmith.sources.pieces import Plan
from rewardsmith.sources.places import place_of
from rewardsmith.storage.shards import Output
from rewardsmith.text import tokens as tk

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
        return next(
            (verdict for verdict in ("contaminated", "suspect") if verdict in found), "clean"
        )

    @property
    def leaks(self) -> list[Match]:
        return [match for match in self.matches if match.verdict == "contaminated"]


@dataclass
class SourceResult:
    plan: Plan
    clean_copy: str
    hits: list[Hit] = field(default_factory=list)
    unchecked: list[UncheckedRow] = field(default_factory=list)

    def rows_to_remove(self) -> set[int]:
        """A row that could not be read may hold a leak, so it has no place in `clean/`."""
        unreadable = {row.row for row in self.unchecked if row.reason == UNREADABLE}
        return unreadable | {hit.row for hit in self.hits if hit.leaks}

    def summary(self) -> SourceSummary:
        verdicts, rows = Counter(hit.verdict for hit in self.hits), self.plan.rows
        return SourceSummary(
            name=self.plan.input.location.name,
            digest=self.plan.digest,
            clean_copy=f"clean/{self.clean_copy}",
            rows=rows,
            contaminated=verdicts["contaminated"],
            suspect=verdicts["suspect"],
            clean=rows - len(self.unchecked) - verdicts["contaminated"] - verdicts["suspect"],
            not_checked=len(self.unchecked),
            by_eval=Counter(
                name for hit in self.hits for name in sorted({m.eval for m in hit.leaks})
            ),
        )


def clean_names(locations: Sequence[Location]) -> list[str]:
    """Each file's path in `clean/`. Sources whose files would collide get a folder each."""
    if len({location.relative for location in locations}) == len(locations):
        return [location.relative for location in locations]
    sources = list(dict.fromkeys(location.source for location in locations))
    return [f"{sources.index(location.source) + 1}/{location.relative}" for location in locations]


def collect(
    plans: Sequence[Plan], copies: Sequence[str], scan: Output, policy: Policy
) -> list[SourceResult]:
    """`scan` has one shard for each piece of each plan, in order."""
    shards = iter(scan.markers.items())
    results = [SourceResult(plan, copy) for plan, copy in zip(plans, copies, strict=False)]
    for result in results:
        name = result.plan.input.location.name
        for shard, marker in islice(shards, len(result.plan.pieces)):
            if not marker.statistics.findings:
                continue
            table = scan.folder.read(shard)
            for row in arrow.from_table(Scanned, table.filter(table["row"].is_valid())):
                assert row.row is not None
                if row.drop:
                    where, cause = (
                        place_of(name, row.line, row.row),
                        row.drop.evidence or "it has no text",
                    )
                    result.unchecked.append(
                        UncheckedRow(
                            source=name,
                            row=row.row,
                            place=where,
                            reason=row.drop.reason,
                            cause=cause,
                        )
                    )
                else:
                    id = row.source_id or str(row.row)
                    column = result.plan.input.extractor.shape.field
                    matches = (replace(m, field=m.field or column) for m in row.matches or ())
                    result.hits.append(
                        Hit(name, row.row, id, row.texts or (), policy.apply(matches))
                    )
    return results


def totals(sources: Iterable[Outcomes]) -> dict[str, Any]:
    listed = list(sources)
    return {name: sum(getattr(source, name) for source in listed) for name in Outcomes.model_fields}


def matches_table(hits: Sequence[Hit]) -> pa.Table:
    """In order of source and row, and within a row strongest first."""
    pairs = [(hit, match) for hit in hits for match in hit.matches]
    own = {
        name: pa.array([getattr(hit, name) for hit, _ in pairs], kind)
        for name, kind in (("source", pa.string()), ("row", pa.int64()), ("source_id", pa.string()))
    }
    evidence = arrow.to_table(Match, [match for _, match in pairs])
    return pa.table(own | {name: evidence[name] for name in _MATCH_COLUMNS})


def unchecked_table(rows: Sequence[UncheckedRow]) -> pa.Table:
    schema = pa.schema(
        (name, pa.int64() if name == "row" else pa.string()) for name in UncheckedRow.model_fields
    )
    return pa.Table.from_pylist([row.model_dump() for row in rows], schema)


def eval_summaries(evals: Evals, hits: Sequence[Hit]) -> Iterator[EvalSummary]:
    leaked: dict[str, set[str]] = defaultdict(set)
    prompts = Counter[str]()
    for hit in hits:
        prompts.update({match.eval for match in hit.leaks})
        for match in hit.leaks:
            leaked[match.eval].add(match.reference_id)
    lengths = np.diff(tk.tokenize([reference.text for reference in evals.references]).offsets)
    short = [evals.references[i] for i in np.flatnonzero(lengths < tk.SHINGLE)]
    items = Counter(
        name for name, _ in {(reference.eval, reference.id) for reference in evals.references}
    )
    for record in evals.records:
        name = record.name
        yield EvalSummary(
            name=name,
            files=record.files,
            items=items[name],
            leaked_items=len(leaked[name]),
            leaked_share=len(leaked[name]) / items[name],
            prompts=prompts[name],
            whole_prompt_only=[reference.id for reference in short if reference.eval == name],
        )
