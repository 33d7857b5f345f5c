"""Lays out many scorers' results on the same items as arrays, with a column for each scorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np
from numpy.typing import NDArray

from rewardsmith.schemas.evaluation import Case
from rewardsmith.scoring.statistics import ties
from rewardsmith.scoring.statistics.bootstrap import Floats
from rewardsmith.scoring.statistics.credit import Marked

Indices = NDArray[np.intp]

# Unrelated scorers correlate up to about this, only because some items are easier than others.
_UNRELATED = 0.6


@dataclass(frozen=True)
class Votes:
    """The options that scorers favoured. An item's are its label, then each rejected reply."""

    shares: Floats
    """A row for each option of each item. A vote sums to 1, less its missing verdicts."""
    options: Indices
    """How many rows each item has."""
    subsets: Indices
    """Each item's subset, numbered from 0."""

    @cached_property
    def labels(self) -> Indices:
        """The first row of each item."""
        return np.cumsum(self.options) - self.options

    @cached_property
    def items(self) -> Indices:
        """The item of each row."""
        return np.repeat(np.arange(len(self.options)), self.options)

    @cached_property
    def cast(self) -> Floats:
        """How much of a vote each scorer cast on each item."""
        return self.by_item(self.shares)

    @cached_property
    def preferred(self) -> NDArray[np.bool_]:
        """Whether each scorer put each option above its item's label. A tie does not count."""
        return self.shares > self.shares[self.labels[self.items]]

    @cached_property
    def weights(self) -> Floats:
        """Each scorer's weight: 1 if it is unlike the others, and 1/n for each of n copies."""
        right = self.shares[self.labels]
        centred = right - self.cast * ratio(right.sum(axis=0), self.cast.sum(axis=0))
        unit = ratio(centred, np.linalg.norm(centred, axis=0))
        likeness = ((unit.T @ unit - _UNRELATED) / (1 - _UNRELATED)).clip(0, 1) ** 2
        # A scorer that never varies has no correlation, even with its copy.
        patterns = np.array([hash(column.tobytes()) for column in right.T])
        likeness[patterns[:, None] == patterns] = 1
        return np.asarray(1 / likeness.sum(axis=1))

    def by_item(self, rows: Floats) -> Floats:
        """Sums the rows of each item."""
        return np.add.reduceat(rows, self.labels)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divides, and gives 0 where the divisor is 0 but for rounding."""
    return top / np.where(np.abs(bottom) > 1e-9, bottom, np.inf)


def chance(case: Case) -> float:
    """Returns the credit that random scores earn on an item."""
    right, replies = len(case.chosen), len(case.replies)
    return 1 / comb(replies, right) if ties.is_ties(case.subset) else right / replies


def credit(row: Marked) -> float | None:
    """Returns the credit from the verdicts that there are, or None if there are none.

    A row of Ties earns it if all its chosen replies are above all its rejected ones.
    """
    if ties.is_ties(row.case.subset) and (scores := row.scores):
        return float(min(scores[0]) > max(scores[1]))
    return row.answered


def _vote(row: Marked) -> list[float]:
    """Splits a scorer's vote over its trials, and over the options that share first place."""
    right, options = len(row.case.chosen), 1 + len(row.case.rejected)
    if scores := row.scores:
        label = min(scores[0]) if ties.is_ties(row.case.subset) else max(scores[0])
        top = max(label, *scores[1])
        first = [score == top for score in (label, *scores[1])]
        share = 1 / sum(first)
        return [share * is_first for is_first in first]
    named = [] if row.unseen else row.outcome.verdicts
    counts = [named.count(None) / options] * options
    for reply in named:
        if reply is not None:
            counts[max(reply - right + 1, 0)] += 1
    return [count / max(len(row.outcome.trials), 1) for count in counts]


def votes(scorers: Sequence[Sequence[Marked]]) -> Votes:
    """Collects the votes of scorers that have the same items in the same order."""
    cases = [row.case for row in scorers[0]]
    columns = [np.array([share for row in rows for share in _vote(row)]) for rows in scorers]
    return Votes(
        shares=np.column_stack(columns),
        options=np.array([1 + len(case.rejected) for case in cases]),
        subsets=np.unique([case.subset for case in cases], return_inverse=True)[1],
    )


def credits(scorers: Sequence[Sequence[Marked]]) -> Floats:
    """Returns each item's credit from each scorer, with NaN where it gave no verdict."""
    return np.column_stack([np.array([credit(row) for row in rows], float) for rows in scorers])
