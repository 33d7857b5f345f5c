"""The recipe: everything that decides what a release holds."""

import datetime
from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from rewardsmith.errors import choices
from rewardsmith.schemas.models import Budget, ChatModel, Endpoint, ModelName
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.source import Settings, Source, Text
from rewardsmith.schemas.subsets import FocusPlan, JudgedPlan, PoolPlan, Subsets
from rewardsmith.schemas.values import Count, Share, matching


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


class Decontamination(Policy):
    mode: Mode = "full"


NeedleKind = Literal["arithmetic", "date", "unit", "fact"]


class NeedleGrid(Settings):
    lengths: tuple[Annotated[int, Field(ge=100)], ...] = Field(
        default=tuple(range(1000, 8001, 1000)), min_length=1
    )
    positions: Annotated[tuple[Share, ...], Field(min_length=1)] = tuple(k / 7 for k in range(8))
    tolerance: Share = 0.03
    kinds: tuple[NeedleKind, ...] = Field(default=get_args(NeedleKind), min_length=1)
    tokenizer: ModelName = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
    spacy_pipeline: str | None = None

    @field_validator("positions", mode="before")
    @classmethod
    def _spread_a_count(cls, given: Any) -> Any:
        if type(given) is not int:
            return given
        if given < 2:
            raise ValueError("give a count of at least 2, or a list of shares such as [0.5]")
        return [k / (given - 1) for k in range(given)]

    @field_validator("lengths", "positions")
    @classmethod
    def _ascending(cls, given: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(given)))


class Needles(NeedleGrid):
    haystacks: tuple[Source, ...] = Field(min_length=1)
    answers: Count = 150
    min_pairs: int = Field(default=1, ge=0)

    def grid(self) -> NeedleGrid:
        return NeedleGrid(**{name: getattr(self, name) for name in NeedleGrid.model_fields})


class Recipe(Settings):
    format_version: Literal[1] = 1
    name: Annotated[Text, matching(r"\w[\w.-]{0,95}", "Use letters, digits, - and _.")]
    version: Annotated[str, BeforeValidator(str), matching(r"\d+\.\d+\.\d+", "Write it as 1.0.0.")]
    license: str = "other"
    card: str | None = None
    seed: int = 0
    dev_share: Share = 0.2
    sources: tuple[Source, ...] = ()
    curation: Curation = Curation()
    evals: tuple[Source, ...] = Field(min_length=1)
    decontamination: Decontamination = Decontamination()
    generators: tuple[ChatModel, ...] = ()
    judges: tuple[ChatModel, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    budget: Budget = Budget()
    completions: tuple[Source, ...] = ()
    subsets: Subsets = Subsets()
    reviews: str | None = None
    needles: Needles | None = None

    def generators_of(self, plan: PoolPlan) -> tuple[ChatModel, ...]:
        names = plan.generators
        return tuple(model for model in self.generators if names is None or model.name in names)

    def judges_of(self, plan: PoolPlan) -> tuple[ChatModel, ...]:
        names = plan.judges if isinstance(plan, JudgedPlan) else ()
        return tuple(m.as_judge() for m in self.judges if names is None or m.name in names)

    def chat_models(self) -> list[ChatModel]:
        plans = self.subsets.plans().values()
        rewriters = [p.rewriter for p in plans if isinstance(p, FocusPlan) and p.rewriter]
        return [*self.generators, *self.judges, *rewriters, *self.curation.judges()]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.subsets.plans() and not self.needles:
            raise ValueError("there is nothing to build; add `subsets`, `needles` or both")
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
