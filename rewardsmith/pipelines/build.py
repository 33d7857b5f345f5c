"""`build`: a recipe in, a release out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Self, Unpack

from rewardsmith.builds import (
    categories,
    earlier_evals,
    lineage,
    pinning,
    published_recipes,
    remarks,
    trials,
)
from rewardsmith.builds.dry_run import plan_ahead
from rewardsmith.builds.resources import Resources, open_resources
from rewardsmith.builds.state import Build
from rewardsmith.decontam import detector
from rewardsmith.errors import InputError, choices
from rewardsmith.models import hub
from rewardsmith.models.estimates import DryRun
from rewardsmith.pipelines import publish
from rewardsmith.pipelines.options import RunOptions
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.stages import inherited, items, needles
from rewardsmith.pipelines.stages.stage import USED, Stage
from rewardsmith.recipes import load
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.release import reader, versions, writer
from rewardsmith.release.reader import Place, Release
from rewardsmith.reviews import decisions
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.manifest import Count, KindRecord, Manifest, SubsetRecord
from rewardsmith.schemas.spent import Spent
from rewardsmith.scoring.reports import tables
from rewardsmith.shortcuts import gate
from rewardsmith.shortcuts import needles as needle_gate
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder
from rewardsmith.transforms.ingest import Identify

_PUBLISH = "publish"


@dataclass(frozen=True, repr=False)
class BuildResult(Displayed):
    """What a build made. It can be given to any function that takes a release's path."""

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
    subsets: Sequence[SubsetRecord] = ()
    """Each with its number of items and its blind baselines."""
    needle_kinds: Sequence[KindRecord] = ()
    """Each with its blind baselines."""
    spent: Spent = field(default_factory=Spent)
    """By this run, on chat models."""

    @classmethod
    def of(cls, build: Build, url: str, manifest: Manifest, is_new: bool) -> Self:
        rows = {f"{split.config}/{split.name}": split.rows for split in manifest.splits}
        digest = manifest.content_digest
        made = build.funnel, build.model_calls, build.work.url, url, digest, rows, is_new
        return cls(*made, subsets=manifest.subsets, needle_kinds=manifest.needle_kinds)

    def __fspath__(self) -> str:
        if not self.release:
            raise InputError("That build stopped early, and has no release. Run it to its end.")
        return self.release

    def _headline(self) -> str:
        if self.release:
            return f"{sum(self.rows.values()):,} rows in {self.release}"
        return "a dry run" if self.dry_run else f"stopped early, with its work in {self.work}"

    def _tables(self) -> Iterator[DisplayTable]:
        if planned := self.dry_run:
            yield from tables.dry_run(planned)
            rows = ([e.subset, e.likely_items, *e.items] for e in planned.expected)
            yield DisplayTable("Items to expect", ("Subset", "Likely", "Fewest", "Most"), rows)
        yield DisplayTable("Rows", ("config/split", "rows"), self.rows.items())
        yield DisplayTable("Subsets", gate.SUMMARY_COLUMNS, map(gate.summary, self.subsets))
        kinds = map(needle_gate.summary, self.needle_kinds)
        yield DisplayTable("Needles", needle_gate.SUMMARY_COLUMNS, kinds)
        yield DisplayTable("Funnel", list(Count.model_fields), map(Count.cells, self.funnel))
        yield DisplayTable("Model calls", ("purpose", "calls"), self.model_calls.items())
        yield DisplayTable.of_lines("Spent", [str(self.spent)] if self.spent.calls else [])


