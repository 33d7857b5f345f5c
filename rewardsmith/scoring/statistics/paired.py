"""Tests whether one scorer beats another on the same cases."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from rewardsmith.errors import InputError
from rewardsmith.schemas.comparison import Difference, PairedTest
from rewardsmith.schemas.evaluation import Case, Outcome
from rewardsmith.scoring.statistics import bootstrap, credit, metrics
from rewardsmith.scoring.statistics.bootstrap import Statistic


def _between(first: Statistic, second: Statistic, seed: int) -> Difference:
    lead = bootstrap.minus(first, second)
    return Difference(**dict(bootstrap.interval(lead, seed)), p=bootstrap.p_value(lead))


def _winner(first: str, second: str, lead: Difference, p: float) -> str | None:
    if p >= bootstrap.ALPHA or lead.low <= 0 <= lead.high:
        return None
    return first if lead.score > 0 else second


def score(cases: Sequence[Case], outcomes: Sequence[Outcome]) -> float:
    """Returns the overall score, as `difference` takes it."""
    subsets = metrics.by_subset(credit.mark(cases, outcomes, "rewardbench2"))
    return bootstrap.value(metrics.overall_statistic(subsets))


def difference(
    cases: Sequence[Case],
    first: Sequence[Outcome],
    second: Sequence[Outcome],
    *,
    seed: int = 0,
) -> Difference:
    """Returns the first's overall score minus the second's. For a subset, pass its cases."""
    both = [metrics.by_subset(credit.mark(cases, side, "rewardbench2")) for side in (first, second)]
    if not both[0]:
        raise InputError("Control pairs have no right side. Compare scorers on other items.")
    return _between(metrics.overall_statistic(both[0]), metrics.overall_statistic(both[1]), seed)


def all_pairs(
    statistics: Mapping[str, Mapping[str | None, Statistic]],
    subsets: Sequence[str | None],
    seed: int,
) -> list[PairedTest]:
    """Tests every two scorers on each of `subsets`, corrected as one family of tests."""
    found = {
        (a, b, subset): _between(statistics[a][subset], statistics[b][subset], seed)
        for a, b in combinations(statistics, 2)
        for subset in subsets
    }
    adjusted = bootstrap.holm([lead.p for lead in found.values()])
    return [
        PairedTest(
            **dict(lead),
            first=a,
            second=b,
            subset=subset,
            p_adjusted=p,
            winner=_winner(a, b, lead, p),
        )
        for ((a, b, subset), lead), p in zip(found.items(), adjusted, strict=True)
    ]
