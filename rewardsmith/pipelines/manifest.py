"""What a build says about itself: its inputs, models, subsets and needles."""

import uuid
from collections import Counter
from collections.abc import Iterable
from statistics import median_low

from rewardsmith.curation import screen
from rewardsmith.decontam.rows import prompts_seen
from rewardsmith.models.call_cache import CallCache
from rewardsmith.pipelines import needle_stages
from rewardsmith.pipelines.stages import Stages
from rewardsmith.release import splits
from rewardsmith.release.content import Content
from rewardsmith.release.layout import REVIEWS
from rewardsmith.reviews import decisions
from rewardsmith.reviews.decisions import Decision
from rewardsmith.schemas import arrow
from rewardsmith.schemas.manifest import (
    DecontaminationRecord,
    Earlier,
    InputRecord,
    Manifest,
    ModelRecord,
    NeedleRecord,
    ReviewRecord,
    SubsetRecord,
)
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.schemas.records import Item
from rewardsmith.shortcuts import gate
from rewardsmith.storage import ledger
from rewardsmith.subsets import ties
from rewardsmith.text.repetition import words_of
from rewardsmith.version import __version__

_DATED = {"prompts": "ingest", "long answers": "ingest_long"}


def _dated(record: InputRecord, stages: Stages) -> InputRecord:
    if not (ingested := stages.outputs.get(_DATED.get(record.role, ""))):
        return record
    ends = (key.split("/", 1) for key in ingested.tally("dates"))
    days = [day for day, source in ends if source == record.name]
    record.first_date, record.last_date = min(days, default=None), max(days, default=None)
    record.undated = ingested.tally("undated").get(record.name, 0)
    return record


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
    generated, cache = stages.outputs.get("generate"), CallCache(stages.ready.client.cache_root)
    sampled = generated.tally("generators") if generated else {}
    loads = [load for subset in stages.ready.subsets.values() for load in subset.loads()]
    loads += needle_stages.loads(stages.recipe)
    records = (
        cache.record(load.model, load.role)
        for load in loads
        if load.role != "generator" or load.model.name in sampled
    )
    return sorted({(r.role, r.name): r for r in records}.values(), key=lambda r: (r.role, r.name))


def _by_subset(items: Iterable[Item]) -> dict[str, list[Item]]:
    found: dict[str, list[Item]] = {}
    for item in sorted(items, key=lambda item: (item.subset, item.id)):
        found.setdefault(item.subset, []).append(item)
    return found


def _review(stages: Stages, subset: str) -> ReviewRecord | None:
    if not (reviews := stages.ready.reviews):
        return None
    balanced = (out for name, out in stages.outputs.items() if name.startswith("balance"))
    items = [*ledger.items_in(table for output in balanced for table in output.tables())]
    gone: list[Decision] = []
    if base := stages.base:
        items += (item for _, item in base.items())
        gone = decisions.parse(base.bytes(REVIEWS), REVIEWS)
    disputed = [one.key for one in gone if (one.subset, one.verdict) == (subset, "dispute")]
    return decisions.measure(reviews, (i for i in items if i.subset == subset), disputed)


def _subsets(stages: Stages, recipe: Recipe, content: Content) -> list[SubsetRecord]:
    tables = (part.read() for part in content.parts if part.config == "default")
    items = _by_subset(item for table in tables for item in arrow.from_table(Item, table))
    before = {one.name: one for one in stages.base.manifest.subsets} if stages.base else {}
    plans, made = recipe.subsets.plans(), stages.ready.subsets
    waivers = {n: {b.name: b.waiver for b in s.baselines if b.waiver} for n, s in before.items()}
    waivers |= {name: {str(k): why for k, why in p.waive.items()} for name, p in plans.items()}
    baselines = gate.baselines(items, waivers)
    return [
        SubsetRecord(
            name=name,
            description=made[name].describe(" ".join(item.labelled_by for item in own))
            if name in made
            else before[name].description
            if name in before
            else ties.DESCRIPTION,
            prompts=max(one[name].prompts for one in (plans, before) if name in one),
            items=len(own),
            labelled_by=Counter(sorted(item.labelled_by for item in own)),
            median_words=median_low(len(words_of(t)) for item in own for t in item.replies),
            mixed=sum(len(set(item.models)) > 1 for item in own),
            rejected_origins=Counter(sorted(o for i in own for o in i.origins[i.num_correct :])),
            baselines=baselines[name],
            review=_review(stages, name),
        )
        for name, own in items.items()
    ]


