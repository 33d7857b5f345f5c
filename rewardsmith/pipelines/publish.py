"""The last stage of a build: its splits, its manifest, and the release folder."""

from collections.abc import Iterator, Sequence, Set
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.errors import CheckFailed
from rewardsmith.pipelines import quotas, removals
from rewardsmith.pipelines.lineage import Lineage
from rewardsmith.pipelines.manifest import manifest_of
from rewardsmith.pipelines.stages import Stages, kept
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.release import layout, licences, origin, splits, versions, writer
from rewardsmith.release.card import render
from rewardsmith.release.content import Content
from rewardsmith.release.reader import Part, Release
from rewardsmith.release.versions import Candidate
from rewardsmith.reviews import decisions
from rewardsmith.schemas import arrow
from rewardsmith.schemas.manifest import (
    INHERITED,
    INHERITED_HAYSTACKS,
    LONG_ANSWERS,
    Changes,
    Manifest,
    Removal,
)
from rewardsmith.schemas.records import Item
from rewardsmith.schemas.version_numbers import is_version
from rewardsmith.shortcuts import gate
from rewardsmith.storage import files
from rewardsmith.storage.shards import Output
from rewardsmith.transforms.publish import SplitItems, SplitNeedles


def _parts(output: Output, config: str, names: Sequence[str]) -> Iterator[Part]:
    """An empty file or split would not load, so there are none."""
    for (shard, marker), split in zip(output.markers.items(), names, strict=False):
        if marker.kept:
            yield Part(config, split, partial(output.stage.read, shard))


def _made(stages: Stages) -> Iterator[Part]:
    runner, share = stages.runner, stages.recipe.dev_share
    if finished := stages.finished():
        tasks = [task for items in finished for task in items.tasks(prefix=items.stage.name)]
        transform = SplitItems(share, stages.stage("publish_items", *finished, share))
        yield from _parts(runner.regroup(tasks, transform), "default", splits.NAMES)
    for answers in stages.chain(LONG_ANSWERS)[-1:]:
        for config in splits.NEEDLE_CONFIGS:
            if pairs := sum(stages.outputs["inject"].tally(config).values()):
                needles = SplitNeedles(config, pairs, stages.stage(f"publish_{config}", answers))
                shards = runner.regroup(answers.tasks(), needles)
                yield from _parts(shards, config, ["test"] * needles.buckets)


def _rows_of(part: Part, prompts: Set[str]) -> pa.Table:
    table = part.read()
    return table.filter(pc.is_in(table["prompt_id"], pa.array(prompts, pa.string())))


def _inherited(stages: Stages, base: Release) -> Iterator[Part]:
    for part in base.parts():
        unit = INHERITED if part.config == "default" else INHERITED_HAYSTACKS
        read = partial(_rows_of, part, set(kept(stages.chain(unit)[-1], "id")))
        if len(read()):
            yield Part(part.config, part.split, read)


def _merged(parts: Sequence[Part]) -> pa.Table:
    items = [item for part in parts for item in arrow.from_table(Item, part.read())]
    return splits.sort_items(arrow.to_table(Item, items))


def content_of(stages: Stages) -> Content:
    found = [*(_inherited(stages, stages.base) if stages.base else ()), *_made(stages)]
    items = {s: [p for p in found if (p.config, p.split) == ("default", s)] for s in splits.NAMES}
    parts = [Part("default", split, partial(_merged, own)) for split, own in items.items() if own]
    parts += [part for name in splits.NEEDLE_CONFIGS for part in found if part.config == name]
    if not parts:
        raise CheckFailed(
            "The build has no items, so there is nothing to publish. Read more rows, or see in "
            "`rewardsmith explain` why they were dropped."
        )
    return Content(parts)


def _beside(
    stages: Stages, manifest: Manifest, loaded: RecipeFile, removed: Sequence[Removal]
) -> dict[str, bytes]:
    """The files that stand beside the data, by name."""
    shortcuts = {s.name: [one.model_dump() for one in s.baselines] for s in manifest.subsets}
    calls = {key for output in stages.outputs.values() for key in output.tally("used")}
    texts = {
        layout.RECIPE: loaded.text,
        layout.AUTHORS_TEXT: loaded.card,
        layout.FUNNEL: files.json_text([count.model_dump() for count in manifest.funnel]),
        layout.DECONTAMINATION: files.json_text(manifest.decontamination.model_dump()),
        layout.SHORTCUTS: files.json_text(shortcuts),
        layout.REVIEWS: decisions.as_text(stages.ready.reviews, notes=False),
        layout.REMOVED: "".join(one.model_dump_json() + "\n" for one in removed),
        layout.CALLS: "".join(f"{key}\n" for key in sorted(calls)),
    }
    written = {name: text.encode() for name, text in texts.items() if text}
    return written | render.files(manifest, loaded.card)


def _follow(candidate: Candidate, previous: Release) -> None:
    found, manifest = candidate.since(previous), candidate.manifest
    manifest.canary = previous.manifest.canary
    manifest.changes = Changes(
        since=previous.manifest.version,
        needed=found.bump or "patch",
        added=len(found.added),
        removed=len(found.removed),
        changed=len(found.changed),
    )


def _remarks(manifest: Manifest) -> Iterator[str]:
    if ungated := [
        subset.name
        for subset in manifest.subsets
        if any(one.outcome == "too few to test" for one in subset.baselines)
    ]:
        yield (
            f"Not tested for shortcuts, with fewer than {gate.FEWEST_ITEMS} items: "
            f"{', '.join(ungated)}."
        )
    tested = {name for split in manifest.splits if split.name == "test" for name in split.subsets}
    for subset in manifest.subsets if manifest.dev_share < 1 else ():
        if subset.name not in tested:
            yield (
                f"Every {subset.name} item is in dev, where variants of one question stay "
                "together. Add other prompts, or set `dev_share: 0`."
            )


def publish(
    stages: Stages, loaded: RecipeFile, lineage: Lineage, url: str, version: str
) -> tuple[Manifest, bool]:
    """The manifest of this build, and whether the release is new."""
    content, is_trial = content_of(stages), not is_version(version)
    manifest = manifest_of(stages, loaded.recipe, content, version, lineage.basis)
    if lineage.base:
        licences.inherit(manifest.inputs, lineage.base)
    candidate = Candidate(manifest, content.parts, loaded.card)
    previous = versions.latest(lineage.published, version, itself=False)
    earlier = [one for one in (previous, lineage.base) if one]
    removed = removals.removals(stages, content, candidate, earlier)
    if not is_trial:
        removals.require_known_errata(stages, removed, [*earlier, *lineage.published])
        quotas.require_left(stages, loaded.recipe, manifest)
    if failures := gate.failures({subset.name: subset.baselines for subset in manifest.subsets}):
        raise quotas.BuildRefused(failures, stages.funnel)
    remedy = "Set that in the recipe; finished work and model calls are kept."
    candidate.require_fit(lineage.published, remedy)
    if previous and version not in {one.manifest.version for one in lineage.published}:
        removals.require_still_out(stages, content, previous)
    if previous:
        _follow(candidate, previous)
    existing = writer.published_at(url)
    beside = {} if existing else _beside(stages, manifest, loaded, removed)
    stages.runner.work.require_held()
    is_new = writer.publish(url, content, manifest, beside)
    if existing and existing.text(layout.RECIPE) != loaded.text:
        stages.runner.progress.note(
            "The rows are the published ones, whose recipe stays as it was."
        )
    else:
        origin.remember(stages.runner.work, manifest, loaded, lineage.base)
    for remark in _remarks(manifest):
        stages.runner.progress.note(remark)
    return manifest, is_new
