"""Which stages made up a work folder's latest build, and what became of a row in them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Assembled, Injected, Item, Prompt
from rewardsmith.storage import files
from rewardsmith.storage.shards import Stage, kept_rows
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.hashing import text_id

_LEDGER = "ledger.json"
_MOST_ROWS = 20


def record(work: WorkFolder, chains: Mapping[str, Sequence[Stage]]) -> None:
    """`chains` lists, for each unit, the stages that its rows go through."""
    listed = {
        unit: [[stage.name, stage.fingerprint] for stage in stages]
        for unit, stages in chains.items()
    }
    files.write_json(work.path(_LEDGER), listed)


def _chains(work: str | os.PathLike[str]) -> dict[str, list[Stage]]:
    opened = WorkFolder.open(work, create=False)
    listed = files.read_json_or_none(opened.path(_LEDGER))
    if not listed:
        raise InputError(f"{work} holds no build yet. Run `rewardsmith build` with it first.")
    return {unit: [opened.stage_at(*stage) for stage in stages] for unit, stages in listed.items()}


def items_in(tables: Iterable[pa.Table]) -> Iterator[Item]:
    """The items of the `Assembled` rows that a stage kept."""
    for table in tables:
        for row in arrow.from_table(Assembled, kept_rows(table)):
            yield from row.items


def balanced_items(work: str | os.PathLike[str]) -> Iterator[Item]:
    """The latest build's items, from before any review was applied."""
    stages = [s for own in _chains(work).values() for s in own if s.name.startswith("balance")]
    return items_in(stage.read(name) for stage in stages for name in stage.markers())


@dataclass(frozen=True)
class Fate:
    """How far one input row got."""

    unit: str
    passed: tuple[str, ...]
    """The stages that kept it."""
    dropped_at: str | None
    prompt: Prompt
    """The row as its last stage left it, with `drop` and all other evidence."""


def _rows(stage: Stage, wanted: pc.Expression) -> Iterator[Prompt]:
    for name in stage.markers():
        table = stage.read(name).filter(wanted)
        record = (
            Assembled
            if "offers" in table.column_names
            else Injected
            if "sweeps" in table.column_names
            else Prompt
        )
        yield from arrow.from_table(record, table)


def _follow(unit: str, stages: Sequence[Stage], wanted: pc.Expression) -> list[Fate]:
    fates: dict[tuple[str, str, int], Fate] = {}
    for number, stage in enumerate(stages):
        for row in islice(_rows(stage, wanted), None if number else _MOST_ROWS):
            key = (row.source, row.file, row.row)
            if not number or key in fates:
                passed = tuple(before.name for before in stages[: number + (row.drop is None)])
                fates[key] = Fate(unit, passed, stage.name if row.drop else None, row)
        going = [fate.prompt.id for fate in fates.values() if not fate.dropped_at]
        if not going:
            break
        wanted = pc.field("id").isin(pa.array(going))
    return list(fates.values())


def explain(work: str | os.PathLike[str], query: str) -> list[Fate]:
    """The fate of each row that `query` names, up to 20 a unit.

    It may be a prompt's id, its id in its source, an item's id, or part of its text.
    """
    if not query.strip():
        raise InputError("Give an id, or part of a prompt's text.")
    chains = _chains(work)
    ids = [query, text_id(query)]
    if re.fullmatch(r"[0-9a-f]{20}|(ref|tied):\d+", query):
        ids += (id for stages in chains.values() for id in _owners(stages[-1], query))
    by_id = pc.field("id").isin(pa.array(ids)) | (pc.field("source_id") == query)
    pattern = r"\s+".join(
        re.sub(r"([^\w\x80-\U0010ffff])", r"\\\1", word) for word in query.split()
    )
    for wanted in (by_id, pc.match_substring_regex(pc.field("text"), pattern, ignore_case=True)):
        if fates := [
            fate for unit, stages in chains.items() for fate in _follow(unit, stages, wanted)
        ]:
            return fates
    return []


def published_ids(table: pa.Table) -> dict[str, set[str]]:
    """By the id of each prompt: the ids by which a release knows what it gave."""
    found = {}
    columns = [c for c in ("id", "offers", "sweeps", "edits") if c in table.column_names]
    for row in table.select(columns).to_pylist():
        made = [
            *(item for offer in row.get("offers", ()) for item in offer["items"]),
            *(one for own in row.get("sweeps", ()) for one in own["needles"] + own["controls"]),
            *row.get("edits", ()),
        ]
        found[row["id"]] = {one[key] for one in made for key in ("id", "haystack_id") if key in one}
    return found


def _owners(stage: Stage, published_id: str) -> Iterator[str]:
    """The prompts behind an id that only the release has."""
    for name in stage.markers():
        yield from (
            id for id, own in published_ids(stage.read(name)).items() if published_id in own
        )
