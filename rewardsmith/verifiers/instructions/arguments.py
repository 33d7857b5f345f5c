"""Defines the types of constraints' arguments, which pydantic checks on each call."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints


def _not_a_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Bound = Literal["less than", "at least"]
# Not strict integers, because a table with gaps in a column hands over 3 as 3.0.
Number = Annotated[int, Field(ge=0), BeforeValidator(_not_a_bool)]
Positive = Annotated[int, Field(ge=1), BeforeValidator(_not_a_bool)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Phrases = Annotated[list[Phrase], Field(min_length=1)]
Letter = Annotated[str, Field(pattern=r"^\p{L}$")]


def compare(counts: Iterable[int], relation: Bound, limit: int) -> list[bool]:
    return [count < limit if relation == "less than" else count >= limit for count in counts]
