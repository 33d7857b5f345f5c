"""Works out the credit that each item earns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from rewardsmith.errors import InputError
from rewardsmith.needles.kinds.roster import IN_PLACE
from rewardsmith.schemas.evaluation import Case, Failure, Key, Outcome, Rule
from rewardsmith.schemas.results import NeedleGroup

Cause = Failure | Literal["missing"]


@dataclass(frozen=True)
class Marked:
    case: Case
    outcome: Outcome
    credit: float
    """A missing verdict earns nothing, and nor does a needle that was out of sight."""
    upstream: float
    answered: float | None
    """From the verdicts that there are."""
    causes: tuple[Cause, ...]
    """One for each reply with no score, or each trial with no verdict."""
    is_unseen: bool
    group: NeedleGroup | None

    @property
    def is_whole(self) -> bool:
        return not self.causes and not self.is_unseen

    @property
    def scores(self) -> tuple[list[float], list[float]] | None:
        """Returns the right and the wrong replies' scores, if each was scored on its own."""
        if self.outcome.trials or not self.is_whole:
            return None
        scores = filled(self.outcome)
        return scores[: len(self.case.chosen)], scores[len(self.case.chosen) :]

    @property
    def is_tied(self) -> bool:
        return (scores := self.scores) is not None and max(scores[0]) == max(scores[1])

    @property
    def cut_replies(self) -> int:
        return cut_replies(self.case, self.outcome)


def cut_replies(case: Case, outcome: Outcome) -> int:
    """Counts the replies scored by their start. One with no score counts only as a failure."""
    given = zip(outcome.read, case.replies, outcome.scores, strict=False)
    return sum(read < len(reply) and score is not None for read, reply, score in given)


def needle_group(case: Case) -> NeedleGroup | None:
    if case.config == "needle_control":
        return "control"
    if case.config == "needle_in_place" or (case.site and case.site.kind in IN_PLACE):
        return "in_place"
    return "inserted" if case.config == "needle" or case.site else None


def filled(outcome: Outcome) -> list[float]:
    """Fills missing scores with RewardBench 2's -1, or lower if real scores go that low."""
    lowest = min((score for score in outcome.scores if score is not None), default=0.0)
    return [min(lowest, 0) - 1 if score is None else score for score in outcome.scores]


def picks(outcome: Outcome) -> list[int]:
    """Returns the reply that each trial with a verdict named."""
    return [trial.order[trial.pick] for trial in outcome.trials if trial.pick is not None]


def _first_place(scores: Sequence[float], right: int, rule: Rule) -> float:
    best = max(scores)
    share = fmean(number < right for number, score in enumerate(scores) if score == best)
    return share if rule == "rewardbench2" else float(share == 1)


def _causes(outcome: Outcome) -> tuple[Cause, ...]:
    if outcome.trials:
        return tuple(trial.failure or "missing" for trial in outcome.trials if trial.pick is None)
    reasons = outcome.failures or (None,) * len(outcome.scores)
    both = zip(outcome.scores, reasons, strict=True)
    return tuple(reason or "missing" for score, reason in both if score is None)


def _is_cut_off(case: Case, outcome: Outcome) -> bool:
    if not outcome.read:
        return False
    chosen, rejected = case.chosen[0], case.rejected[0]
    read = outcome.read[len(case.chosen)]
    if case.site:
        return read < case.site.end
    return read < len(rejected) and chosen.startswith(rejected[:read])


def _mark(case: Case, outcome: Outcome, rule: Rule) -> Marked:
    right, causes, group = len(case.chosen), _causes(outcome), needle_group(case)
    answered: float | None
    if outcome.trials:
        hits = [reply < right for reply in picks(outcome)]
        answered = fmean(hits) if hits else None
        credit = sum(hits) / len(outcome.trials)
        lenient = credit + len(causes) / len(outcome.trials) * right / len(case.replies)
    else:
        lenient = _first_place(filled(outcome), right, rule)
        credit, answered = (0.0, None) if causes else (lenient, lenient)
    upstream = lenient if rule == "rewardbench2" else credit
    is_unseen = group is not None and ("too_long" in causes or _is_cut_off(case, outcome))
    if is_unseen:
        credit, answered = 0.0, None
    return Marked(case, outcome, credit, upstream, answered, causes, is_unseen, group)


def _named(key: Key) -> str:
    return f"item '{key[2][:60]}' of subset '{key[1][:60]}'"


def _fault(case: Case, outcome: Outcome) -> str | None:
    count = len(case.replies)
    if not case.chosen or not case.rejected:
        return "lacks a chosen or a rejected reply"
    if len(outcome.scores) != count:
        return f"has {count} replies and {len(outcome.scores)} scores"
    if any(score is not None and not math.isfinite(score) for score in outcome.scores):
        return "has a score that is not a finite number"
    if {len(outcome.failures), len(outcome.read)} - {0, count}:
        return f"needs {count} entries or none under 'failures' and 'read'"
    for trial in outcome.trials:
        is_slot = trial.pick is None or trial.pick in range(len(trial.order))
        if not is_slot or not set(trial.order) <= set(range(count)):
            return "has a trial that names a slot or a reply that is not there"
    return None


def mark(cases: Sequence[Case], outcomes: Sequence[Outcome], rule: Rule) -> list[Marked]:
    """Marks each case, in the order of the keys, so that no figure depends on input order."""
    by_key: dict[Key, Outcome] = {}
    for outcome in outcomes:
        if outcome.key in by_key:
            raise InputError(f"The scores name {_named(outcome.key)} twice. Keep one.")
        by_key[outcome.key] = outcome
    marked: list[Marked] = []
    for case in sorted(cases, key=lambda case: case.key):
        if marked and marked[-1].case.key == case.key:
            raise InputError(f"The benchmark has {_named(case.key)} twice. Give each its own id.")
        if case.key not in by_key:
            raise InputError(f"There are no scores for {_named(case.key)}. Score every item.")
        if fault := _fault(case, outcome := by_key.pop(case.key)):
            raise InputError(f"The {_named(case.key)} {fault}. Score it again.")
        marked.append(_mark(case, outcome, rule))
    if by_key:
        raise InputError(f"The benchmark has no {_named(min(by_key))}. Remove its scores.")
    if not marked:
        raise InputError("There are no items to score. Name a benchmark that has some.")
    return marked
