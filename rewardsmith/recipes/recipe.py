"""The recipe: everything that decides what a release holds."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from rewardsmith.errors import choices
from rewardsmith.needles.settings import Needles
from rewardsmith.recipes.subsets import Plans
from rewardsmith.schemas.curation import Curation
from rewardsmith.schemas.models import Budget, ChatModel, Endpoint
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.settings import NUMBER_AS_TEXT, Settings, Text
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.values import FilePath, Name, Share, Words, matching
from rewardsmith.subsets.settings import JudgedPlan, Plan, PoolPlan

_VERSION = r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}"


class Decontamination(Policy):
    mode: Mode = "full"


class Erratum(Settings):
    id: Text
    reason: Words


class Recipe(Settings):
    format_version: Literal[1] = 1
    name: Annotated[Name, NUMBER_AS_TEXT]
    version: Annotated[str, BeforeValidator(str), matching(_VERSION, "Write it as 1.0.0.")]
    license: str = "other"
    card: FilePath | None = None
    authors: tuple[Text, ...] = ()
    citation: str | None = None
    extends: FilePath | Literal[False] | None = None
    errata: tuple[Erratum, ...] = ()
    seed: int = 0
    dev_share: Share = 0.2
    sources: tuple[Source, ...] = ()
    curation: Curation = Curation()
    evals: tuple[Source, ...]
    decontamination: Decontamination = Decontamination()
    generators: tuple[ChatModel, ...] = ()
    judges: tuple[ChatModel, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    budget: Budget = Budget()
    completions: tuple[Source, ...] = ()
    subsets: Plans = Plans()
    reviews: FilePath | None = None
    needles: Needles | None = None

    def generators_of(self, plan: Plan) -> tuple[ChatModel, ...]:
        names = plan.generators if isinstance(plan, PoolPlan) else ()
        return tuple(model for model in self.generators if names is None or model.name in names)

    def judges_of(self, plan: Plan) -> tuple[ChatModel, ...]:
        names = plan.judges if isinstance(plan, JudgedPlan) else ()
        return tuple(m.as_judge() for m in self.judges if names is None or m.name in names)

    def chat_models(self) -> list[ChatModel]:
        named = [model for plan in self.subsets.plans().values() for model in plan.chat_models()]
        needles = self.needles.models() if self.needles else []
        return [*self.generators, *self.judges, *named, *needles, *self.curation.judges()]

    def model_names(self) -> list[str]:
        """Every model and tokenizer that it names."""
        others = (
            self.curation.quality.classifier,
            self.curation.domain.classifier,
            self.needles.tokenizer if self.needles else None,
        )
        return [*(model.model for model in self.chat_models()), *filter(None, others)]

    def twin_judges(self) -> list[ChatModel]:
        """A written twin is confirmed by every judge but its writer."""
        writer = self.needles.writer if self.needles else None
        return [judge.as_judge() for judge in self.judges if writer and judge.name != writer.name]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not (self.subsets.plans() or self.needles or self.extends):
            raise ValueError("there is nothing to build; add `subsets`, `needles` or both")
        if self.subsets.plans() and not self.evals:
            raise ValueError("subsets must be checked for leaks; list at least one of `evals`")
        if self.needles and self.needles.writer and not self.twin_judges():
            raise ValueError(
                "needles.writer needs another model to confirm its twins; add `judges`"
            )
        labels = Counter(source.label for source in self.sources)
        if twice := [label for label, count in labels.items() if count > 1]:
            raise ValueError(f"two sources are called '{twice[0]}'; give each a `name`")
        known = {
            "sources": list(labels),
            "generators": [model.name for model in self.generators],
            "judges": [model.name for model in self.judges],
        }
        for subset, plan in self.subsets.from_pool().items():
            if not self.sources:
                raise ValueError(f"{subset} needs prompts; add `sources`")
            for key, names in known.items():
                if unknown := [
                    name for name in getattr(plan, key, None) or () if name not in names
                ]:
                    raise ValueError(
                        f"{subset} names '{unknown[0]}', which is not among the `{key}`. "
                        f"{choices(unknown[0], names) if names else 'Add it there.'}"
                    )
            if not (self.generators_of(plan) or self.completions):
                raise ValueError(f"{subset} needs answers; add `generators` or `completions`")
        return self

    @model_validator(mode="after")
    def _models_are_told_apart(self) -> Self:
        models = self.chat_models()
        names = Counter(name for name, *_ in {(m.name, m.model, m.revision) for m in models})
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(
                f"two models are called '{twice[0]}', and replies are kept by name; rename one"
            )
        urls, listed = {m.url for m in models if m.url}, Counter(e.url for e in self.endpoints)
        for url, count in listed.items():
            if count > 1:
                raise ValueError(f"the endpoint {url} is listed twice; merge the two")
            if url not in urls:  # or a model would go without the key and limits meant for it
                raise ValueError(f"no model uses the endpoint {url}; correct its `url`")
        unpriced = [model.name for model in models if model.is_remote and not model.price]
        if self.budget.cost is not None and unpriced:
            raise ValueError(
                f"`budget.cost` needs every served model's `price`: add {unpriced[0]}'s"
            )
        return self