def _needles(stages: Stages, recipe: Recipe, content: Content) -> NeedleRecord | None:
    kinds = {
        c: sorted(kind for (kind,) in content.values(c, "kind")) for c in splits.NEEDLE_CONFIGS
    }
    before = stages.base.manifest.needles if stages.base else None
    grids = [one for one in (stages.recipe.needles, before) if one]
    if not grids:
        return None
    lengths = sorted({length for grid in grids for length in grid.lengths})
    sweeps = set(content.values("needle", "haystack_id", "length_bucket"))
    by_answer, by_length = (Counter(sweep[side] for sweep in sweeps) for side in (0, 1))
    return NeedleRecord(
        pairs={config: Counter(own) for config, own in kinds.items() if own},
        haystacks=len(by_answer),
        complete=sum(count == len(lengths) for count in by_answer.values()),
        answers=max(one.answers for one in (recipe.needles, before) if one),
        lengths={length: by_length[length] for length in lengths},
        positions=sorted({position for grid in grids for position in grid.positions}),
    )


def _inherit(manifest: Manifest, base: Manifest, is_adding: bool) -> None:
    """A version that adds items has read the base's evals itself, perhaps under other names."""
    own = [*manifest.inputs]
    for record in base.inputs:
        named = (one for one in own if (one.role, one.name) == (record.role, record.name))
        if same := next((o for o in named if o.role == "eval" or o.files == record.files), None):
            for key in ("first_date", "last_date", "undated") if same.undated is None else ():
                setattr(same, key, getattr(record, key))
        elif record.role != "eval" or not is_adding:
            manifest.inputs.append(record.model_copy(update={"is_inherited": True}))
    manifest.models += (model for model in base.models if model not in manifest.models)
    earlier = base.model_dump(include=set(Earlier.model_fields))
    manifest.extends = [Earlier(hits=base.decontamination.hits, **earlier), *base.extends]
    manifest.basis = "" if is_adding else base.basis
    if not is_adding:
        manifest.freshness = base.freshness
    elif manifest.freshness != base.freshness:
        manifest.freshness += f" For the items of {base.version}: {base.freshness}"


def manifest_of(
    stages: Stages, recipe: Recipe, content: Content, version: str, basis: str
) -> Manifest:
    """Without its files' digests, which writing adds. `recipe` is the whole one."""
    manifest = Manifest(
        name=recipe.name,
        version=version,
        license=recipe.license,
        built_with=__version__,
        seed=recipe.seed,
        content_digest=content.digest,
        files={},
        splits=content.splits,
        subsets=_subsets(stages, recipe, content),
        needles=_needles(stages, recipe, content),
        inputs=[_dated(record, stages) for record in stages.ready.inputs],
        models=[*_chat_models(stages), *stages.ready.models],
        funnel=stages.funnel,
        freshness=screen.freshness(recipe.curation),
        decontamination=_decontamination(stages),
        dev_share=recipe.dev_share,
        canary=str(uuid.uuid5(uuid.NAMESPACE_OID, f"{recipe.name} {content.digest}")),
        authors=list(recipe.authors),
        citation=recipe.citation,
        errata=stages.errata,
        basis=basis,
        code=stages.ready.code,
    )
    if stages.base:
        is_adding = bool(stages.recipe.subsets.plans() or stages.recipe.needles)
        _inherit(manifest, stages.base.manifest, is_adding)
    return manifest
