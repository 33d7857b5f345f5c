"""The last stage of a build: its splits, its manifest, and the release folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from rewardsmith.curation import screen
from rewardsmith.decontam.rows import prompts_seen
from rewardsmith.errors import CheckFailed
from rewardsmith.models.call_cache import CallCache
from rewardsmith.pipelines.inputs import Inputs
from rewardsmith.pipelines.quotas import BuildRefused
from rewardsmith.pipelines.stages import Stages
from rewardsmith.release import splits, writer
from rewardsmith.release.writer import Content, Part
from rewardsmith.reviews import decisions
from rewardsmith.schemas.manifest import (
    DecontaminationRecord,
    InputFile,
    InputRecord,
    Manifest,
    ModelRecord,
    SubsetRecord,
)
from rewardsmith.schemas.records import Item
from rewardsmith.shortcuts import gate
from rewardsmith.storage import files, ledger
from rewardsmith.storage.recipes import RecipeFile
from rewardsmith.storage.shards import Output
from rewardsmith.subsets import ties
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
    if finished := stages.finished():
        tasks = [task for items in finished for task in items.tasks(prefix=items.stage.name)]
        transform = SplitItems(share, stages.stage("publish_items", *finished, share))
        parts += _parts(runner.regroup(tasks, transform), "default", splits.NAMES)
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


def _decontamination(stages: Stages) -> DecontaminationRecord:
    checks = {name: output for name, output in stages.outputs.items() if output.tally("seen")}
    hits = sum((Counter(output.tally("hits")) for output in checks.values()), Counter[str]())
    return DecontaminationRecord(
        **stages.recipe.decontamination.model_dump(),
        prompts_seen={name: prompts_seen(output.tally("seen")) for name, output in checks.items()},
        hits={record.name: hits[record.name] for record in stages.ready.evals.records},
    )


def _chat_models(stages: Stages) -> list[ModelRecord]:
    """A generator that no prompt needed is left out."""
    generated, cache = stages.outputs.get("generate"), CallCache(stages.ready.access.cache_root)
    sampled = generated.tally("generators") if generated else {}
    records = (
        cache.record(load.model, load.role)
        for subset in stages.ready.subsets.values()
        for load in subset.loads()
        if load.role != "generator" or load.model.name in sampled
    )
    return sorted({(r.role, r.name): r for r in records}.values(), key=lambda r: (r.role, r.name))


def _by_subset(outputs: Iterable[Output]) -> dict[str, list[Item]]:
    items = ledger.items_in(table for output in outputs for table in output.tables())
    found: dict[str, list[Item]] = {}
    for item in sorted(items, key=lambda item: (item.subset, item.id)):
        found.setdefault(item.subset, []).append(item)
    return found


def _subsets(stages: Stages) -> list[SubsetRecord]:
    items, ready = _by_subset(stages.finished()), stages.ready
    balanced = (out for name, out in stages.outputs.items() if name.startswith("balance"))
    unreviewed = _by_subset(balanced) if ready.reviews else items
    baselines = gate.baselines(items, stages.recipe.subsets.plans())
    return [
        SubsetRecord(
            name=name,
            description=ready.subsets[name].describe(" ".join(item.labelled_by for item in own))
            if name in ready.subsets
            else ties.DESCRIPTION,
            items=len(own),
            labelled_by=Counter(sorted(item.labelled_by for item in own)),
            mixed=sum(len(set(item.models)) > 1 for item in own),
            rejected_origins=Counter(sorted(o for i in own for o in i.origins[i.num_correct :])),
            baselines=baselines[name],
            review=decisions.measure(ready.reviews, unreviewed[name]),
        )
        for name, own in items.items()
    ]


def publish(stages: Stages, loaded: RecipeFile, url: str) -> tuple[Manifest, bool]:
    """The manifest of this build, and whether the release is new."""
    recipe, outputs, content = stages.recipe, stages.outputs, _content(stages)
    ready = stages.ready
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
        subsets=_subsets(stages),
        inputs=[
            *_input_records(ready.sources, "prompts", outputs.get("ingest")),
            *_input_records(ready.recorded, "recorded answers", None),
            *_input_records(ready.answer_sets, "answer sets", None),
            *_input_records(ready.haystacks, "long answers", outputs.get("ingest_long")),
            *_input_records(ready.used, "excluded prompts", None),
            *ready.evals.records,
        ],
        models=[*_chat_models(stages), *ready.models],
        funnel=stages.funnel,
        freshness=screen.freshness(recipe.curation),
        decontamination=_decontamination(stages),
    )
    if failures := gate.failures({subset.name: subset.baselines for subset in manifest.subsets}):
        raise BuildRefused(failures, stages.funnel)
    texts = writer.texts(manifest, loaded, decisions.as_text(ready.reviews, notes=False))
    is_new = writer.publish(url, content, manifest, texts)
    if not is_new and (names := writer.differing(url, texts)):
        stages.runner.progress.note(
            f"The published rows are the same, but {', '.join(names)} would differ. "
            "Raise `version` to publish that change."
        )
    return manifest, is_new
