"""Chooses MinHash bands for recall, and computes the exact Jaccard that confirms a candidate."""

from dataclasses import dataclass
from functools import cache
from typing import Self

from numba import njit

from rewardsmith.text.tokens import Array

PERMUTATIONS = 128


@dataclass(frozen=True)
class Banding:
    """Two sets become candidates when all `rows` values agree in any one of `bands` bands."""

    bands: int
    rows: int

    def recall(self, jaccard: float) -> float:
        return 1 - (1 - jaccard**self.rows) ** self.bands

    @classmethod
    @cache
    def for_threshold(cls, jaccard: float) -> Self:
        """Picks the longest, then the fewest, bands that find 98% of pairs at the threshold."""
        for rows in range(PERMUTATIONS, 0, -1):
            for bands in range(1, PERMUTATIONS // rows + 1):
                if cls(bands, rows).recall(jaccard) >= 0.98:
                    return cls(bands, rows)
        return cls(PERMUTATIONS, 1)


@njit(cache=True)
def jaccard(a: Array, b: Array) -> float:
    """Returns the Jaccard similarity of two sorted sets. Empty sets match nothing."""
    i = j = shared = 0
    while i < len(a) and j < len(b):
        left, right = a[i], b[j]
        shared += left == right
        i += left <= right
        j += right <= left
    return shared / (len(a) + len(b) - shared) if shared else 0.0
