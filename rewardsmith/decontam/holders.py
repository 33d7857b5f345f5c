"""Counts how many items hold each word or run of words, in little more memory than the keys take.

A million items have some fifty million tokens. So they are tokenized a chunk at a time, anew for
each count, and their keys are counted one range of values at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rewardsmith.text import tokens as tk
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array, Packed, Tokens

CHUNK_BYTES = 5 << 20
KEYS_AT_A_TIME = 1 << 20


class Chunk(NamedTuple):
    entries: slice
    """Which of all the texts these are."""
    texts: Packed
    tokens: Tokens


class Chunks:
    """Texts that can be gone through many times. If they are few, they are tokenized once."""

    def __init__(self, texts: Packed) -> None:
        count = len(texts.offsets) - 1
        marks = np.arange(texts.offsets[0], texts.offsets[-1], CHUNK_BYTES)[1:]
        inner = np.setdiff1d(np.searchsorted(texts.offsets, marks), [count])
        self._texts, self._bounds = texts, [*pairwise([0, *inner.tolist(), count])]
        self._only = [*self._made()] if len(self._bounds) == 1 else []

    def _made(self) -> Iterator[Chunk]:
        for low, high in self._bounds:
            texts = Packed(self._texts.data, self._texts.offsets[low : high + 1])
            yield Chunk(slice(low, high), texts, tk.tokenize(texts))

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self._only or self._made())


class Keys(NamedTuple):
    """A chunk's 64-bit hashes. Its text `i` has those in `all[offsets[i]:offsets[i + 1]]`."""

    all: Array
    offsets: Array


class KeyRange(NamedTuple):
    """The keys of all chunks that lie in one range of values, in the order of their texts."""

    places: list[Array]
    """Their positions in each chunk."""
    keys: Array
    texts: Array

    def pick(self, columns: Iterable[Array]) -> Array:
        """Gathers these keys' values from one array for each chunk."""
        return np.concatenate([column[at] for column, at in zip(columns, self.places, strict=True)])


def by_range(chunks: Sequence[Keys]) -> Iterator[KeyRange]:
    """Goes through the keys from the lowest range to the highest."""
    count = min(1 + sum(len(chunk.all) for chunk in chunks) // KEYS_AT_A_TIME, 256)
    ranges = [((chunk.all >> 56) * count >> 8).astype(np.uint8) for chunk in chunks]
    firsts = np.cumsum([0, *(len(chunk.offsets) - 1 for chunk in chunks)])
    for number in range(count):
        places = [np.flatnonzero(of_chunk == number) for of_chunk in ranges]
        keys, texts = [], []
        for first, chunk, at in zip(firsts, chunks, places, strict=False):
            keys.append(chunk.all[at])
            texts.append(first + owners(np.searchsorted(at, chunk.offsets)))
        yield KeyRange(places, np.concatenate(keys), np.concatenate(texts))


def owners(offsets: Array) -> Array:
    """Returns, for each token or key, the text that it belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def positions_in(known: Array, keys: Array) -> Array:
    """Returns where each key stands in a sorted array, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[at] == keys, at, -1)


def holders(chunks: Sequence[Keys], items: Array) -> list[Array]:
    """Counts the distinct items that hold each key. `items` has each text's, or -1 for none."""
    counts = [np.empty(len(chunk.all), np.int32) for chunk in chunks]
    for part in by_range(chunks):
        ends = np.cumsum([len(at) for at in part.places])
        found = np.split(_count(part.keys, items[part.texts]), ends)
        for column, at, values in zip(counts, part.places, found, strict=False):
            column[at] = values
    return counts


@kernel
def _count(keys: Array, owner: Array) -> Array:
    size = 1 << int(np.log2(1.5 * len(keys) + 2) + 1)
    stored, last = np.zeros(size, np.uint64), np.full(size, -2, np.int32)
    counts, slots = np.zeros(size, np.int32), np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        slot = np.int64(keys[i] >> np.uint64(20)) & (size - 1)
        while last[slot] > -2 and stored[slot] != keys[i]:
            slot = (slot + 1) & (size - 1)
        counts[slot] += last[slot] != owner[i] and owner[i] >= 0
        stored[slot], last[slot], slots[i] = keys[i], owner[i], slot
    return counts[slots]
