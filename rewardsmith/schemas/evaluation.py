"""The cases that a scorer is shown, and its outcomes on them."""

from dataclasses import dataclass
from typing import Literal

Failure = Literal["parse", "transport", "too_long"]
"""Why there is no verdict: none in the reply, no reply, or more text than the model takes."""
Rule = Literal["rewardbench2", "strict"]
"""A first place shared by k replies earns 1/k under the first, and nothing under the second."""
ScorerKind = Literal["classifier", "implicit", "function", "ranking", "rating", "supplied"]
Key = tuple[str, str, str]
"""Config, subset and id."""


@dataclass(frozen=True, kw_only=True)
class NeedleSite:
    """Where a pair's needle is."""

    kind: str | None = None
    length_bucket: int | None = None
    position: float
    """From 0 to 1."""
    position_requested: float | None = None
    start: int
    end: int
    """Characters in the rejected reply."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """One item of a benchmark, whatever shape that came in."""

    config: str = "default"
    subset: str
    id: str
    prompt: str
    chosen: tuple[str, ...]
    rejected: tuple[str, ...]
    cluster: str
    """Cases that share it are resampled together: a prompt's, a Ties pair, a haystack's needles."""
    site: NeedleSite | None = None

    @property
    def key(self) -> Key:
        return self.config, self.subset, self.id

    @property
    def replies(self) -> tuple[str, ...]:
        return self.chosen + self.rejected


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One call to a judge that ranks."""

    order: tuple[int, ...]
    """For each slot, the reply's index in `Case.replies`."""
    pick: int | None = None
    """The slot that the judge named."""
    failure: Failure | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A line of `scores.jsonl`. Every figure follows from these and the cases."""

    config: str = "default"
    subset: str
    id: str
    scores: tuple[float | None, ...]
    """In the order of `Case.replies`. Under ranking, each reply's share of the trials."""
    failures: tuple[Failure | None, ...] = ()
    """Why a score is None, by reply. Empty if none is."""
    trials: tuple[Trial, ...] = ()
    """If there are any, credit comes from them and not from `scores`."""
    read: tuple[int, ...] = ()
    """By reply, how many of its first characters the scorer was given. Empty if nothing was cut."""

    @property
    def key(self) -> Key:
        return self.config, self.subset, self.id


@dataclass(frozen=True)
class Reward:
    """A reward model's score for one reply to one prompt."""

    score: float | None
    """None if not even the reply's first token fits."""
    tokens: int
    read: int | None = None
    """How many of the reply's first characters the model was given. None if all were."""
