"""Reads scores from the user's own stack, or those that an earlier run saved."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.evaluation import Case, Failure, Key, Outcome, Trial
from rewardsmith.schemas.settings import describe
from rewardsmith.schemas.source import Given, Source
from rewardsmith.scoring.benchmarks import rows
from rewardsmith.scoring.benchmarks.rows import Row, quote
from rewardsmith.scoring.benchmarks.shapes import REPEAT, subset_of
from rewardsmith.sources import fields


@dataclass(frozen=True)
class SuppliedScores:
    cases: list[Case]
    """Those of the configs that the file covers."""
    outcomes: list[Outcome]
    """One for each of `cases`."""
    notes: tuple[str, ...]
    """What was left out, for the user."""


class _Saved(BaseModel):
    """The further fields of our own `scores.jsonl`."""

    failures: tuple[Failure | None, ...] = ()
    trials: tuple[Trial, ...] = ()
    read: tuple[NonNegativeInt, ...] = ()


def read(scores: Given, cases: Sequence[Case], others: Collection[Key] = ()) -> SuppliedScores:
    """Joins scores to cases. Lines for `others`, the items outside the selection, are skipped."""
    source, wanted = Source.parse(scores), {case.key: case for case in cases}
    finder = _Finder([*wanted, *others])
    outcomes: dict[Key, Outcome] = {}
    lines: dict[Key, str] = {}
    for row in rows.read(source, "scores"):
        row.need("scores")
        key = finder.key_of(row)
        if key in lines:
            raise row.error(f"{_name(key)} has scores already, at {lines[key]}. Keep one line.")
        lines[key] = row.where
        if key in wanted:
            outcomes[key] = _outcome(row, wanted[key])
    covered = {config for config, _, _ in outcomes}
    kept = [case for case in cases if case.config in covered or not covered]
    if missing := [case.key for case in kept if case.key not in outcomes]:
        raise InputError(
            f"{source.path} has no line for {len(missing):,} of {len(kept):,} items, such as "
            f"{_name(missing[0])}. Score them too, or select the items that it has with --split, "
            "--subset or --limit."
        )
    notes = []
    if absent := sorted({case.config for case in cases} - covered):
        notes.append(
            f"The scores cover no item of config {', '.join(absent)}, "
            f"so {len(cases) - len(kept):,} items are left out."
        )
    if unused := len(lines) - len(outcomes):
        notes.append(f"{unused:,} lines of scores are for items outside the selection.")
    return SuppliedScores(kept, [outcomes[case.key] for case in kept], tuple(notes))


def _name(key: Key) -> str:
    return f"{key[1]} {quote(key[2])}"


class _Finder:
    """Finds a line's item. The line needs only as much of the key as tells it from the others."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._by_id: dict[str, list[Key]] = defaultdict(list)
        for key in sorted(set(keys)):
            self._by_id[key[2]].append(key)

    def _matching(self, config: str | None, subset: str | None, id: str) -> list[Key]:
        found = self._by_id.get(id, [])
        found = [key for key in found if config in (None, key[0])]
        if subset is None:
            return found
        exact = [key for key in found if key[1] == subset]
        return exact or [key for key in found if rows.loosely(key[1]) == rows.loosely(subset)]

    def key_of(self, row: Row) -> Key:
        row.need("id")
        config, id = row.label("config"), row.label("id") or ""
        subset = subset_of(row) or row.label("task")
        found = self._matching(config, subset, id)
        if len(found) == 1:
            return found[0]
        if found:
            column = "subset" if len({key[1] for key in found}) > 1 else "config"
            raise row.error(f"{len(found)} items have the id {quote(id)}. Add '{column}'.")
        if self._matching(config, subset, f"{id}{REPEAT}2"):
            raise row.error(
                f"several items have the id {quote(id)}. Write '{id}{REPEAT}1', '{id}{REPEAT}2' "
                "and so on, in the order of the benchmark's rows."
            )
        for part, column, given in (0, "config", config), (1, "subset", subset):
            known = sorted({key[part] for keys in self._by_id.values() for key in keys})
            if given and given not in known:
                raise row.error(f"there is no {column} {quote(given)}. {choices(given, known)}")
        raise row.error(
            f"no item{f' of {subset}' if subset else ''} has the id {quote(id)}. "
            "Check that the scores are for this data, in this version and split."
        )


def _score(row: Row, value: Any, reply: int) -> float:
    """Reads one score, which may keep the axes of length one that a model's output has."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list) and value:
        raise row.error(
            f"reply {reply} has {len(value)} values, {quote(value)}. Write one number for each "
            "reply: the output that is the reward."
        )
    return row.number(value, f"the score of reply {reply}")


def _outcome(row: Row, case: Case) -> Outcome:
    given, count = fields.decoded(row.get("scores")), len(case.replies)
    if not isinstance(given, list):
        raise row.error(f"'scores' is {quote(given)}. Write a JSON list, as in [0.9, 0.2].")
    if len(given) != count:
        order = "chosen first, then rejected" if case.chosen else "in their order"
        raise row.error(
            f"{_name(case.key)} has {count} replies, and 'scores' lists {len(given)}. "
            f"Write one number for each, {order}."
        )
    saved = _saved(row, count)
    failures = saved.failures or (None,) * count
    if any(why and value is not None for value, why in zip(given, failures, strict=True)):
        raise row.error("a reply has both a score and a failure. Make one of them null.")
    return Outcome(
        config=case.config,
        subset=case.subset,
        id=case.id,
        scores=tuple(None if failures[i] else _score(row, given[i], i) for i in range(count)),
        failures=saved.failures if any(failures) else (),
        trials=saved.trials,
        read=saved.read,
    )


def _saved(row: Row, count: int) -> _Saved:
    given = {name: fields.decoded(row.get(name)) for name in _Saved.model_fields}
    try:
        saved = _Saved.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        raise row.error(f"{describe(error).splitlines()[0]}. Correct it.") from None
    for name, values in ("failures", saved.failures), ("read", saved.read):
        if len(values) not in (0, count):
            raise row.error(f"'{name}' lists {len(values)} for {count} replies. Write one each.")
    for trial in saved.trials:
        is_whole = trial.pick is None if trial.failure else trial.pick in range(count)
        if sorted(trial.order) != list(range(count)) or not is_whole:
            raise row.error(
                f"a trial needs an order of all {count} replies, and a pick among them or else a "
                "failure. Restore the line."
            )
    return saved