def build(
    recipe: load.GivenRecipe,
    out: Place,
    *,
    work: Place | None = None,
    until: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    **options: Unpack[RunOptions],
) -> BuildResult:
    """Builds a recipe into `out/<name>/<version>`, resuming whatever `work` holds of it.

    With `limit`, only that many rows of each source are read, quotas do not apply, and the
    version gets the suffix `-limit.N`, so that a trial never takes the real version's place.
    With `dry_run`, the inputs and endpoints are checked and the calls estimated, and no stage runs.
    """
    if isinstance(recipe, str | os.PathLike):
        published_recipes.require_unpublished(recipe)
    loaded = load.load(recipe)
    name, root = loaded.recipe.name, files.absolute(out)
    reader.require_outside_releases(out, work)
    if limit is not None and limit < 1:
        raise InputError("--limit must be 1 or more.")
    runner = Runner.of(WorkFolder.open(work or files.join(root, ".work", name)), options)
    url = files.join(root, name, _version(loaded.recipe, limit))
    with hub.offline(options.get("offline", False)):
        return build_into(url, loaded, runner, until=until, limit=limit, dry_run=dry_run)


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
) -> BuildResult:
    work, note, version = runner.work, runner.progress.note, _version(loaded.recipe, limit)
    with (
        nullcontext() if dry_run else work.held(note),
        runner.pool.kept(),
        nullcontext(Spent) if dry_run else runner.watcher.billing() as so_far,
    ):
        writer.published_at(url)
        loaded = pinning.for_build(loaded, work, note, dry_run)
        resources = open_resources(loaded, work, runner.staging, note, limit)
        is_versioned = limit is None and files.basename(url) == version
        beside = versions.beside(url) if is_versioned else []
        line = lineage.lineage_of(url, loaded, resources, beside)
        line = line if is_versioned else replace(line, published=[])
        build = begin(loaded.recipe, resources, runner, line.base)
        if line.base and (build.recipe.subsets.plans() or build.recipe.needles):
            build.resources = earlier_evals.in_force(
                line.base, build.resources, work, loaded.folder
            )
        client = replace(build.resources.client, job=trials.job_of(build, limit))
        build.resources = replace(build.resources, client=client)
        stages = _up_to(until or _PUBLISH, stages_of(build))
        for remark in lineage.remarks(loaded.recipe, build.recipe, line):
            note(remark)
        for warning in categories.check(build.resources):
            note(warning)
        if dry_run:
            return BuildResult([], {}, work.url, dry_run=plan_ahead(build))
        run_stages(stages, build, runner, enforce_quotas=limit is None)
        if stages[-1].name != _PUBLISH:
            return BuildResult(build.funnel, build.model_calls, work.url, spent=so_far())
        if limit:
            trials.record(build, limit)
        published = publish.publish(build, runner, loaded, line, url, version)
        return replace(BuildResult.of(build, url, *published), spent=so_far())


def begin(recipe: Recipe, resources: Resources, runner: Runner, base: Release | None) -> Build:
    """Starts a build of whatever the recipe asks for beyond `base`."""
    if base:
        recipe, resources = lineage.remainder(recipe, resources, base)
        earlier = decisions.of_release(base)
        resources = replace(resources, reviews=decisions.merged(earlier, resources.reviews))
    return Build(recipe, resources, base, runner.work, runner.progress.note)


def stages_of(build: Build) -> list[Stage]:
    """Lists a build's stages. Whatever can fail for free goes before a reply is paid for."""
    used, masks = build.resources.used, build.recipe.curation.private == "mask"
    return [
        *([Stage(USED, None, [Identify(masks)], inputs=used)] if used.plans else []),
        *inherited.from_base(build),
        *items.from_questions(build),
        *items.from_pool(build),
        *needles.from_haystacks(build),
        Stage(_PUBLISH, None),
    ]


def _up_to(last: str, stages: list[Stage]) -> list[Stage]:
    names = [stage.name for stage in stages]
    if last not in names:
        raise InputError(f"This build has no stage '{last}'. {choices(last, names)}")
    return stages[: names.index(last) + 1]


def run_stages(stages: Sequence[Stage], build: Build, runner: Runner, enforce_quotas: bool) -> None:
    """Runs stages in turn. A quota guards the stages after it, so the last stage has none."""
    runner.send_models([*detector.revisions(), *build.recipe.model_names()])
    try:
        for stage in stages:
            stage.run(build, runner)
            if stage.quota and enforce_quotas and stage is not stages[-1]:
                stage.quota(build, build.outputs[stage.name])
    finally:
        notes = {note for done in build.outputs.values() for note in done.statistics.calls.notes}
        for remark in [*sorted(notes), *remarks.on_losses(build)]:
            runner.watcher.note_once(remark)
