"""Opens everything that a recipe names, so that a mistake shows before any work is paid for."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rewardsmith.curation import annotate
from rewardsmith.curation.needs import Need, Needs
from rewardsmith.decontam import detector, references
from rewardsmith.decontam.references import Evals
from rewardsmith.decontam.rows import Index
from rewardsmith.errors import InputError, choices
from rewardsmith.models import entailment, hub, tokenizer, user_code
from rewardsmith.models.client import Client
from rewardsmith.models.encoders import BITEXT
from rewardsmith.needles.kinds.recorded import Recorded
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.release import licences
from rewardsmith.reviews import decisions
from rewardsmith.reviews.decisions import Decision
from rewardsmith.schemas.manifest import SKILL_ROLE, InputFile, InputRecord, ModelRecord
from rewardsmith.schemas.models import public_name
from rewardsmith.schemas.records import Candidate
from rewardsmith.schemas.source import Source
from rewardsmith.scoring.scorers import skill_files
from rewardsmith.scoring.scorers.skill_files import Skill
from rewardsmith.sources.extract import BASE_PROMPT
from rewardsmith.sources.inputs import Inputs, Staging, plan_inputs
from rewardsmith.sources.locate import locate
from rewardsmith.sources.reader import open_input
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder
from rewardsmith.subsets.base import (
    Context,
    PoolSubset,
    PoolSubsets,
    QuestionSubset,
    Subsets,
    steered,
    template,
)
from rewardsmith.subsets.roster import make_subset
from rewardsmith.subsets.settings import JudgedPlan
from rewardsmith.text.hashing import digest


@dataclass(frozen=True)
class Resources:
    subsets: Subsets
    needs: Needs
    questions: list[Candidate]
    """Those that subsets bring themselves."""
    client: Client
    reviews: list[Decision]
    sources: Inputs
    used: Inputs
    recorded: Inputs
    haystacks: Inputs
    evals: Evals
    index: Index
    models: list[ModelRecord]
    """Those that check, annotate and count tokens."""
    code: dict[str, str]
    """By subset: a digest of the user's own modules that it runs."""
    records: list[InputRecord]
    """Of every input but the evals, with the terms that the recipe states."""

    @property
    def inputs(self) -> list[InputRecord]:
        return [*self.records, *self.evals.records]

    @property
    def pool_subsets(self) -> PoolSubsets:
        return _from_pool(self.subsets)

    @property
    def question_subsets(self) -> Subsets:
        return {n: kind for n, kind in self.subsets.items() if isinstance(kind, QuestionSubset)}


def _from_pool(subsets: Subsets) -> PoolSubsets:
    return {name: subset for name, subset in subsets.items() if isinstance(subset, PoolSubset)}


def _skill_record(subset: str, skill: Skill) -> InputRecord:
    origin = f"learned for {skill.front.get('judge')} on {skill.front.get('benchmark')}"
    edits = "" if skill.is_as_learned else ", then edited"
    credit = f"model-written, {origin}{edits}" if skill_files.TEXT_DIGEST in skill.front else None
    file = InputFile(name=skill.file, digest=skill.digest, rows=len(skill.text.splitlines()))
    return InputRecord(name=subset, role=SKILL_ROLE, license=None, credit=credit, files=[file])


def _skills(loaded: RecipeFile) -> dict[str, Skill]:
    found = {}
    for name, plan in loaded.recipe.subsets.from_pool().items():
        if isinstance(plan, JudgedPlan) and plan.skill:
            if not loaded.recipe.judges_of(plan):
                raise InputError(f"{name} has a `skill` and no judge to follow it. Add `judges`.")
            held = skill_files.read(files.absolute(plan.skill, loaded.folder), [name]).by_subset
            if name not in held:
                raise InputError(f"{plan.skill} has no skill for {name}. Remove its `skill`.")
            found[name] = held[name]
    return found


def _subsets(loaded: RecipeFile, cache_root: str, skills: dict[str, Skill]) -> Subsets:
    """Makes each subset of a recipe, with judges that follow its skill."""
    recipe, subsets = loaded.recipe, {}
    shared = (loaded.folder, cache_root, annotate.encoder_name(recipe.curation))
    for name, plan in recipe.subsets.plans().items():
        judges = recipe.judges_of(plan)
        if name in skills and skills[name].text:
            guidance = template("skill", skill=skills[name].text)
            judges = tuple(steered(judge, guidance) for judge in judges)
        context = Context(name, recipe.seed, recipe.generators_of(plan), judges, *shared)
        subsets[name] = make_subset(plan, context)
    return subsets


def _needs(recipe: Recipe, subsets: PoolSubsets) -> Needs:
    """Says which prompts each subset needs from the pool."""
    known, needs = annotate.domain_names(recipe.curation), {}
    bringing = {source.label for source in recipe.sources_with_replies()}
    bringing -= {entry.label for entry in recipe.recorded() if entry not in recipe.sources}
    for name, subset in subsets.items():
        plan = subset.plan
        for domain in plan.domains or ():
            if domain not in known:
                raise InputError(
                    f"subsets.{name}.domains: unknown '{domain}'. {choices(domain, known)}"
                )
        # A subset's usual domains are built-in names, and mean nothing to another classifier.
        usual = () if recipe.curation.domain.classifier else subset.domains
        domains = usual if plan.domains is None else plan.domains
        takes_plain = subset.takes_any_source or plan.sources is not None
        # Selecting by `completions` would strand the replies that a generator was paid for.
        generates = bool(subset.context.generators)
        previewed = recipe.sources_with_replies() if generates else recipe.sources
        needs[name] = Need(
            plan.prompts,
            plan.sources,
            domains,
            subset.claims_rows_with,
            takes_plain,
            generates=generates,
            previews=tuple(source.label for source in previewed),
            ignores=tuple(sorted(bringing - {*plan.sources})) if plan.sources else (),
            rejected=plan.rejected,
            trusts_labels=plan.sources is not None and plan.domains is None,
        )
    return needs


