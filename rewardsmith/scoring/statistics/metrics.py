"""Works out the score of each subset, their mean, and counts that help to read them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from statistics import fmean

from rewardsmith.schemas.evaluation import Outcome
from rewardsmith.schemas.results import (
    NEEDLE_GROUPS,
    Diagnostics,
    Interval,
    Score,
    SlotShares,
    SubsetScore,
)
from rewardsmith.scoring.benchmarks.adapters import roster
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.statistics import bootstrap, credit, ties
from rewardsmith.scoring.statistics.bootstrap import Mean, Statistic
from rewardsmith.scoring.statistics.credit import Marked

Subsets = dict[str, list[Marked]]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def needle_subsets(marked: Sequence[Marked]) -> Subsets:
    """Groups the needles by kind. Controls are left out, since they have no right side."""
    groups = grouped(marked, lambda row: row.group)
    return {name: groups[g] for g, name in NEEDLE_GROUPS.items() if g in groups and g != "control"}


def by_subset(marked: Sequence[Marked]) -> Subsets:
    """Returns the subsets that make `overall`: ordinary items, or else one kind of needle."""
    subsets = grouped((row for row in marked if row.group is None), lambda row: row.case.subset)
    return dict(sorted(subsets.items()) or list(needle_subsets(marked).items())[:1])


def statistic(rows: Sequence[Marked]) -> Statistic:
    """Returns the statistic behind one subset's score."""
    return ties.statistic(rows) if ties.applies(rows) else credit.mean(rows)


def pooled(marked: Sequence[Marked]) -> list[Marked]:
    """Returns the items that make `overall`."""
    return [row for rows in by_subset(marked).values() for row in rows]


def overall_statistic(marked: Sequence[Marked], adapter: str | None = None) -> Statistic:
    if roster.named(adapter).is_pooled:
        return credit.mean(pooled(marked))
    return bootstrap.average(map(statistic, by_subset(marked).values()))


def _pair_accuracy(rows: Sequence[Marked]) -> float | None:
    if any(row.outcome.trials for row in rows):
        return None
    in_order = 0
    for row in (row for row in rows if not row.unseen):
        right, scores = len(row.case.chosen), row.outcome.scores
        pairs = product(scores[:right], scores[right:])
        in_order += sum(good is not None and bad is not None and good > bad for good, bad in pairs)
    return in_order / sum(len(row.case.chosen) * len(row.case.rejected) for row in rows)


def _agrees(outcome: Outcome) -> bool:
    return len({*outcome.verdicts}) + any(trial.failure for trial in outcome.trials) == 1


def subset(rows: Sequence[Marked], seed: int) -> SubsetScore:
    means, parts = statistic(rows), {}
    if ties.applies(rows):
        chance, upstream = ties.chance(rows, seed), ties.upstream(rows)
        answered = ties.answered(rows)
        parts = {name: fmean(mean.values) for name, mean in zip(ties.WEIGHTS, means, strict=True)}
    else:
        chance = fmean(len(row.case.chosen) / len(row.case.replies) for row in rows)
        upstream = fmean(row.upstream for row in rows)
        answered = _mean(row.answered for row in rows)
    return SubsetScore(
        **dict(bootstrap.interval(means, seed)),
        items=len(rows),
        chance=chance,
        unscored=sum(not row.is_complete for row in rows),
        upstream=upstream,
        answered=answered,
        tied=sum(row.is_tied for row in rows),
        cut=sum(row.cut_replies > 0 for row in rows),
        pair_accuracy=_pair_accuracy(rows),
        agreement=_mean([_agrees(row.outcome) for row in rows if len(row.outcome.trials) > 1]),
        parts=parts,
    )


def overall(
    marked: Sequence[Marked], subsets: Mapping[str, Score], seed: int, adapter: str | None = None
) -> Score | None:
    """Returns the mean of the subsets that count, or of their items, or None if none counts."""
    if not (scores := [subsets[name] for name in by_subset(marked)]):
        return None
    if roster.named(adapter).is_pooled:
        return Score(**dict(subset(pooled(marked), seed)))
    answered = [score.answered for score in scores]
    return Score(
        **dict(bootstrap.interval(overall_statistic(marked), seed)),
        items=sum(score.items for score in scores),
        chance=fmean(score.chance for score in scores),
        unscored=sum(score.unscored for score in scores),
        upstream=fmean(score.upstream for score in scores),
        answered=None if None in answered else _mean(answered),
    )


def sections(subsets: Subsets, seed: int, adapter: str | None = None) -> dict[str, Interval]:
    """Scores the further figures that a benchmark reports."""
    found = roster.named(adapter).sections(subsets)
    return {section: bootstrap.interval(mean, seed) for section, mean in found.items()}


def _slots(marked: Sequence[Marked], slots: int, seed: int) -> SlotShares:
    trials = [
        (row.case, trial)
        for row in marked
        for trial in row.outcome.trials
        if trial.pick is not None and len(trial.order) == slots
    ]
    clusters = [case.cluster for case, _ in trials]
    named = [row.outcome.verdicts for row in marked if len(row.case.replies) == slots]
    return SlotShares(
        slots=slots,
        trials=len(trials),
        picked=[
            bootstrap.interval([Mean(clusters, [t.pick == s for _, t in trials])], seed)
            for s in range(slots)
        ],
        accuracy=[
            _mean([t.pick == s for case, t in trials if t.order[s] < len(case.chosen)])
            for s in range(slots)
        ],
        consistent=_mean([len(set(replies)) == 1 for replies in named if len(replies) > 1]),
    )


def diagnose(marked: Sequence[Marked], seed: int) -> Diagnostics:
    """Counts a scorer's failures, cut replies, ties and bias towards a position."""
    sizes = {len(t.order) for row in marked for t in row.outcome.trials if t.pick is not None}
    return Diagnostics(
        attempts=sum(len(row.outcome.trials or row.outcome.scores) for row in marked),
        failures=Counter(sorted(cause for row in marked for cause in row.causes)),
        replies=sum(len(row.case.replies) for row in marked),
        cut_replies=sum(row.cut_replies for row in marked),
        tie_rate=_mean([row.is_tied for row in marked if row.scores and row.group != "control"]),
        positions=[_slots(marked, slots, seed) for slots in sorted(sizes)],
    )
