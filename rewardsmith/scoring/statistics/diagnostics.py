"""Counts a scorer's failures, cut replies, ties and bias towards a position."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from rewardsmith.schemas.results import Diagnostics, SlotShares
from rewardsmith.scoring.statistics import bootstrap
from rewardsmith.scoring.statistics.credit import Marked, picks


def _mean(values: Sequence[bool]) -> float | None:
    return fmean(values) if values else None


def _slots(marked: Sequence[Marked], slots: int, seed: int) -> SlotShares:
    trials = [
        (row.case, trial)
        for row in marked
        for trial in row.outcome.trials
        if trial.pick is not None and len(trial.order) == slots
    ]
    clusters = [case.cluster for case, _ in trials]
    named = [picks(row.outcome) for row in marked if len(row.case.replies) == slots]
    return SlotShares(
        slots=slots,
        trials=len(trials),
        picked=[
            bootstrap.interval([bootstrap.Mean(clusters, [t.pick == s for _, t in trials])], seed)
            for s in range(slots)
        ],
        accuracy=[
            _mean([t.pick == s for case, t in trials if t.order[s] < len(case.chosen)])
            for s in range(slots)
        ],
        consistent=_mean([len(set(replies)) == 1 for replies in named if len(replies) > 1]),
    )


def diagnose(marked: Sequence[Marked], seed: int) -> Diagnostics:
    sizes = {len(t.order) for row in marked for t in row.outcome.trials if t.pick is not None}
    return Diagnostics(
        attempts=sum(len(row.outcome.trials or row.outcome.scores) for row in marked),
        failures=Counter(sorted(cause for row in marked for cause in row.causes)),
        replies=sum(len(row.case.replies) for row in marked),
        cut_replies=sum(row.cut_replies for row in marked),
        tie_rate=_mean([row.is_tied for row in marked if row.scores and row.group != "control"]),
        positions=[_slots(marked, slots, seed) for slots in sorted(sizes)],
    )
