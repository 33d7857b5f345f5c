"""The last stage of a build: its splits, its manifest, and the release folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from rewardsmith.curation import screen
from rewardsmith.decontam.rows import prompts_seen
from rewardsmith.errors import CheckFailed
from rewardsmith.pipelines.inputs import Inputs
from rewardsmith.pipelines.preflight import Preflight
from rewardsmith.pipelines.stages import Stages
from rewardsmith.release import splits, writer
from rewardsmith.release.writer import Content, Part
from rewardsmith.schemas.manifest import (
    DecontaminationRecord,
    InputFile,
    InputRecord,
    Manifest,
    ModelRecord,
)
from rewardsmith.storage import files
from rewardsmith.storage.recipes import RecipeFile
from rewardsmith.storage.shards import Output
from rewardsmith.transforms.publish import SplitItems, SplitNeedles
from rewardsmith.version import __version__


def _parts(output: Output, config: str, names: Sequence[str]) -> Iterator[Part]:
    """An empty file or split would not load, so there are none."""
    for (shard, marker), split in zip(output.markers.items(), names, strict=False):
        if marker.kept:
            yield Part(config, split, partial(output.stage.read, shard))


def _content(stages: Stages) -> Content:
    runner, share = stages.runner, stages.recipe.dev_share
    parts: list[Part] = []
    if items := stages.outputs.get("assemble"):
        transform = SplitItems(share, stages.stage("publish_items", items, share))
        parts += _parts(runner.regroup(items.tasks(), transform), "default", splits.NAMES)
    if sweeps := stages.outputs.get("inject"):
        needles = SplitNeedles(
            sweeps.tally("items").get("needle", 0), stages.stage("publish_needles", sweeps)
        )
        parts += _parts(
            runner.regroup(sweeps.tasks(), needles), "needle", ["test"] * needles.buckets
        )
    if not parts:
        raise CheckFailed(
            "The build made no items, so there is nothing to publish. Read more rows."
        )
    return Content(parts)


def _input_records(inputs: Inputs, role: str, ingested: Output | None) -> list[InputRecord]:
    records: dict[str, InputRecord] = {}
    for plan in inputs.plans:
        location = plan.input.location
        source, name = location.source, location.source.label
        blank = InputRecord(
            name=name, role=role, license=source.license, credit=source.credit, files=[]
        )
        records.setdefault(name, blank).files.append(
            InputFile(name=location.relative, digest=plan.digest, rows=plan.rows)
        )
    if ingested:
        ends = [key.split("/", 1) for key in ingested.tally("dates")]
        for name, record in records.items():
            days = [day for day, source in ends if source == name]
            record.first_date, record.last_date = min(days, default=None), max(days, default=None)
            record.undated = ingested.tally("undated").get(name, 0)
    return list(records.values())


def _decontamination(stages: Stages, ready: Preflight) -> DecontaminationRecord:
    checks = {name: output for name, output in stages.outputs.items() if output.tally("seen")}
    hits = sum((Counter(output.tally("hits")) for output in checks.values()), Counter[str]())
    return DecontaminationRecord(
        **stages.recipe.decontamination.model_dump(),
        prompts_seen={name: prompts_seen(output.tally("seen")) for name, output in checks.items()},
        hits={record.name: hits[record.name] for record in ready.evals.records},
    )


def _generators(stages: Stages) -> list[ModelRecord]:
    generated = stages.outputs.get("generate")
    used = (key.split("/", 1) for key in (generated.tally("models") if generated else ()))
    return [ModelRecord(name=name, role="generator", revision=revision) for revision, name in used]


def publish(
    stages: Stages, ready: Preflight, loaded: RecipeFile, url: str
) -> tuple[Manifest, bool]:
    """The manifest of this build, and whether the release is new."""
    recipe, outputs, content = stages.recipe, stages.outputs, _content(stages)
    content_digest, counted = content.summary
    manifest = Manifest(
        name=recipe.name,
        version=files.basename(url),
        license=recipe.license,
        built_with=__version__,
        seed=recipe.seed,
        content_digest=content_digest,
        files={},
        splits=counted,
        inputs=[
            *_input_records(ready.sources, "prompts", outputs.get("ingest")),
            *_input_records(ready.recorded, "recorded answers", None),
            *_input_records(ready.haystacks, "long answers", outputs.get("ingest_long")),
            *_input_records(ready.used, "excluded prompts", None),
            *ready.evals.records,
        ],
        models=[*_generators(stages), *ready.models],
        funnel=stages.funnel,
        freshness=screen.freshness(recipe.curation),
        decontamination=_decontamination(stages, ready),
    )
    is_new = writer.publish(url, content, manifest, loaded)
    if not is_new and (names := writer.differing(url, manifest, loaded)):
        stages.runner.progress.note(
            f"The published rows are the same, but {', '.join(names)} would differ. "
            "Raise `version` to publish that change."
        )
    return manifest, is_new
