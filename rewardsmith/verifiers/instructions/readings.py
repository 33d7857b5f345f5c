"""What an instruction verifier takes and returns.

A constraint can often be read in more than one way: is "well-known" one word or two? So a verifier
returns its verdict under every sensible reading. The first is IFEval's strict one, or for our own
constraints the most literal.
"""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints


def _not_a_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Readings = list[bool]
Relation = Literal["less than", "at least"]
# Not strict integers, because a table with gaps in a column hands over 3 as 3.0.
Number = Annotated[int, Field(ge=0), BeforeValidator(_not_a_bool)]
Positive = Annotated[int, Field(ge=1), BeforeValidator(_not_a_bool)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Phrases = Annotated[list[Phrase], Field(min_length=1)]
Letter = Annotated[str, Field(pattern=r"^\p{L}$")]


def compare(counts: Iterable[int], relation: Relation, limit: int) -> Readings:
    return [count < limit if relation == "less than" else count >= limit for count in counts]
