"""Packs all that a prompt is compared by into one string of 32-bit words, and compares two such.

A sketch is a header, then the prompt's shingles, those of its earlier turns, and the keys that it
shares with other prompts, as two words each. It opens with the prompt's rank, which says which of
two prompts goes first: one that was used before, then the older, then by content.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rewardsmith.text.kernels import inlined, kernel
from rewardsmith.text.minhash import jaccard
from rewardsmith.text.tokens import Array

RANK_WORDS = 7
RANK_BYTES = 4 * RANK_WORDS
_ID = 1  # where the id starts in the rank, which opens with the age
_SETTING, _ANSWER, _SHINGLES, _EXCHANGES, _KEYS, _CROWDED, _BITMAP = range(RANK_WORDS, 14)
_HEADER = _BITMAP + 8
_IS_NEW, _NO_DATE = 1 << 31, 10**8

Sets = tuple[Array, Array]
"""Values that lie end to end, and the offsets at which each prompt's start."""


class Rank(NamedTuple):
    """Reads a rank, whose bytes sort in the order in which prompts are taken."""

    packed: bytes

    @property
    def is_new(self) -> bool:
        return self.packed[0] >= 128

    @property
    def id(self) -> bytes:
        """The 64 bits by which prompts count as the same text."""
        return self.packed[4:12]

    @property
    def member(self) -> int:
        return int.from_bytes(self.packed[-8:])


def ranks(
    is_new: bool, days: Array, is_plain: Array, ids: list[str], spellings: Array, members: Array
) -> Array:
    """Gives each prompt's rank as words. A day is a number such as 20260131, or -1 for none."""
    age = is_new * _IS_NEW + 2 * np.where(days < 0, _NO_DATE, days) + is_plain
    digits = bytes.fromhex("".join(id[:24].ljust(24, "0") for id in ids))
    id_words = np.frombuffer(digits, ">u4").reshape(-1, 3)
    return np.column_stack([age, id_words, spellings, members >> 32, members]).astype(np.uint32)


def rank_bytes(words: Array, starts: Array) -> Array:
    """Gives the ranks of the sketches at `starts`, each as a row of bytes."""
    return words[starts[:, None] + np.arange(RANK_WORDS)].astype(">u4").view(np.uint8)


@kernel
def _pack(headers: Array, parts: tuple[Sets, Sets, Sets, Sets]) -> Sets:
    starts = _HEADER * np.arange(len(headers) + 1)
    for _, offsets in parts:
        starts += offsets
    words = np.zeros(starts[-1], np.uint32)
    for row in range(len(headers)):
        start, at = starts[row], starts[row] + _HEADER
        words[start : start + _SHINGLES] = headers[row]
        for number, (values, offsets) in enumerate(parts):
            size = offsets[row + 1] - offsets[row]
            words[start + _SHINGLES + number] = size
            words[at : at + size] = values[offsets[row] : offsets[row + 1]]
            at += size
        for shingle in words[start + _HEADER : start + _HEADER + words[start + _SHINGLES]]:
            words[start + _BITMAP + (shingle >> 29)] |= 1 << (shingle >> 24 & 31)
    return words, starts


def pack(
    ranked: Array, settings: Array, answers: Array, parts: tuple[Sets, Sets, Sets, Sets]
) -> pa.Array:
    """Makes sketches. `parts` are the shingles, the exchanges, the keys and the crowded keys."""
    words, starts = _pack(np.column_stack([ranked, settings, answers]), parts)
    buffers = [None, pa.py_buffer(4 * starts), pa.py_buffer(words)]
    return pa.Array.from_buffers(pa.large_binary(), len(ranked), buffers)


def unpack(sketches: pa.ChunkedArray) -> Sets:
    """Gives the words of some sketches, and where each one starts."""
    array = sketches.chunk(0) if sketches.num_chunks == 1 else sketches.combine_chunks()
    _, offsets, content = array.buffers()
    starts = np.frombuffer(offsets, np.int64, len(array), 8 * array.offset) // 4
    words = np.frombuffer(content or b"", np.uint32)
    words.flags.writeable = False  # or numba compiles each kernel twice
    return words, starts


