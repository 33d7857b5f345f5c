"""Says what changed between two releases, and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from rewardsmith.recipes.load import keys_of
from rewardsmith.recipes.recipe import MAKES_ROWS, keys_marked
from rewardsmith.release.delta import Delta, RowSummary, changed_inputs, changed_models
from rewardsmith.release.layout import RECIPE
from rewardsmith.release.reader import Place, Release
from rewardsmith.release.versions import Draft, bumped, covers
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.manifest import Bump, Manifest

_NOT_RECORDED = "the new release was not built beside the old; `explain` has the prompt's fate"


@dataclass(frozen=True)
class RowChange:
    change: Literal["added", "removed", "changed"]
    config: str
    subset: str
    id: str
    prompt: str
    """The start of the prompt."""
    reason: str
    evidence: str = ""


@dataclass(frozen=True, repr=False)
class Diff(Displayed):
    old_version: str
    new_version: str
    rows: list[RowChange]
    recipe: list[str]
    """A line for each key that differs."""
    others: list[str]
    """Inputs, models, columns and what the card states."""
    bump: Bump | None
    """None if the two hold the same."""
    needed_version: str
    is_bump_enough: bool

    def _headline(self) -> str:
        change = f"a {self.bump} change, which needs {self.needed_version}"
        return f"{self.old_version} to {self.new_version}: {change if self.bump else 'no change'}"

    def _tables(self) -> Iterator[DisplayTable]:
        counts = Counter((row.subset, row.change, row.reason) for row in self.rows)
        totals = [(*group, rows) for group, rows in counts.items()]
        yield DisplayTable("By reason", ("subset", "change", "reason", "rows"), totals)
        yield DisplayTable.of("Rows", self.rows, *RowChange.__annotations__)
        yield DisplayTable("Also", ("change",), ([line] for line in self.recipe + self.others))


def _change(change: Any, row: RowSummary, reason: str, evidence: str = "") -> RowChange:
    return RowChange(change, row.config, row.subset, row.id, row.opening, reason, evidence)


def _input_files(manifest: Manifest) -> set[tuple[str, str]]:
    return {(source.name, file.digest) for source in manifest.inputs for file in source.files}


def _added(found: Delta, old: Release, new: Manifest) -> Iterator[RowChange]:
    """Gives each added row the first reason that fits it."""
    before = old.manifest
    fresh = {name for name, _ in _input_files(new) - _input_files(before)}
    gone = old.removals()
    replaced = {(row.prompt, row.subset): row.id for row in found.removed}
    asked = {subset.name: subset.prompts for subset in before.subsets}
    raised = {s.name for s in new.subsets if s.name in asked and s.prompts > asked[s.name]}
    for row in found.added:
        if (row.config, row.subset) in found.new_subsets:
            why = "new_subset", f"{before.version} has no {row.subset}"
        elif was := gone.get(row.prompt):
            why = "restored", f"it had been removed as {was.reason}"
        elif id := replaced.get((row.prompt, row.subset)):
            why = "replacement", f"its prompt had the row {id}"
        elif row.source in fresh:
            why = "new_input", f"{row.source} is new or has changed"
        elif row.subset in raised:
            why = "more_prompts", f"the recipe asks for more than {asked[row.subset]:,} prompts"
        else:
            why = "newly_selected", "its prompt was not picked before, or made no item"
        yield _change("added", row, *why)


def _removed(found: Delta, new: Release) -> Iterator[RowChange]:
    recorded = new.removals()
    errata = {erratum.id: erratum.reason for erratum in new.manifest.errata}
    for row in found.removed:
        named = (errata[id] for id in (row.id, row.haystack_id, row.prompt[0]) if id in errata)
        if removal := recorded.get(row.prompt):
            yield _change("removed", row, removal.reason, removal.evidence)
        elif reason := next(named, None):
            yield _change("removed", row, "erratum", reason)
        else:
            yield _change("removed", row, "not_recorded", _NOT_RECORDED)


def _changed(row: RowSummary, columns: list[str]) -> RowChange:
    is_redrawn = {"chosen", "rejected"} & set(columns)
    reason = "other_split" if "split" in columns else "other_replies" if is_redrawn else None
    return _change("changed", row, reason or "other_details", f"differs in {', '.join(columns)}")


def _shown(value: object) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**6)
    return text.strip()[1:-1]


def _keys(old: Any, new: Any, path: str) -> Iterator[str]:
    """Yields a line for each difference between two YAML values."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _keys(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list):
        lost, gained = [v for v in old if v not in new], [v for v in new if v not in old]
        if len(lost) == len(gained) == 1:
            yield from _keys(lost[0], gained[0], f"{path}[{new.index(gained[0])}]")
            return
        yield from (f"{path}: removed {_shown(value)}" for value in lost)
        yield from (f"{path}: added {_shown(value)}" for value in gained)
        yield from [] if lost or gained else [f"{path}: reordered"]
    elif old is None:
        yield f"{path}: added {_shown(new)}"
    elif new is None:
        yield f"{path}: removed {_shown(old)}"
    else:
        yield f"{path}: {_shown(old)} -> {_shown(new)}"


def _recipe_changes(before: Release, after: Release) -> Iterator[str]:
    old, new = (
        keys_of(side.text(RECIPE), side.path(RECIPE)) | {"version": None}
        for side in (before, after)
    )
    # A release that extends another keeps its rows, also without the keys that made them.
    left_out = (key for key in keys_marked(MAKES_ROWS) if old.get(key) and not new.get(key))
    inherited = [*left_out] if new.get("extends") else []
    yield from _keys({key: old[key] for key in old if key not in inherited}, new, "")
    if inherited:
        yield f"{', '.join(inherited)}: not repeated, as the rows are inherited"


def diff(old: Place, new: Place) -> Diff:
    """Compares two releases, each a folder or `hf:OWNER/NAME@REVISION`."""
    before, after = Release.open(old), Release.open(new)
    draft, (was, now) = Draft.of(after), (before.manifest, after.manifest)
    found = draft.since(before)
    recipe = list(_recipe_changes(before, after))
    others = [
        *changed_inputs(was.inputs, now.inputs),
        *changed_models(was.models, now.models),
        *(f"The column {name} is new." for name in found.columns_added),
        *(f"The column {name} is gone." for name in found.columns_removed),
        *(f"The card differs in {what}." for what in draft.restated(before)),
    ]
    bump = draft.bump_from(before) or ("patch" if recipe or others else None)
    rows = [
        *_removed(found, after),
        *_added(found, before, now),
        *(_changed(row, columns) for row, columns in found.changed),
    ]
    return Diff(
        old_version=was.version,
        new_version=now.version,
        rows=sorted(rows, key=lambda row: (row.config, row.subset)),
        recipe=recipe,
        others=others,
        bump=bump,
        needed_version=bumped(was.version, bump),
        is_bump_enough=covers(was.version, now.version, bump),
    )
