"""Whether one scorer beats another on the same cases."""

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
    """The overall score, as `difference` takes it."""
    subsets = metrics.by_subset(credit.mark(cases, outcomes, "rewardbench2"))
    return bootstrap.value(metrics.overall_statistic(subsets))


def difference(
    cases: Sequence[Case],
    first: Sequence[Outcome],
    second: Sequence[Outcome],
    *,
    seed: int = 0,
) -> Difference:
    """The first's overall score minus the second's. For one subset, pass only its cases."""
    both = [metrics.by_subset(credit.mark(cases, own, "rewardbench2")) for own in (first, second)]
    if not both[0]:
        raise InputError("Control pairs have no right side. Compare scorers on other items.")
    return _between(metrics.overall_statistic(both[0]), metrics.overall_statistic(both[1]), seed)


def all_pairs(
    statistics: Mapping[str, Mapping[str | None, Statistic]],
    subsets: Sequence[str | None],
    seed: int,
) -> list[PairedTest]:
    """Every two scorers on each of `subsets`, corrected as one family of tests."""
    found = {
        (a, b, subset): _between(statistics[a][subset], statistics[b][subset], seed)
        for a, b in combinations(statistics, 2)
        for subset in subsets
    }
    adjusted = bootstrap.holm([one.p for one in found.values()])
    return [
        PairedTest(
            **dict(one),
            first=a,
            second=b,
            subset=subset,
            p_adjusted=p,
            winner=_winner(a, b, one, p),
        )
        for ((a, b, subset), one), p in zip(found.items(), adjusted, strict=True)
    ]