def setting_of(sketch: bytes) -> bytes:
    return sketch[4 * _SETTING : 4 * _SETTING + 4]


def crowded_keys(sketch: bytes) -> list[int]:
    words = memoryview(sketch).cast("I")
    return words[len(words) - words[_CROWDED] :].cast("B").cast("q").tolist()


@inlined
def _keys_start(words: Array, at: int) -> int:
    return int(at + _HEADER + np.int64(words[at + _SHINGLES]) + np.int64(words[at + _EXCHANGES]))


@inlined
def end_of(words: Array, at: int) -> int:
    return int(_keys_start(words, at) + np.int64(words[at + _KEYS] + words[at + _CROWDED]))


@inlined
def is_new(words: Array, at: int) -> bool:
    return bool(words[at] >= _IS_NEW)


@inlined
def precedes(words: Array, a: int, b: int) -> bool:
    k = 0
    while k < RANK_WORDS - 1 and words[a + k] == words[b + k]:
        k += 1
    return bool(words[a + k] < words[b + k])


@inlined
def _same_id(words: Array, a: int, b: int) -> bool:
    return bool((words[a + _ID] == words[b + _ID]) & (words[a + _ID + 1] == words[b + _ID + 1]))


@kernel
def are_twins(words: Array, a: int, b: int) -> bool:
    """Says whether two sketches have the same id, and differ in nothing but their rank."""
    return _same_id(words, a, b) and np.array_equal(
        words[a + RANK_WORDS : end_of(words, a)], words[b + RANK_WORDS : end_of(words, b)]
    )


@kernel
def least_shared_key(words: Array, a: int, b: int) -> Any:
    """Finds the least of the keys that two prompts share and that are not crowded."""
    i, j = _keys_start(words, a), _keys_start(words, b)
    mine = words[i : i + words[a + _KEYS]].copy().view(np.uint64)
    theirs = words[j : j + words[b + _KEYS]].copy().view(np.uint64)
    i = j = 0
    while i < len(mine) - 1 and j < len(theirs) and mine[i] != theirs[j]:
        i, j = (i + 1, j) if mine[i] < theirs[j] else (i, j + 1)
    return mine[i]


@inlined
def may_be_similar(words: Array, a: int, b: int, threshold: float) -> bool:
    """Rules out most pairs quickly. Each bit in which their bitmaps differ is a shingle of one."""
    differing = 0
    for k in range(_BITMAP, _HEADER):
        bits = np.int64(words[a + k] ^ words[b + k])  # counted below, as numba has no popcount
        bits -= bits >> 1 & 0x55555555
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
        differing += int((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 255)
    mine, theirs = np.int64(words[a + _SHINGLES]), np.int64(words[b + _SHINGLES])
    least = max(float(differing), float(abs(mine - theirs)))
    is_near = least * (1 + threshold) <= (1 - threshold) * (mine + theirs) + 1e-6
    return bool(is_near | _same_id(words, a, b))


@kernel
def similarity(words: Array, new: int, kept: int, threshold: float) -> float:
    """Compares two prompts. Conversations are as alike as the less alike of history and prompt."""
    # A release does not say which passages its prompts had.
    if is_new(words, kept) and words[new + _SETTING] != words[kept + _SETTING]:
        return 0.0
    if _same_id(words, new, kept):
        return 1.0
    mine, theirs = words[new + _ANSWER], words[kept + _ANSWER]
    if mine and theirs and mine != theirs:
        return 0.0
    a, b = new + _HEADER + words[new + _SHINGLES], kept + _HEADER + words[kept + _SHINGLES]
    score: float = jaccard(words[new + _HEADER : a], words[kept + _HEADER : b])
    mine, theirs = words[new + _EXCHANGES], words[kept + _EXCHANGES]
    if score >= threshold and (mine or theirs):
        score = min(score, jaccard(words[a : a + mine], words[b : b + theirs]))
    return score
