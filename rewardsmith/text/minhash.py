"""Computes MinHash signatures and band keys, and the exact Jaccard that confirms a candidate.

The signatures are datasketch's, value for value. They are computed in one kernel because making
a `MinHash` object for each text costs many times more than the hashing itself.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from rewardsmith.text import tokens as tk
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array, Tokens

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


@cache
def _blank() -> Any:
    from datasketch import MinHash

    return MinHash(num_perm=PERMUTATIONS)


def signatures(shingles: Array, offsets: Array) -> Array:
    """Computes a signature for each of the sets that lie end to end in `shingles`."""
    permutations = np.ascontiguousarray(_blank().permutations, np.uint32)
    found: Array = _signatures(shingles, offsets, permutations)
    return found


def lean_minhash(shingles: Array) -> Any:
    """Gives one set's signature in the form that datasketch's `MinHashLSH` takes."""
    from datasketch import LeanMinHash

    (signature,) = signatures(shingles, np.array([0, len(shingles)]))
    return LeanMinHash(seed=_blank().seed, hashvalues=signature, scheme=_blank().scheme)


@kernel
def _signatures(shingles: Array, offsets: Array, permutations: Array) -> Array:
    found = np.full((len(offsets) - 1, permutations.shape[1]), 0xFFFFFFFF, np.uint32)
    multipliers, addends = permutations[0], permutations[1]
    for text in range(len(found)):
        least = found[text]
        for shingle in shingles[offsets[text] : offsets[text + 1]]:
            value = np.uint32((shingle ^ shingle >> 16) * 0x85EBCA6B)  # MurmurHash3's finaliser
            value = np.uint32((value ^ value >> 13) * 0xC2B2AE35)
            value = np.uint32(value ^ value >> 16)
            for k in range(len(least)):
                least[k] = min(least[k], np.uint32(multipliers[k] * value + addends[k]))
    return found


@kernel
def _band_keys(signed: Array, bands: int, rows: int) -> Array:
    keys = np.empty((len(signed), bands), np.uint64)
    for text in range(len(signed)):
        for band in range(bands):
            key = np.uint64(band)
            for k in range(band * rows, (band + 1) * rows):
                key = tk.mix(key, signed[text, k], 1)
            keys[text, band] = key
    return keys


def band_keys(tokens: Tokens, banding: Banding) -> tuple[Array, Array]:
    """Returns keys, and the text of each. A text too short for a shingle has none."""
    shingles, offsets = tk.shingle_sets(tokens)
    texts = np.flatnonzero(np.diff(offsets))
    keys = _band_keys(signatures(shingles, offsets), banding.bands, banding.rows)
    return keys[texts].ravel(), np.repeat(texts, banding.bands)


@kernel
def jaccard(a: Array, b: Array) -> float:
    """Returns the Jaccard similarity of two sorted sets. Empty sets match nothing."""
    i = j = shared = 0
    while i < len(a) and j < len(b):
        left, right = a[i], b[j]
        shared += left == right
        i += left <= right
        j += right <= left
    return shared / (len(a) + len(b) - shared) if shared else 0.0
