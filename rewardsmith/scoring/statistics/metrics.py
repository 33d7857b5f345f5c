"""Works out each subset's score, and their mean."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from rewardsmith.schemas.results import NEEDLE_GROUPS, Score, SubsetScore
from rewardsmith.scoring.statistics import bootstrap, ties
from rewardsmith.scoring.statistics.bootstrap import Mean, Statistic
from rewardsmith.scoring.statistics.credit import Marked

MarkedSubsets = Mapping[str, Sequence[Marked]]


def needle_subsets(marked: Sequence[Marked]) -> MarkedSubsets:
    """Groups the needles by kind. Controls are left out, since they have no right side."""
    return {
        name: rows
        for group, name in NEEDLE_GROUPS.items()
        if group != "control" and (rows := [row for row in marked if row.group == group])
    }


def by_subset(marked: Sequence[Marked]) -> MarkedSubsets:
    """Returns the subsets that make `overall`: ordinary items, or else one kind of needle."""
    subsets: dict[str, list[Marked]] = defaultdict(list)
    for row in marked:
        if row.group is None:
            subsets[row.case.subset].append(row)
    return dict(sorted(subsets.items()) or list(needle_subsets(marked).items())[:1])


def statistic(rows: Sequence[Marked]) -> Statistic:
    """Returns the statistic behind one subset's score."""
    if ties.applies(rows):
        return ties.statistic(rows)
    return [Mean([row.case.cluster for row in rows], [row.credit for row in rows])]


def overall_statistic(subsets: MarkedSubsets) -> Statistic:
    return bootstrap.average(map(statistic, subsets.values()))


def _pair_accuracy(rows: Sequence[Marked]) -> float | None:
    if any(row.outcome.trials for row in rows):
        return None
    in_order = 0
    for row in rows:
        right, scores = len(row.case.chosen), row.outcome.scores
        good, bad = (
            [s for s in side if s is not None] for side in (scores[:right], scores[right:])
        )
        in_order += 0 if row.is_unseen else sum(a > b for a in good for b in bad)
    return in_order / sum(len(row.case.chosen) * len(row.case.rejected) for row in rows)


def subset(rows: Sequence[Marked], seed: int) -> SubsetScore:
    means, parts = statistic(rows), {}
    if ties.applies(rows):
        chance, upstream = ties.chance(rows, seed), ties.upstream(rows)
        answered = ties.answered(rows)
        parts = {name: fmean(mean.values) for name, mean in zip(ties.WEIGHTS, means, strict=True)}
    else:
        chance = fmean(len(row.case.chosen) / len(row.case.replies) for row in rows)
        upstream = fmean(row.upstream for row in rows)
        verdicts = [row.answered for row in rows if row.answered is not None]
        answered = fmean(verdicts) if verdicts else None
    return SubsetScore(
        **dict(bootstrap.interval(means, seed)),
        items=len(rows),
        chance=chance,
        unscored=sum(not row.is_whole for row in rows),
        upstream=upstream,
        answered=answered,
        tied=sum(row.is_tied for row in rows),
        cut=sum(row.cut_replies > 0 for row in rows),
        pair_accuracy=_pair_accuracy(rows),
        parts=parts,
    )


def overall(subsets: MarkedSubsets, scores: Sequence[SubsetScore], seed: int) -> Score | None:
    if not subsets:
        return None
    answered = [score.answered for score in scores if score.answered is not None]
    return Score(
        **dict(bootstrap.interval(overall_statistic(subsets), seed)),
        items=sum(score.items for score in scores),
        chance=fmean(score.chance for score in scores),
        unscored=sum(score.unscored for score in scores),
        upstream=fmean(score.upstream for score in scores),
        answered=fmean(answered) if len(answered) == len(scores) else None,
    )
