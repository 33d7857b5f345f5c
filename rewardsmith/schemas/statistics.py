"""What a transform counts beside its rows. The statistics of two batches add up."""

from collections import Counter
from typing import Any, Self

from pydantic import BaseModel, Field


class Summable(BaseModel):
    """A record whose numbers add up, whose sets unite, and whose mappings do so by key."""

    def __add__(self, other: Self) -> Self:
        return self.model_copy(update=_added(vars(self), vars(other)))


def _added(left: Any, right: Any) -> Any:
    if not isinstance(left, dict):
        return left | right if isinstance(left, set) else left + right
    both = {key: _added(left[key], right[key]) for key in left.keys() & right.keys()}
    return type(left)({**left, **right, **both})


class Calls(Summable):
    """The model calls behind some results."""

    paid: Counter[str] = Field(default_factory=Counter)
    """Those that went to a model, by purpose."""
    used: set[str] = set()
    """The `Call.key` of every reply that was read, stored or new."""
    unsettled: int = 0
    """How many of those a later run should ask a server for again."""
    refusals: set[str] = set()
    """What servers said when they refused a prompt for a reason of their own."""
