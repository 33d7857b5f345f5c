"""Opening everything that a recipe names, so that a mistake shows before any work is paid for."""

from dataclasses import dataclass

from rewardsmith.curation import annotate
from rewardsmith.decontam import detector, references
from rewardsmith.decontam.references import Evals
from rewardsmith.decontam.rows import Index
from rewardsmith.errors import InputError, choices
from rewardsmith.models import tokenizer
from rewardsmith.pipelines.inputs import Inputs, plan_inputs
from rewardsmith.pipelines.runner import Runner
from rewardsmith.schemas.manifest import ModelRecord
from rewardsmith.schemas.recipe import Recipe, SubsetPlan, public_name
from rewardsmith.schemas.source import Source
from rewardsmith.sources.extract import BASE_PROMPT
from rewardsmith.sources.locate import locate
from rewardsmith.sources.reader import open_input
from rewardsmith.storage.recipes import RecipeFile
from rewardsmith.subsets import subsets_of
from rewardsmith.subsets.items import Subset


@dataclass(frozen=True)
class Preflight:
    subsets: dict[str, Subset]
    plans: dict[str, SubsetPlan]
    sources: Inputs
    used: Inputs
    recorded: Inputs
    haystacks: Inputs
    evals: Evals
    index: Index
    detector: object
    models: list[ModelRecord]


def _plans(recipe: Recipe, subsets: dict[str, Subset]) -> dict[str, SubsetPlan]:
    """Each plan with its domains filled in. Another classifier's labels have no default."""
    known, plans = annotate.domain_names(recipe.curation), {}
    for name, plan in recipe.subsets.plans().items():
        for domain in plan.domains or ():
            if domain not in known:
                raise InputError(
                    f"subsets.{name}.domains: unknown '{domain}'. {choices(domain, known)}"
                )
        is_unset = plan.domains is None and not recipe.curation.domain.classifier
        plans[name] = (
            plan.model_copy(update={"domains": subsets[name].domains}) if is_unset else plan
        )
    return plans


def _as_used(source: Source, base: str) -> Source:
    """A release's prompts are compared as they were before a subset added to them."""
    is_release = open_input(locate(source, base).found[0]).extractor.is_release
    return Source.parse(source, field=BASE_PROMPT) if is_release else source


def _require_answers(inputs: Inputs) -> Inputs:
    if lacking := inputs.without_replies():
        raise InputError(
            f"{lacking[0]} has prompts and no answers. Name their column with `response_field:`."
        )
    return inputs


def preflight(loaded: RecipeFile, runner: Runner, limit: int | None) -> Preflight:
    recipe, base, note = loaded.recipe, loaded.folder, runner.progress.note
    subsets = subsets_of(recipe)
    plans = _plans(recipe, subsets)
    sources = plan_inputs(
        recipe.sources if plans else (), runner, base=base, dates=True, limit=limit
    )
    used = plan_inputs(
        [_as_used(source, base) for source in recipe.curation.not_in], runner, base=base
    )
    recorded = _require_answers(plan_inputs(recipe.completions, runner, base=base, replies="first"))
    long_answers = recipe.needles.haystacks if recipe.needles else ()
    haystacks = _require_answers(
        plan_inputs(long_answers, runner, base=base, dates=True, replies="first", limit=limit)
    )
    evals = references.load(recipe.evals, base)
    encoders = detector.revisions()
    models = [
        ModelRecord(name=name, role="decontamination", revision=at) for name, at in encoders.items()
    ]
    models += annotate.models_of(recipe.curation) if plans else []
    if recipe.needles:
        name = recipe.needles.tokenizer
        models.append(
            ModelRecord(name=public_name(name), role="tokenizer", revision=tokenizer.revision(name))
        )
    for name in (
        name for inputs in (sources, used, recorded, haystacks) for name in inputs.passed_over
    ):
        note(f"{name} was not read, because its name does not look like data.")
    for warning in (*evals.warnings, *detector.revision_warnings(encoders)):
        note(warning)
    index = Index(evals.store(runner.work), runner.work.cache)
    identity = detector.fingerprint(index.references_url, encoders)
    return Preflight(
        subsets, plans, sources, used, recorded, haystacks, evals, index, identity, models
    )
