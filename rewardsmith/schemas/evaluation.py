"""The cases that a scorer is shown, and its outcomes on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from rewardsmith.schemas.records import Item, Message, transcript

Failure = Literal["parse", "transport", "too_long"]
"""Why there is no verdict: none in the reply, no reply, or more text than the model takes."""
Rule = Literal["rewardbench2", "strict", "judgebench"]
"""What an item earns, as `results.RULES` says."""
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
    evidence: str | None = None
    evidence_position: float | None = None
    evidence_distance: int | None = None
    """These three are a `Needle`'s, and are all None if it has no distance."""


@dataclass(frozen=True, kw_only=True)
class _Keyed:
    config: str = "default"
    subset: str
    id: str

    @property
    def key(self) -> Key:
        return self.config, self.subset, self.id


@dataclass(frozen=True, kw_only=True)
class Case(_Keyed):
    """One item of a benchmark, whatever shape that came in."""

    prompt: str
    chosen: tuple[str, ...]
    rejected: tuple[str, ...]
    cluster: str
    """Cases that share it are resampled together: a chat's, a Ties pair, a haystack's needles."""
    site: NeedleSite | None = None
    history: tuple[Message, ...] = ()
    """The messages before `prompt`."""
    source: str | None = field(default=None, compare=False)
    """Where the benchmark says that the item came from. It is no part of the item's identity."""

    @property
    def conversation(self) -> str:
        return transcript(self.history, self.prompt)

    @property
    def replies(self) -> tuple[str, ...]:
        return self.chosen + self.rejected

    def as_item(self) -> Item:
        """Makes an item with no provenance, for what reads only an item's texts."""
        unknown = ("",) * len(self.replies)
        return Item(
            id=self.id,
            prompt=self.prompt,
            history=self.history,
            subset=self.subset,
            chosen=self.chosen,
            rejected=self.rejected,
            models=unknown,
            num_correct=len(self.chosen),
            num_incorrect=len(self.rejected),
            total_completions=len(self.replies),
            prompt_id=self.cluster,
            base_prompt=self.prompt,
            source="",
            source_id=None,
            labelled_by="",
            origins=unknown,
        )


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One call to a judge that ranks."""

    order: tuple[int, ...]
    """For each slot, the reply's index in `Case.replies`."""
    pick: int | None = None
    """The slot that the judge named. With no failure either, it called two replies a tie."""
    failure: Failure | None = None

    @property
    def winner(self) -> int | None:
        """The reply that the judge named, by its index in `Case.replies`."""
        return None if self.pick is None else self.order[self.pick]


def shares_of(trials: Sequence[Trial], replies: int) -> tuple[float, ...]:
    """Scores each reply by its share of the trials."""
    return tuple(sum(t.winner == reply for t in trials) / len(trials) for reply in range(replies))


@dataclass(frozen=True, kw_only=True)
class Outcome(_Keyed):
    """A line of `scores.jsonl`. Every figure follows from these and the cases."""

    scores: tuple[float | None, ...]
    """In the order of `Case.replies`. Under ranking, each reply's share of the trials."""
    failures: tuple[Failure | None, ...] = ()
    """Why a score is None, by reply. Empty if none is."""
    trials: tuple[Trial, ...] = ()
    """If there are any, credit comes from them and not from `scores`."""
    read: tuple[int, ...] = ()
    """By reply, how many of its first characters the scorer was given. Empty if nothing was cut."""

    @classmethod
    def of(
        cls,
        case: Case,
        scores: Sequence[float | None],
        failures: Sequence[Failure | None] = (),
        **fields: Any,
    ) -> Self:
        """Makes the outcome of a case."""
        fields |= {"scores": tuple(scores), "failures": tuple(failures) if any(failures) else ()}
        return cls(config=case.config, subset=case.subset, id=case.id, **fields)

    @property
    def verdicts(self) -> list[int | None]:
        """The reply that each trial without a failure named, or None for a tie."""
        return [trial.winner for trial in self.trials if not trial.failure]

    @property
    def picks(self) -> list[int]:
        """The reply that each trial with a verdict named."""
        return [reply for reply in self.verdicts if reply is not None]

    def misfit(self, case: Case) -> str | None:
        """Says why this cannot be the outcome of a case, if it cannot."""
        count = len(case.replies)
        for name, values in (
            ("scores", self.scores),
            ("failures", self.failures),
            ("read", self.read),
        ):
            if len(values) != count and (values or name == "scores"):
                order = "chosen first, then rejected" if case.chosen else "in their order"
                return (
                    f"the item has {count} replies, and '{name}' lists {len(values)}. "
                    f"Write one for each, {order}."
                )
        if not all(score is None or math.isfinite(score) for score in self.scores):
            return "a score is not finite."
        if any(why and s is not None for s, why in zip(self.scores, self.failures, strict=False)):
            return "a reply has both a score and a failure. Make one of them null."
        for trial in self.trials:
            may_name_none = bool(trial.failure) or count == 2
            is_named = trial.pick in range(count) and not trial.failure
            has_result = may_name_none if trial.pick is None else is_named
            if sorted(trial.order) != list(range(count)) or not has_result:
                return (
                    f"a trial needs an order of all {count} replies, and a pick among them or "
                    "else a failure. Restore the line."
                )
        return None


@dataclass(frozen=True)
class Reward:
    """A reward model's score for one reply to one prompt."""

    score: float | None
    """None if not even the reply's first token fits."""
    tokens: int
    read: int | None = None
    """How many of the reply's first characters the model was given. None if all were."""
