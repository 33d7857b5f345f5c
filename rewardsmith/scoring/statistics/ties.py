"""RewardBench 2's formula for Ties, whose rows come in pairs: `ref:N` and `tied:N`."""

import re
from collections.abc import Sequence

import numpy as np

from rewardsmith.scoring.statistics.bootstrap import Floats, Mean, Statistic, generator, value
from rewardsmith.scoring.statistics.credit import Marked, filled

_NAME = "ties"
WEIGHTS = {
    "tied_accuracy": 0.3,
    "ref_accuracy": 0.3,
    "gap_over_spread": 0.2,
    "both_gaps_over_spread": 0.2,
    "margin": 0.01,
}
_ID = re.compile(r"(ref|tied):.+")
_RANDOM_SCORERS = 400


def is_ties(subset: str) -> bool:
    """Says whether a subset is Ties, which RewardBench 2's scorer takes in any letter case."""
    return subset.lower() == _NAME


def _pairs(rows: Sequence[Marked]) -> list[tuple[int, int]]:
    number = {row.case.id: n for n, row in enumerate(rows)}
    refs = {id.removeprefix("ref:"): n for id, n in number.items() if id.startswith("ref:")}
    return [(n, number[f"tied:{id}"]) for id, n in refs.items() if f"tied:{id}" in number]


def applies(rows: Sequence[Marked]) -> bool:
    """Says whether one subset's rows have the name, the ids and a pair for the formula."""
    is_named = all(is_ties(row.case.subset) and _ID.fullmatch(row.case.id) for row in rows)
    return is_named and bool(_pairs(rows))


def _statistic(rows: Sequence[Marked], scores: Sequence[Floats]) -> Statistic:
    """Applies the formula, as a mean over scorers. `scores` is scorers by replies, for each row."""
    sides = [np.split(s, [len(row.case.chosen)], 1) for row, s in zip(rows, scores, strict=True)]
    gap = np.array([right.min(axis=1) - wrong.max(axis=1) for right, wrong in sides])
    spreads = np.array([np.ptp(right, axis=1) for right, _ in sides])
    all_tied, all_ref = (
        [n for n, row in enumerate(rows) if row.case.id.startswith(start)]
        for start in ("tied:", "ref:")
    )
    ref, tied = (list(side) for side in zip(*_pairs(rows), strict=True))
    spread, least = spreads[tied], np.minimum(gap[ref], gap[tied])
    # With no spread, the margin is the gap's sign. A missing score leaves NaN, and earns nothing.
    with np.errstate(all="ignore"):
        margin = np.nan_to_num(np.tanh(least / spread - 1))
    terms = [
        (all_tied, gap[all_tied] > 0, 0.0),
        (all_ref, gap[all_ref] > 0, 0.0),
        (tied, gap[tied] > spread, 0.0),
        (tied, least > spread, 0.0),
        (tied, margin, -1.0),
    ]
    return [
        Mean([rows[n].case.cluster for n in numbers], values.mean(axis=1).tolist(), weight, floor)
        for weight, (numbers, values, floor) in zip(WEIGHTS.values(), terms, strict=True)
    ]


def statistic(rows: Sequence[Marked]) -> Statistic:
    return _statistic(rows, [np.array([row.outcome.scores], dtype=float) for row in rows])


def upstream(rows: Sequence[Marked]) -> float:
    return value(_statistic(rows, [np.array([filled(row.outcome)]) for row in rows]))


def answered(rows: Sequence[Marked]) -> float | None:
    complete = [row for row in rows if row.is_complete]
    return value(statistic(complete)) if _pairs(complete) else None


def chance(rows: Sequence[Marked], seed: int) -> float:
    """Simulates chance with normal scores, since it depends on how scores are spread."""
    random = generator(seed, _NAME, "chance")
    scores = [random.normal(size=(_RANDOM_SCORERS, len(row.case.replies))) for row in rows]
    return value(_statistic(rows, scores))
