"""The recipe: everything that decides what a release holds."""

import datetime
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rewardsmith.errors import choices
from rewardsmith.schemas.models import Budget, ChatModel, Endpoint, ModelName
from rewardsmith.needles.settings import Needles
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.settings import NUMBER_AS_TEXT, Settings, Text
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.subsets import FocusPlan, JudgedPlan, Plan, PoolPlan, Subsets, Words
from rewardsmith.schemas.values import Count, Name, Share, matching

_VERSION = r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}"


def _language_code(value: Any) -> Any:
    return "no" if value is False else value  # YAML reads Norwegian's code as false


Language = Annotated[
    str, BeforeValidator(_language_code), matching("[a-z]{2,3}", "Use a code such as en or de.")
]


class Annotator(Settings):
    """With neither key, the built-in method is used."""

    classifier: ModelName | None = None
    judge: ChatModel | None = None

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if self.classifier and self.judge:
            raise ValueError("give a classifier or a judge, not both")
        return self


class Quality(Annotator):
    minimum: float = 0.5
    label: Text | None = None


class Curation(Settings):
    after: datetime.date | None = None
    before: datetime.date | None = None
    undated: Literal["drop", "keep"] = "drop"
    not_in: tuple[Source, ...] = ()
    near_duplicate: float = Field(default=0.8, ge=0.5, le=1)
    max_per_template: Count = 20
    languages: tuple[Language, ...] = ("en",)
    min_characters: Count = 12
    max_characters: Count = 8000
    private: Literal["drop", "mask"] = "drop"
    shortlist: Count = 10
    quality: Quality = Quality()
    domain: Annotator = Annotator()

    def judges(self) -> list[ChatModel]:
        return [part.judge.as_judge() for part in (self.quality, self.domain) if part.judge]

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.after and self.before and (self.before - self.after).days < 2:
            raise ValueError("no day lies between `after` and `before`; widen the window")
        if self.min_characters > self.max_characters:
            raise ValueError("min_characters is above max_characters; lower it")
        return self


CHOSEN_PROMPTS: dict[str, Any] = {"languages": [], "min_characters": 1, "max_characters": 1_000_000}
"""The curation of prompts that a user chose: only the rules on privacy and missing context."""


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
    card: str | None = None
    authors: tuple[Text, ...] = ()
    citation: str | None = None
    extends: str | Literal[False] | None = None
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
    subsets: Subsets = Subsets()
    reviews: str | None = None
    needles: Needles | None = None

    def generators_of(self, plan: Plan) -> tuple[ChatModel, ...]:
        names = plan.generators if isinstance(plan, PoolPlan) else ()
        return tuple(model for model in self.generators if names is None or model.name in names)

    def judges_of(self, plan: Plan) -> tuple[ChatModel, ...]:
        names = plan.judges if isinstance(plan, JudgedPlan) else ()
        return tuple(m.as_judge() for m in self.judges if names is None or m.name in names)

    def chat_models(self) -> list[ChatModel]:
        plans = self.subsets.plans().values()
        rewriters = [p.rewriter for p in plans if isinstance(p, FocusPlan) and p.rewriter]
        needles = self.needles.models() if self.needles else []
        return [*self.generators, *self.judges, *rewriters, *needles, *self.curation.judges()]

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
        unpriced = [model.name for model in models if model.url and not model.price]
        if self.budget.cost is not None and unpriced:
            raise ValueError(
                f"`budget.cost` needs every served model's `price`: add {unpriced[0]}'s"
            )
        return self
