"""The recipe: everything that decides what a release holds."""

import datetime
import re
from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from rewardsmith.errors import choices
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.source import Settings, Source, Text

PRECISE_IF = "Precise IF"


def _matching(pattern: str, remedy: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"'{value}' will not do. {remedy}")
        return value

    return AfterValidator(check)


ModelName = Annotated[str, _matching(r"hf:\S.*", "Write hf:NAME or hf:FOLDER.")]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]


def _language_code(value: Any) -> Any:
    return "no" if value is False else value  # YAML reads Norwegian's code as false


Language = Annotated[
    str, BeforeValidator(_language_code), _matching("[a-z]{2,3}", "Use a code such as en or de.")
]


def public_name(model: str) -> str:
    """What a release calls a model. A folder's place on someone's disk is left out."""
    name = model.removeprefix("hf:").rstrip("/")
    return name.rpartition("/")[2] if name.startswith(("/", ".", "~")) else name


class ChatModel(Settings):
    model: ModelName
    revision: Text | None = None
    system: str | None = None
    temperature: float = Field(default=1.0, ge=0)
    top_p: float = Field(default=1.0, gt=0, le=1)
    max_tokens: Count = 1024

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_name(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given

    def as_judge(self) -> Self:
        """A judge does not sample, unless the recipe says that it should."""
        return (
            self
            if "temperature" in self.model_fields_set
            else self.model_copy(update={"temperature": 0.0})
        )

    @property
    def name(self) -> str:
        return public_name(self.model)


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
    quality: Quality = Quality()
    domain: Annotator = Annotator()

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.after and self.before and (self.before - self.after).days < 2:
            raise ValueError("no day lies between `after` and `before`; widen the window")
        if self.min_characters > self.max_characters:
            raise ValueError("min_characters is above max_characters; lower it")
        return self


class Decontamination(Policy):
    mode: Mode = "full"


class SubsetPlan(Settings):
    prompts: Count
    min_items: int = Field(default=1, ge=0)
    sources: tuple[Text, ...] | None = None
    domains: tuple[Text, ...] | None = None


class PreciseIfPlan(SubsetPlan):
    samples: int = Field(default=8, ge=4)
    constraints: Annotated[tuple[str, ...], Field(min_length=1)] | None = None


class Subsets(Settings):
    precise_if: PreciseIfPlan | None = Field(default=None, alias="Precise IF")

    def plans(self) -> dict[str, SubsetPlan]:
        fields = type(self).model_fields.items()
        return {str(f.alias): plan for name, f in fields if (plan := getattr(self, name))}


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
    name: Annotated[Text, _matching(r"\w[\w.-]{0,95}", "Use letters, digits, - and _.")]
    version: Annotated[str, BeforeValidator(str), _matching(r"\d+\.\d+\.\d+", "Write it as 1.0.0.")]
    license: str = "other"
    card: str | None = None
    seed: int = 0
    dev_share: Share = 0.2
    sources: tuple[Source, ...] = ()
    curation: Curation = Curation()
    evals: tuple[Source, ...] = Field(min_length=1)
    decontamination: Decontamination = Decontamination()
    generators: tuple[ChatModel, ...] = ()
    completions: tuple[Source, ...] = ()
    subsets: Subsets = Subsets()
    needles: Needles | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        plans = self.subsets.plans()
        if not plans and not self.needles:
            raise ValueError("there is nothing to build; add `subsets`, `needles` or both")
        if plans and not self.sources:
            raise ValueError("subsets need prompts; add `sources`")
        if plans and not (self.generators or self.completions):
            raise ValueError("subsets need answers; add `generators` or `completions`")
        labels = Counter(source.label for source in self.sources)
        if twice := [label for label, count in labels.items() if count > 1]:
            raise ValueError(f"two sources are called '{twice[0]}'; give each a `name`")
        names = Counter(map(public_name, {generator.model for generator in self.generators}))
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two generators' folders are called '{twice[0]}'; rename one")
        for subset, plan in plans.items():
            if unknown := [name for name in plan.sources or () if name not in labels]:
                raise ValueError(
                    f"{subset} names the source '{unknown[0]}'. {choices(unknown[0], labels)}"
                )
            if plan.min_items > plan.prompts:
                raise ValueError(f"{subset} asks for more items than prompts; raise `prompts`")
        return self
