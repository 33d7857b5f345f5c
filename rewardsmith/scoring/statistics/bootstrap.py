"""Intervals and tests for a weighted sum of means, with clusters as the independent units.

A resample gives each cluster a random weight (Rubin's Bayesian bootstrap). Resampling cannot show
what the sample lacks, and would put a zero-width interval on 5 right of 5. So each resample also
gets one made-up cluster, at the figure's floor or its ceiling. On plain right-or-wrong items this
is the mid-p binomial interval.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rewardsmith.schemas.comparison import Difference
from rewardsmith.schemas.results import Interval
from rewardsmith.text.hashing import draw

Floats = NDArray[np.float64]
ALPHA = 0.05

_RESAMPLES = 4000
# More clusters than this are pooled. Pools are still independent, and the weights stay at 32 MB.
_MOST_UNITS = 2048
# The test rounds clusters' differences to whole steps. The largest gets a multiple of the first
# number, which divides by 2 to 6, so that all together have about the second.
_STEPS, _ALL_STEPS = 120, 20_000
_LEAST_P = 1e-12  # the Fourier transform's rounding error is near


@dataclass(frozen=True)
class Mean:
    """One term of a statistic: values, with the cluster of each."""

    clusters: Sequence[str]
    values: Sequence[float]
    weight: float = 1.0
    floor: float = 0.0
    ceiling: float = 1.0
    """The least and the most that a value can be."""


Statistic = Sequence[Mean]


def value(statistic: Statistic) -> float:
    return sum(mean.weight * float(np.mean(mean.values)) for mean in statistic)


def average(parts: Iterable[Statistic], weights: Sequence[float] | None = None) -> Statistic:
    listed = list(parts)
    weights = weights or [1.0] * len(listed)
    return [
        replace(mean, weight=mean.weight * weight / sum(weights))
        for part, weight in zip(listed, weights, strict=True)
        for mean in part
    ]


def difference(first: Statistic, second: Statistic, seed: int) -> Difference:
    """Subtracts item by item, and tests the result. Both statistics come from the same cases."""
    lead = [
        replace(
            a,
            values=np.subtract(a.values, b.values).tolist(),
            floor=a.floor - b.ceiling,
            ceiling=a.ceiling - b.floor,
        )
        for a, b in zip(first, second, strict=True)
    ]
    return Difference(**dict(interval(lead, seed)), p=p_value(lead))


def generator(seed: int, name: str, purpose: str) -> np.random.Generator:
    """Returns random numbers that depend only on these three."""
    return np.random.default_rng(int(draw(seed, name, purpose) * 2**53))


def by_cluster(statistic: Statistic) -> tuple[Floats, Floats]:
    """Returns the sums and counts of values: a row for each mean, a column for each cluster."""
    names = sorted({name for mean in statistic for name in mean.clusters})
    column = {name: number for number, name in enumerate(names)}
    sums, counts = np.zeros((2, len(statistic), len(names)))
    for row, mean in enumerate(statistic):
        columns = [column[name] for name in mean.clusters]
        sums[row] = np.bincount(columns, mean.values, len(names))
        counts[row] = np.bincount(columns, minlength=len(names))
    return sums, counts


@lru_cache(maxsize=8)
def _weights(seed: int, units: int) -> NDArray[np.float32]:
    """Draws a row for the made-up cluster, then one for each unit. Fewer rows are the first."""
    random = generator(seed, "clusters", "bootstrap")
    weights = random.standard_exponential((units + 1, _RESAMPLES), np.float32)
    return weights + np.finfo(np.float32).eps  # a lone cluster must not draw zero


def _pooled(table: Floats) -> Floats:
    if table.shape[1] <= _MOST_UNITS:
        return table
    pool = np.arange(table.shape[1]) % _MOST_UNITS
    return np.array([np.bincount(pool, row) for row in table])


def interval(statistic: Statistic, seed: int) -> Interval:
    """Returns the value of a statistic, with its 95% interval."""
    sums, counts = by_cluster(statistic)
    shares = np.array([mean.weight for mean in statistic])
    drawn = _weights(seed, min(1 << sums.shape[1].bit_length(), _MOST_UNITS))
    weights = drawn[1 : sums.shape[1] + 1]
    top, bottom = (_pooled(table).astype(np.float32) @ weights for table in (sums, counts))
    centres = (sums.sum(axis=1) / counts.sum(axis=1))[:, None]
    # Resampling n clusters gives (n - 1) / (n + 1) of a mean's variance. The made-up cluster makes
    # up for that in one mean, and cannot in several.
    sizes = np.maximum(np.count_nonzero(counts, axis=1), 2)[:, None]
    stretch = np.sqrt((sizes + 1) / (sizes - 1)) if len(statistic) > 1 else 1
    resampled = shares @ (centres + stretch * (top / bottom - centres))

    # The made-up cluster counts as much as the heaviest real one: its share is Beta(1, 1/heaviest).
    heaviest = ((shares / counts.sum(axis=1)) @ counts).max() / shares.sum()
    share = -np.expm1(-heaviest * drawn[0])
    floor = sum(mean.weight * mean.floor for mean in statistic)
    ceiling = sum(mean.weight * mean.ceiling for mean in statistic)
    widened = [resampled + share * (end - resampled) for end in (floor, ceiling)]
    score = value(statistic)
    low, high = np.quantile(widened, [ALPHA / 2, 1 - ALPHA / 2]).clip(floor, ceiling)
    # Six digits drop the noise of single precision, which differs between processors.
    return Interval(
        score=score,
        low=min(score, round(float(low), 6)),
        high=max(score, round(float(high), 6)),
        clusters=sums.shape[1],
    )


def p_value(lead: Statistic) -> float:
    """Returns the two-sided p, over every way to swap the two scorers within clusters.

    On plain right-or-wrong items it is McNemar's exact test.
    """
    sums, counts = by_cluster(lead)
    leads = (np.array([mean.weight for mean in lead]) / counts.sum(axis=1)) @ sums
    if (largest := np.abs(leads).max()) < _LEAST_P:
        return 1.0
    scaled = leads / largest * _STEPS
    steps = np.rint(scaled * max(1, _ALL_STEPS // np.abs(scaled).sum())).astype(np.int64)
    steps //= np.gcd.reduce(steps)
    # The distribution of a sum with random signs, from its characteristic function.
    length = 2 * int(np.abs(steps).sum()) + 1
    angles = np.arange(length // 2 + 1) * (2 * np.pi / length)
    spectrum = np.ones_like(angles)
    for size, count in Counter(np.abs(steps[steps != 0]).tolist()).items():
        spectrum *= np.cos(size * angles) ** count
    one_side = np.fft.irfft(spectrum, length)[abs(int(steps.sum())) : length // 2 + 1].sum()
    return float(np.clip(2 * one_side, _LEAST_P, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts p-values so that any false finding among them has a chance of at most alpha."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return [float(p) for p in np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]]
