"""Measures how much of the gaps between scorers comes from the draw of items."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log2
from statistics import NormalDist
from typing import Self

import numpy as np

from rewardsmith.scoring.statistics import bootstrap
from rewardsmith.scoring.statistics.bootstrap import ALPHA, Floats, Statistic

POWER = 0.8

_Z = NormalDist().inv_cdf(1 - ALPHA / 2) + NormalDist().inv_cdf(POWER)
_FEWEST_CLUSTERS = ceil(log2(2 / ALPHA))  # with fewer, even winning them all has p above alpha
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Noise:
    """Several scorers' scores on the same items, and the sampling error of their gaps."""

    scores: Floats
    covariance: Floats
    """Of the scores' errors, without the part that all scorers share."""
    items: int
    clusters: int

    @classmethod
    def of(cls, statistics: Sequence[Statistic], items: int) -> Self:
        """Takes each scorer's statistic on `items` items."""
        errors = np.array([_errors(statistic) for statistic in statistics])
        errors -= errors.mean(axis=0)
        scores = np.array([bootstrap.value(statistic) for statistic in statistics])
        return cls(scores, errors @ errors.T, items, errors.shape[1])

    @property
    def reliability(self) -> float | None:
        """The share of the scores' variance that is not error, or None with one cluster.

        It is Cronbach's alpha if each item is its own cluster, but never below 0.
        """
        if self.clusters < 2:
            return None
        variance = float(self.scores.var(ddof=1))
        return max(1 - self._error / variance, 0.0) if variance > _ROUNDING else 0.0

    @property
    def median_gap(self) -> float:
        first, second = np.triu_indices(len(self.scores), 1)
        return float(np.median(np.abs(self.scores[first] - self.scores[second])))

    def items_for_gap(self, gap: float) -> int | None:
        """Counts the items that would show this gap between two scorers as noisy as the mean."""
        return self._needed(gap, 2 * self._error) if self._error > _ROUNDING else None

    def items_for_pair(self, first: int, second: int) -> int | None:
        """Counts the items that would show the gap that these two scorers have."""
        of = self.covariance
        variance = of[first, first] + of[second, second] - 2 * of[first, second]
        return self._needed(self.scores[first] - self.scores[second], variance)

    @property
    def _error(self) -> float:
        return float(np.trace(self.covariance)) / (len(self.scores) - 1)

    def _needed(self, gap: float, variance: float) -> int | None:
        if abs(gap) < _ROUNDING or self.clusters < 2:
            return None
        fewest = _FEWEST_CLUSTERS * self.items / self.clusters
        return ceil(max(self.items * variance * (_Z / gap) ** 2, fewest))


def _errors(statistic: Statistic) -> Floats:
    """Returns each cluster's part in a statistic's error. Their squares sum to its variance."""
    sums, counts = bootstrap.by_cluster(statistic)
    items, clusters = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    residuals = sums - counts * (sums.sum(axis=1) / items)[:, None]
    weights = np.array([mean.weight for mean in statistic]) / items
    return np.asarray((weights * np.sqrt(clusters / np.maximum(clusters - 1, 1))) @ residuals)
