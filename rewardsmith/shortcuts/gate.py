"""Scores the blind baselines on a build's items, and refuses a release that they beat."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Literal, get_args

from rewardsmith.schemas.manifest import BaselineRecord, Estimate
from rewardsmith.schemas.records import Item
from rewardsmith.shortcuts import learned, rules
from rewardsmith.shortcuts.rules import Earned

Gated = Literal[
    "longest", "second longest", "second shortest", "shortest", "most markdown", "least markdown",
    "generator", "declining", "helping",
]  # fmt: skip
"""The baselines that can block a release."""
FEWEST_ITEMS = 30


def wilson(share: float, count: int, tests: int = 1) -> Estimate:
    """Returns Wilson's 95% interval, widened by Bonferroni's rule for several tests."""
    z = NormalDist().inv_cdf(1 - 0.025 / tests)
    centre = share + z**2 / (2 * count)
    half = z * math.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    low, high = (round(end / (1 + z**2 / count), 4) for end in (centre - half, centre + half))
    return Estimate(value=round(share, 4), low=abs(low), high=high)


def _earnings(items: Sequence[Item]) -> dict[str, list[Earned]]:
    each = [rules.by_rule(item) for item in items]
    return {name: [earned[name] for earned in each] for name in each[0]} | {
        "generator": learned.cross_validated(items, learned.by_generator),
        "classifier": learned.cross_validated(items, learned.by_classifier),
    }


def _record(name: str, earned: list[Earned], tests: int, waiver: str | None) -> BaselineRecord:
    share, count = fmean(item.credit for item in earned), len(earned)
    chance = round(fmean(item.chance for item in earned), 4)
    record = BaselineRecord(name=name, score=wilson(share, count), chance=chance, outcome="passed")
    if name not in get_args(Gated):
        record.outcome = "not gated"
    elif count < FEWEST_ITEMS:
        record.outcome = "too few to test"
    else:
        record.bound = wilson(share, count, tests).low
        if record.bound > chance:
            record.outcome, record.waiver = "waived" if waiver else "failed", waiver
    return record


def baselines(
    items: Mapping[str, Sequence[Item]], waivers: Mapping[str, Mapping[str, str]]
) -> dict[str, list[BaselineRecord]]:
    """Scores each subset's baselines. `waivers` holds, by subset and baseline, a reason to pass."""
    earnings = {subset: _earnings(members) for subset, members in items.items()}
    tests = sum(
        name in get_args(Gated) and len(earned) >= FEWEST_ITEMS
        for by_baseline in earnings.values()
        for name, earned in by_baseline.items()
    )
    return {
        subset: [
            _record(name, earned, tests, waivers.get(subset, {}).get(name))
            for name, earned in by_baseline.items()
        ]
        for subset, by_baseline in earnings.items()
    }


def failures(records: Mapping[str, Sequence[BaselineRecord]]) -> str | None:
    """Says which baselines block the release, if any do."""
    failed = [(name, r) for name in records for r in records[name] if r.outcome == "failed"]
    if not failed:
        return None
    lines = (
        f"{subset}: the '{record.name}' baseline scores {record.score.value:.1%}, where chance is "
        f"{record.chance:.1%}. Allowing for luck, it scores at least {record.bound:.1%}."
        for subset, record in failed
    )
    remedy = (
        "A baseline picks a reply by its looks or its model, without judging it. Nothing was "
        "published. Give that subset more replies or a higher `max_trim`, or accept the shortcut "
        f"on the card with `waive: {{{failed[0][1].name}: your reason}}`."
    )
    return "\n".join([*lines, remedy])
