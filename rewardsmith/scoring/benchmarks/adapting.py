"""Reads rows through the adapter that recognises them, and sets aside the few that are unfit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rewardsmith.errors import InputError
from rewardsmith.schemas.evaluation import Case, Key, Rule
from rewardsmith.schemas.results import SetAside
from rewardsmith.schemas.source import Source
from rewardsmith.scoring.benchmarks import shapes
from rewardsmith.scoring.benchmarks.adapters import roster
from rewardsmith.scoring.benchmarks.adapters.base import Adapter
from rewardsmith.scoring.benchmarks.rows import Row, Unscorable, quote
from rewardsmith.scoring.grouping import grouped

_MOST_SET_ASIDE = 0.05  # of one file's rows. The worst published file has about 1%


class Adapted(NamedTuple):
    adapter: Adapter
    rule: Rule
    cases: list[Case]
    set_aside: dict[Key, SetAside]
    """For each item that is not among the cases, its row."""
    notes: list[str]


def adapted(rows: Sequence[Row], source: Source) -> Adapted:
    adapter = roster.for_rows(rows)
    items = shapes.with_lists([item for row in rows for item in _items(adapter, row, source)])
    rule, keys = adapter.rule(items), shapes.keys_of(items, source)
    if adapter.has_unique_ids:
        _refuse_repeats(keys, items)
    cases: dict[int, Case] = {}
    faults: dict[str, Unscorable] = {}
    for at, (item, key) in enumerate(zip(items, keys, strict=True)):
        try:
            cases[at] = shapes.case_of(item, key, source)
            adapter.check(item, cases[at])
        except Unscorable as error:
            if not adapter.sets_aside:
                raise
            faults.setdefault(item.where, error)
    _refuse_many(faults, rows)
    kept = [at for at in cases if items[at].where not in faults]
    set_aside = {
        key: SetAside(subset=key[1], where=item.where, cause=faults[item.where].cause)
        for item, key in zip(items, keys, strict=True)
        if item.where in faults
    }
    found, notes = shapes.numbered([cases[at] for at in kept], [items[at] for at in kept])
    return Adapted(adapter, rule, found, set_aside, notes)


def _items(adapter: Adapter, row: Row, source: Source) -> list[Row]:
    named = {name: row.get(name) for name in (source.field, source.id_field, "source") if name}
    present = {name: cell for name, cell in named.items() if cell is not None}
    return [replace(row, cells=present | cells) for cells in adapter.items(row)]


def _refuse_repeats(keys: Sequence[Key], items: Sequence[Row]) -> None:
    first: dict[Key, Row] = {}
    for key, item in zip(keys, items, strict=True):
        if (seen := first.setdefault(key, item)) is not item:
            raise item.error(
                f"the id {quote(key[2])} is also at {seen.where}, and would count twice. Name "
                "only the benchmark's data files, or give each row its own id."
            )


def _refuse_many(faults: Mapping[str, Unscorable], rows: Sequence[Row]) -> None:
    sizes = Counter(row.file for row in rows)
    for file, unfit in grouped((r for r in rows if r.where in faults), lambda r: r.file).items():
        if len(unfit) > max(_MOST_SET_ASIDE * sizes[file], 1) or len(unfit) == sizes[file]:
            raise InputError(
                f"{faults[unfit[0].where]} Of this file's {sizes[file]:,} rows, {len(unfit):,} "
                f"cannot be scored, and at most {_MOST_SET_ASIDE:.0%} are set aside."
            )
