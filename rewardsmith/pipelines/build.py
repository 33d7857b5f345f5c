"""`build`: a recipe in, a release out."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

from rewardsmith.decontam import detector
from rewardsmith.errors import InputError, choices
from rewardsmith.models import hub
from rewardsmith.models.estimates import DryRun
from rewardsmith.pipelines import (
    earlier_evals,
    inherited_stages,
    item_stages,
    lineage,
    needle_stages,
    prompt_stages,
    publish,
    published_recipes,
    quotas,
    resolving,
)
from rewardsmith.pipelines.dry_run import plan_ahead
from rewardsmith.pipelines.preflight import Preflight, preflight
from rewardsmith.pipelines.progress import Progress
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.stages import Reached, Stages
from rewardsmith.recipes import load
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.release import layout, reader, versions, writer
from rewardsmith.release.reader import Release
from rewardsmith.reviews import decisions
from rewardsmith.schemas.manifest import Count, Manifest
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.places import place_of
from rewardsmith.storage import files
from rewardsmith.storage.shards import Output
from rewardsmith.storage.work import WorkFolder


@dataclass(frozen=True)
class BuildResult:
    funnel: list[Count]
    model_calls: dict[str, int]
    """Requests that this run sent to models, by purpose. Cached ones are not counted."""
    work: str
    release: str | None = None
    """None when the build stopped early, as `until` or `dry_run` asked."""
    content_digest: str | None = None
    rows: dict[str, int] = field(default_factory=dict)
    """By `config/split`."""
    is_new: bool = False
    """False when the release was there already."""
    dry_run: DryRun | None = None

    @classmethod
    def of(cls, stages: Stages, url: str, manifest: Manifest, is_new: bool) -> Self:
        rows = {f"{split.config}/{split.name}": split.rows for split in manifest.splits}
        work, digest = stages.runner.work.url, manifest.content_digest
        return cls(stages.funnel, _calls(stages), work, url, digest, rows, is_new)


def build(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    work: str | os.PathLike[str] | None = None,
    until: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    offline: bool = False,
    workers: int | None = None,
    beam_options: Sequence[str] = (),
    progress: Progress | None = None,
) -> BuildResult:
    """Build a recipe into `out/<name>/<version>`, resuming whatever `work` holds of it.

    With `limit`, only that many rows of each source are read, quotas do not apply, and the
    version gets the suffix `-limit.N`, so that a trial never takes the real version's place.
    With `dry_run`, the inputs and endpoints are checked and the calls estimated, and no stage runs.
    """
    published_recipes.require_unpublished(recipe)
    loaded = load.load(recipe)
    plan, root = loaded.recipe, files.absolute(out)
    reader.require_outside_releases(out, work)
    if limit is not None and limit < 1:
        raise InputError("--limit must be 1 or more.")
    runner = Runner(
        WorkFolder.open(work or files.join(root, ".work", plan.name)),
        workers,
        beam_options,
        progress or Progress(),
    )
    url = files.join(root, plan.name, _version(plan, limit))
    return build_into(
        url, loaded, runner, until=until, limit=limit, dry_run=dry_run, offline=offline
    )


def _version(recipe: Recipe, limit: int | None) -> str:
    return recipe.version if limit is None else f"{recipe.version}-limit.{limit}"


def build_into(
    url: str,
    loaded: RecipeFile,
    runner: Runner,
    *,
    until: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    offline: bool = False,
) -> BuildResult:
    plan, work, version = loaded.recipe, runner.work, _version(loaded.recipe, limit)
    with hub.offline(offline), nullcontext() if dry_run else work.held(runner.progress.note):
        writer.published_at(url)
        loaded = resolving.for_build(loaded, runner, dry_run)
        plan, ready = loaded.recipe, preflight(loaded, runner, limit)
        is_versioned = limit is None and files.basename(url) == version
        line = lineage.lineage_of(url, loaded, ready, versions.beside(url) if is_versioned else [])
        line = line if is_versioned else replace(line, published=[])
        stages = stages_for(plan, ready, runner, line.base)
        if line.base and (stages.recipe.subsets.plans() or stages.recipe.needles):
            stages.ready = earlier_evals.in_force(line.base, stages.ready, work, loaded.folder)
        if until is not None:
            stages.until, stages.too_far = until, _stages_after(stages, until)
        for remark in lineage.remarks(plan, stages.recipe, line):
            runner.progress.note(remark)
        if dry_run:
            return BuildResult([], {}, work.url, dry_run=plan_ahead(stages.recipe, stages.ready))
        with suppress(Reached):
            run_stages(stages, enforce_quotas=limit is None)
            if until not in (None, "publish"):  # a stage that had no rows to run on
                raise Reached
            return BuildResult.of(stages, url, *publish.publish(stages, loaded, line, url, version))
    return BuildResult(stages.funnel, _calls(stages), work.url)


def stages_for(recipe: Recipe, ready: Preflight, runner: Runner, base: Release | None) -> Stages:
    if base:
        recipe, ready = lineage.remainder(recipe, ready, base)
        earlier = decisions.parse(base.bytes(layout.REVIEWS), base.path(layout.REVIEWS))
        ready = replace(ready, reviews=decisions.merged(earlier, ready.reviews))
    return Stages(runner, recipe, ready, base)


def _stages_after(stages: Stages, until: str) -> list[str]:
    recipe = stages.recipe
    names = [
        *(inherited_stages.NAMES if stages.base else ()),
        *(item_stages.TIES_NAMES if recipe.subsets.ties_ else ()),
        *((*prompt_stages.NAMES, *item_stages.NAMES) if recipe.subsets.from_pool() else ()),
        *(needle_stages.NAMES if recipe.needles else ()),
        "publish",
    ]
    if until not in names:
        raise InputError(f"This build has no stage '{until}'. {choices(until, names)}")
    return names[names.index(until) + 1 :]


def run_stages(stages: Stages, enforce_quotas: bool) -> None:
    """Whatever can fail for free goes before the first reply is paid for."""
    recipe = stages.recipe
    stages.runner.carry([*detector.revisions(), *recipe.model_names()])
    try:
        if stages.base:
            inherited_stages.inherit(stages, stages.base)
        if ties := recipe.subsets.ties_:
            pairs = item_stages.ties(stages)
            if enforce_quotas:
                quotas.require_ties(stages, pairs, ties.min_items)
        if stages.ready.subsets:
            selected = prompt_stages.selection(stages, prompt_stages.clean_pool(stages))
            if enforce_quotas:
                quotas.require_items(stages, selected)
            items = item_stages.items(stages, selected)
            if enforce_quotas:
                quotas.require_items(stages, items)
        if needles := recipe.needles:
            sweeps = needle_stages.needles(stages, needles)
            if enforce_quotas:
                quotas.require_needles(stages, sweeps, needles.min_pairs)
    finally:
        _report_losses(stages)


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
