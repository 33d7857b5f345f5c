"""Measures how often a scorer's top pick among N candidates is right."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import comb
from statistics import median_low

import numpy as np

from rewardsmith.schemas.correlation import Curve, PoolTask
from rewardsmith.schemas.evaluation import Case, Key, Outcome
from rewardsmith.schemas.results import Measured
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.statistics.bootstrap import Floats, generator
from rewardsmith.scoring.statistics.credit import cut_replies

_RESAMPLES = 2000
_EVERY_SIZE_UP_TO = 16


def expected(scores: Sequence[float | None], right: Sequence[bool], sizes: Sequence[int]) -> Floats:
    """Returns, for each N, the exact mean over every N of the candidates. Ties are shared.

    The top of N lies among the lowest k with chance C(k, N) / C(n, N). Candidates with one score
    are alike in that, so the pick among them is right as often as they are.
    """
    ranked = [-np.inf if score is None else score for score in scores]
    _, level, counts = np.unique(ranked, return_inverse=True, return_counts=True)
    at_most = _among_lowest(len(ranked), tuple(sizes))[:, np.cumsum(counts)]
    return np.asarray(np.diff(at_most, prepend=0) @ (np.bincount(level, right) / counts))


@lru_cache(maxsize=256)
def _among_lowest(count: int, sizes: tuple[int, ...]) -> Floats:
    drawn = (min(size, count) for size in sizes)
    return np.array([[comb(k, n) / comb(count, n) for k in range(count + 1)] for n in drawn])


def measure(
    cases: Sequence[Case], outcomes: Mapping[str, Mapping[Key, Outcome]], seed: int
) -> tuple[dict[str, PoolTask], dict[str, Measured]]:
    """Returns each task's curves, and each model's unweighted mean over their ends."""
    by_task = grouped(sorted(cases, key=lambda case: case.key), lambda case: case.subset)
    tasks, ends = {}, []
    for name, pools in by_task.items():
        sizes = _sizes(median_low(len(case.replies) for case in pools))
        right = [[i < len(case.chosen) for i in range(len(case.replies))] for case in pools]
        scored = [[found[case.key] for case in pools] for found in outcomes.values()]
        values = [
            [expected(scores, flags, sizes) for scores in (flags, *(o.scores for o in by_model))]
            for flags, *by_model in zip(right, *scored, strict=True)
        ]
        rng = generator(seed, name, "best of n")
        oracle, *means = _means(np.array(values), [case.cluster for case in pools], rng)
        ends.append([mean[-1] for mean in means])
        tasks[name] = PoolTask(
            prompts=len(pools),
            candidates=sum(map(len, right)),
            sizes=sizes,
            random=_estimate(oracle[0]),
            oracle=_curve(oracle, pools, ()),
            curves={
                model: _curve(mean, pools, by_pool)
                for model, mean, by_pool in zip(outcomes, means, scored, strict=True)
            },
        )
    return tasks, dict(zip(outcomes, map(_estimate, np.mean(ends, axis=0)), strict=True))


def _sizes(largest: int) -> list[int]:
    usual = (n for n in range(1, largest) if n <= _EVERY_SIZE_UP_TO or n.bit_count() == 1)
    return [*usual, largest]


def _means(values: Floats, clusters: Sequence[str], rng: np.random.Generator) -> Floats:
    """Turns (prompt, scorer, N) into (scorer, N, resample). Resample 0 is the data itself."""
    _, cluster, counts = np.unique(clusters, return_inverse=True, return_counts=True)
    sums = np.zeros((*values.shape[1:], len(counts)))
    np.add.at(np.moveaxis(sums, -1, 0), cluster, values)
    means = [sums.sum(axis=-1) / counts.sum()]
    for _ in range(_RESAMPLES):
        times = np.bincount(rng.integers(len(counts), size=len(counts)), minlength=len(counts))
        means.append(sums @ times / (counts @ times))
    return np.stack(means, axis=-1)


def _estimate(resampled: Floats) -> Measured:
    # Sums in another order differ in their last bits, which Spearman would take for a rank.
    score, low, high = np.round([resampled[0], *np.percentile(resampled[1:], [2.5, 97.5])], 12)
    return Measured(score=score + 0.0, low=low + 0.0, high=high + 0.0)


def _curve(means: Floats, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> Curve:
    return Curve(
        accuracy=[_estimate(at_size) for at_size in means],
        gain=_estimate(means[-1] - means[0]),
        unscored=sum(outcome.scores.count(None) for outcome in outcomes),
        cut=sum(map(cut_replies, cases, outcomes)),
    )
