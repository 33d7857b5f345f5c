"""What a recipe may say about curating its prompts."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rewardsmith.schemas.models import ChatModel, ModelName
from rewardsmith.schemas.settings import Settings, Text
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.values import Count, matching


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
