"""`build`: a recipe in, a release out."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from rewardsmith.errors import CheckFailed, InputError, choices
from rewardsmith.models import hub
from rewardsmith.pipelines import publish
from rewardsmith.pipelines.preflight import Preflight, preflight
from rewardsmith.pipelines.progress import Progress
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.stages import (
    LONG_ANSWERS,
    NEEDLE_STAGES,
    PROMPT_STAGES,
    PROMPTS,
    Reached,
    Stages,
)
from rewardsmith.schemas.manifest import Count
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.inspection import place_of
from rewardsmith.storage import files, recipes
from rewardsmith.storage.shards import Output
from rewardsmith.storage.work import Work

# A stage that drops these has done what the recipe asked, and is not why a quota was missed.
_BY_CHOICE = {"not_shortlisted", "not_selected", "assistant_turn", "later_turn"}


@dataclass(frozen=True)
class BuildResult:
    funnel: list[Count]
    model_calls: dict[str, int]
    """Requests that this run sent to models, by purpose. Cached ones are not counted."""
    work: str
    release: str | None = None
    """None when the build stopped early, as `until` asked."""
    content_digest: str | None = None
    rows: dict[str, int] = field(default_factory=dict)
    """By `config/split`."""
    is_new: bool = False
    """False when the release was there already."""


class QuotaMissed(CheckFailed):
    def __init__(self, message: str, funnel: Sequence[Count] = ()) -> None:
        super().__init__(message)
        self.funnel = list(funnel)


def build(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    work: str | os.PathLike[str] | None = None,
    until: str | None = None,
    limit: int | None = None,
    offline: bool = False,
    workers: int | None = None,
    beam_options: Sequence[str] = (),
    progress: Progress | None = None,
) -> BuildResult:
    """Build a recipe into `out/<name>/<version>`, resuming whatever `work` holds of it.

    With `limit`, only that many rows of each source are read, quotas do not apply, and the
    version gets the suffix `-limit.N`, so that a trial never takes the real version's place.
    """
    loaded = recipes.load(recipe)
    plan, root = loaded.recipe, files.absolute(out)
    _check_options(plan, until, limit)
    runner = Runner(
        Work.open(work or files.join(root, ".work", plan.name)),
        workers,
        beam_options,
        progress or Progress(),
    )
    with hub.offline(offline):
        ready = preflight(loaded, runner, limit)
        stages = Stages(
            runner,
            plan,
            ready.used,
            ready.index,
            ready.detector,
            [model.revision for model in ready.models],
            until,
        )
        with suppress(Reached):
            _run(stages, ready, enforce_quotas=limit is None)
            version = plan.version if limit is None else f"{plan.version}-limit.{limit}"
            url = files.join(root, plan.name, version)
            manifest, is_new = publish.publish(stages, ready, loaded, url)
            rows = {f"{split.config}/{split.name}": split.rows for split in manifest.splits}
            return BuildResult(
                stages.funnel,
                _calls(stages),
                runner.work.url,
                url,
                manifest.content_digest,
                rows,
                is_new,
            )
    return BuildResult(stages.funnel, _calls(stages), runner.work.url)


def _check_options(recipe: Recipe, until: str | None, limit: int | None) -> None:
    names = [
        *(PROMPT_STAGES if recipe.subsets.plans() else ()),
        *(NEEDLE_STAGES if recipe.needles else ()),
        "publish",
    ]
    if until is not None and until not in names:
        raise InputError(f"This recipe has no stage '{until}'. {choices(until, names)}")
    if limit is not None and limit < 1:
        raise InputError("--limit must be 1 or more.")


def _run(stages: Stages, ready: Preflight, enforce_quotas: bool) -> None:
    def require(name: str, made: int, wanted: int, unit: str, remedy: str) -> None:
        if enforce_quotas and made < wanted:
            raise QuotaMissed(
                f"{name} has {made} of the {wanted} that the recipe requires. "
                f"{_worst_loss(stages.funnel, unit)} {remedy}",
                stages.funnel,
            )

    try:
        if ready.plans:
            pool = stages.clean_pool(ready.sources)
            selected = stages.selection(pool, ready.plans, ready.subsets)
            # Too few prompts can be known before any reply is paid for.
            require(
                "The selection of prompts",
                selected.kept,
                sum(p.min_items for p in ready.plans.values()),
                PROMPTS,
                "Add sources, or loosen that stage.",
            )
            made = stages.items(selected, ready.recorded, ready.subsets).tally("items")
            for name, plan in ready.plans.items():
                require(
                    name,
                    made.get(name, 0),
                    plan.min_items,
                    PROMPTS,
                    "Raise `prompts` or `samples`, or lower `min_items`.",
                )
        if needles := stages.recipe.needles:
            pairs = stages.needles(ready.haystacks, needles).tally("items").get("needle", 0)
            require(
                "The needle config",
                pairs,
                needles.min_pairs,
                LONG_ANSWERS,
                "Add longer answers, or change the grid.",
            )
    finally:
        _report_losses(stages)


def _worst_loss(funnel: Sequence[Count], unit: str) -> str:
    def lost(count: Count) -> int:
        return sum(rows for reason, rows in count.dropped.items() if reason not in _BY_CHOICE)

    losses = [count for count in funnel if count.unit == unit and lost(count)]
    if not losses:
        return "No stage lost any."
    worst = max(losses, key=lambda count: (lost(count) / count.entered, lost(count)))
    reason = next(reason for reason in worst.dropped if reason not in _BY_CHOICE)
    return (
        f"Stage '{worst.stage}' lost most: {lost(worst):,} of {worst.entered:,} {unit}, mainly as "
        f"{reason}."
    )


def _report_losses(stages: Stages) -> None:
    """Say what the funnel could hide: bad rows, and a check that took most of the pool."""
    note = stages.runner.progress.note
    for count in stages.funnel:
        output = stages.outputs[count.stage]
        if count.dropped.get(UNREADABLE):
            for problem in islice(_unreadable_rows(output), 5):
                note(problem)
        if repaired := output.tally("rows").get("repaired"):
            note(f"{repaired:,} {count.unit} held half of a surrogate pair, which became U+FFFD.")
        if (
            count.stage in ("deduplicate", "decontaminate")
            and count.entered >= 20
            and count.kept < count.entered / 2
        ):
            note(
                f"Stage '{count.stage}' removed over half of the pool. "
                "Check some with `rewardsmith explain`."
            )


def _unreadable_rows(output: Output) -> Iterator[str]:
    for name, marker in output.markers.items():
        if UNREADABLE in marker.dropped:
            for row in output.stage.read(name, ["file", "line", "row", "drop"]).to_pylist():
                if row["drop"] and row["drop"]["reason"] == UNREADABLE:
                    yield (
                        f"{place_of(row['file'], row['line'], row['row'])}: set aside: "
                        f"{row['drop']['evidence']}"
                    )


def _calls(stages: Stages) -> dict[str, int]:
    tallies = (
        Counter(output.tally("calls", only_fresh=True)) for output in stages.outputs.values()
    )
    return dict(sum(tallies, Counter[str]()))