def _as_used(source: Source, base: str) -> Source:
    """Reads a release by its prompts as they were before a subset added to them."""
    is_release = open_input(locate(source, base).found[0]).extractor.is_release
    whole = {"field": BASE_PROMPT, "turn": "last"}  # each with its history
    return source.model_copy(update=whole) if is_release else source


def _require_answers(inputs: Inputs) -> Inputs:
    if lacking := inputs.without_replies():
        raise InputError(
            f"{lacking[0]} has prompts and no answers. Name their column as `response_field`, "
            "or set `turn: last` if they answer a later turn."
        )
    return inputs


def _models(recipe: Recipe, cache_root: str, annotates: bool) -> list[ModelRecord]:
    """Lists the models that check, annotate and count tokens."""
    models, needles = [], recipe.needles
    if recipe.evals or (needles and needles.embeds):
        role = "decontamination" if recipe.evals else "choosing twins"
        used = (each for each in detector.revisions().items() if recipe.evals or each[0] != BITEXT)
        models += [ModelRecord(name=name, role=role, revision=at) for name, at in used]
    if annotates:
        models += annotate.models_of(recipe.curation, cache_root)
    if needles:
        name, revision = public_name(needles.tokenizer), tokenizer.revision(needles.tokenizer)
        models.append(ModelRecord(name=name, role="tokenizer", revision=revision))
    if needles and (Recorded.name in needles.kinds or any(k.entails for k in needles.inserted)):
        name, role = entailment.MODEL, "confirming twins"
        models.append(ModelRecord(name=name, role=role, revision=hub.resolve_revision(name)))
    return models


def _import_back_ends(loaded: RecipeFile) -> None:
    """Imports the `py:` models beside a recipe, as a back end looks only in the current folder."""
    for name in (name for name in loaded.recipe.model_names() if name.startswith("py:")):
        beside, here = (user_code.file_in(at, name.split(":")[1]) for at in (loaded.folder, ""))
        if beside and here and not beside.samefile(here):
            raise InputError(f"{name} could be {beside} or {here}. Rename one of them.")
        if beside:
            user_code.imported(name, loaded.folder)


def open_resources(
    loaded: RecipeFile,
    work: WorkFolder,
    staging: Staging,
    note: Callable[[str], None],
    limit: int | None,
    reviews: list[Decision] | None = None,
) -> Resources:
    """Opens a recipe's inputs and subsets. `reviews` stand in for those beside the recipe."""
    recipe, base = loaded.recipe, loaded.folder
    plan = partial(plan_inputs, staging=staging, base=base)
    _import_back_ends(loaded)
    skills = _skills(loaded)
    subsets = _subsets(loaded, work.cache, skills)
    reviews = decisions.of_recipe(loaded) if reviews is None else reviews
    evals = references.load(recipe.evals, base, note) if recipe.evals else Evals()
    pooled = _from_pool(subsets)
    needs = _needs(recipe, pooled)
    sets, questions = plan(()), []
    for subset in subsets.values():
        if isinstance(subset, QuestionSubset):
            supplied = plan(subset.sources())
            questions += subset.questions([file.input for file in supplied.plans])[:limit]
            sets.plans.extend(supplied.plans)
            sets.passed_over.extend(supplied.passed_over)
    sources = plan(recipe.sources if pooled else (), dates=True, limit=limit)
    used = plan([_as_used(source, base) for source in recipe.curation.not_in])
    recorded = _require_answers(
        plan(recipe.recorded() if pooled else recipe.completions, wanted="replies")
    )
    long_answers = recipe.needles.haystacks if recipe.needles else ()
    haystacks = plan(long_answers, dates=True, wanted="replies", limit=limit)
    if not (recipe.needles and recipe.needles.generator):
        _require_answers(haystacks)
    records = []
    by_role = {"prompts": sources, "recorded answers": recorded, "answer sets": sets}
    for role, read in (by_role | {"long answers": haystacks, "excluded prompts": used}).items():
        records += read.records(role)
        for warning in read.warnings():
            note(warning)
    records += (_skill_record(subset, skill) for subset, skill in skills.items())
    for warning in evals.warnings:
        note(warning)
    for variable in filter(None, (endpoint.key_variable for endpoint in recipe.endpoints)):
        if not os.environ.get(variable):
            note(f"{variable} is not set here. The build stops if it needs a call with that key.")
    versions = {name: subset.code_version() for name, subset in subsets.items()}
    return Resources(
        subsets=subsets,
        needs=needs,
        questions=questions,
        client=Client(work.cache, recipe.seed, recipe.endpoints, recipe.budget, lease=work.lease),
        reviews=reviews,
        sources=sources,
        used=used,
        recorded=recorded,
        haystacks=haystacks,
        evals=evals,
        index=Index.of(evals, embeds=bool(recipe.evals), work=work),
        models=_models(recipe, work.cache, annotates=bool(pooled)),
        records=licences.with_stated(records, licences.stated_in(loaded.text)),
        code={name: digest(version) for name, version in versions.items() if version},
    )
