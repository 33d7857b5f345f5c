"""Computes MinHash band keys for a whole batch at once.

The signatures are datasketch's, value for value. They are computed in one kernel because making
a `MinHash` object for each text costs many times more than the hashing itself.
"""

from functools import cache

import numpy as np
from numba import njit

from rewardsmith.text import tokens as tk
from rewardsmith.text.minhash import PERMUTATIONS, Banding
from rewardsmith.text.tokens import Array, Tokens

# Prompts that open with this many equal tokens, numbers aside, fill in the same template.
TEMPLATE_TOKENS = 12


@cache
def _permutations() -> Array:
    from datasketch import MinHash

    return np.ascontiguousarray(MinHash(num_perm=PERMUTATIONS).permutations, np.uint32)


def signatures(shingles: Array, offsets: Array) -> Array:
    found: Array = _signatures(shingles, offsets, _permutations())
    return found


@njit(cache=True)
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


@njit(cache=True)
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


@njit(cache=True)
def template_keys(tokens: Tokens) -> tuple[Array, Array]:
    texts = np.flatnonzero(np.diff(tokens.offsets) > TEMPLATE_TOKENS)
    keys = np.zeros(len(texts), np.uint64)
    for i, text in enumerate(texts):
        for at in range(tokens.offsets[text], tokens.offsets[text] + TEMPLATE_TOKENS):
            keys[i] = tk.mix(keys[i], tk.folded(tokens.all[at]), 2)
    return keys, texts
