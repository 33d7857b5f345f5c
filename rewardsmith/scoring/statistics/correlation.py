"""Pearson and Spearman across reward models, with intervals that hold up when there are few."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rewardsmith.schemas.correlation import Coefficients, Downstream, DownstreamRelation, Model
from rewardsmith.schemas.results import Measured
from rewardsmith.scoring.grouping import grouped

_FEWEST_MODELS = 3
"""Two points always lie on a line."""
_FEW_MODELS = 10
"""Below this, even a Pearson of 0.65 has an interval that holds zero."""
_Z = 1.959964


def relate(downstream: Downstream, models: Mapping[str, Model]) -> DownstreamRelation:
    """Correlates the overall score, and each subset's, with one downstream result."""
    measured = [models[name] for name in downstream.values]
    values, found = list(downstream.values.values()), []
    if len(measured) >= _FEWEST_MODELS:
        found.append(coefficients([model.overall.score for model in measured], values))
        subsets = list(measured[0].subsets)
        for name in subsets if len(subsets) > 1 else ():
            found.append(coefficients([model.subsets[name] for model in measured], values, name))
    return DownstreamRelation(**dict(downstream), coefficients=found)


def coefficients(x: Sequence[float], y: Sequence[float], subset: str | None = None) -> Coefficients:
    """Returns both, with Fisher's intervals: resampling a few models gives too narrow ones."""
    from scipy.stats import rankdata

    count, pairs = len(x), np.round([x, y], 12)
    pearson, spearman = _pearson(pairs), _pearson(rankdata(pairs, axis=1))
    if pearson is None or spearman is None:
        return Coefficients(subset=subset, pearson=None, spearman=None, without_one=None)
    fewer = (_pearson(np.delete(pairs, i, axis=1)) for i in range(count) if count > _FEWEST_MODELS)
    spread = [value for value in fewer if value is not None]
    # Ranks often agree fully by luck, and z is then infinite. Such a result is taken as lying
    # half a swap of neighbours short of that.
    highest = 1 - 6 / (count**3 - count)
    return Coefficients(
        subset=subset,
        pearson=_fisher(pearson, count, 1.0, 1 - 1e-12),
        # The variance of Bonett and Wright (2000).
        spearman=_fisher(spearman, count, 1 + spearman**2 / 2, highest),
        without_one=(min(spread), max(spread)) if spread else None,
    )


def _pearson(pairs: np.ndarray) -> float | None:
    return float(np.corrcoef(pairs)[0, 1]) if np.ptp(pairs, axis=1).all() else None


def _fisher(r: float, count: int, variance: float, highest: float) -> Measured:
    if count <= 3:
        return Measured(score=r, low=-1, high=1)
    centre, reach = np.arctanh(np.clip(r, -highest, highest)), _Z * (variance / (count - 3)) ** 0.5
    low, high = np.tanh([centre - reach, centre + reach])
    return Measured(score=r, low=min(low, r), high=max(high, r))


def _too_few(relation: DownstreamRelation) -> str:
    if (count := len(relation.values)) < _FEWEST_MODELS:
        return f"a correlation needs {_FEWEST_MODELS} models or more, and this has {count}."
    chance = "chance alone often gives a large correlation"
    return f"with only {count} models, {chance}. Go by the intervals."


def warnings(relations: Sequence[DownstreamRelation]) -> Iterator[str]:
    """Says what the number of models allows, and where one model carries a correlation."""
    for said, alike in grouped(
        (r for r in relations if len(r.values) < _FEW_MODELS), _too_few
    ).items():
        titles = "; ".join(relation.title for relation in alike)
        yield said[0].upper() + said[1:] if len(alike) == len(relations) else f"{titles}: {said}"
    for relation in relations:
        overall = relation.coefficients[0] if relation.coefficients else None
        if overall and overall.pearson and overall.without_one:
            (low, high), r = overall.without_one, overall.pearson
            if (r.low > 0 or r.high < 0) and min(low / r.score, high / r.score) < 0.5:
                yield (
                    f"{relation.title}: one model carries the overall Pearson of {r.score:+.2f}. "
                    f"Without it, that is {low if r.score > 0 else high:+.2f}."
                )
