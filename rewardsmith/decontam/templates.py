"""Separates each item's core, which is distinctive, from the text that other items share.

Few-shot examples, instructions and passages can stand before, after or within an item, and can
differ from subject to subject. So each token is judged by how many items hold the text around it.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import DIGIT
from rewardsmith.text.tokens import Array, Tokens

CORE, PASSAGE, TEMPLATE = range(3)
"""A `PASSAGE` is shared by so few items that it may be what they ask. A `TEMPLATE` is no leak."""

COMMON = 24
"""Text that more items than this hold says nothing of any one of them."""
LONG = 20
"""Items do not share this many tokens in a row by chance."""
# A template has this many holders, and this many tokens over all of them: 3 x 50, or 30 x 5.
_TEMPLATE_HOLDERS, _TEMPLATE_TOKENS = 3, 150
_FIRST_LABEL = 0xE40C292C  # the token "a"
_BASE = 0x100000001B3  # of the rolling hash; FNV's prime


@njit(cache=True)
def holders(keys: Array, owner: Array) -> Array:
    """Counts the distinct owners of each key. Owners come in order, and -1 is nobody."""
    size = 1 << int(np.log2(2 * len(keys) + 2) + 1)
    stored, last = np.zeros(size, np.uint64), np.full(size, -2, np.int32)
    counts, slots = np.zeros(size, np.int32), np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        slot = np.int64(tk.mix(keys[i], 0, 0) >> np.uint64(20)) & (size - 1)
        while last[slot] > -2 and stored[slot] != keys[i]:
            slot = (slot + 1) & (size - 1)
        counts[slot] += last[slot] != owner[i] and owner[i] >= 0
        stored[slot], last[slot], slots[i] = keys[i], owner[i], slot
    return counts[slots]


@njit(cache=True)
def _holders_of_spans(words: Array, spans: Array, owner: Array) -> Array:
    """Returns, for each token, the most holders that any span over it has."""
    sums, powers = np.zeros(len(words) + 1, np.uint64), np.ones(len(words) + 1, np.uint64)
    for i in range(len(words)):
        sums[i + 1] = sums[i] * np.uint64(_BASE) + np.uint64(words[i])
        powers[i + 1] = powers[i] * np.uint64(_BASE)
    keys = np.empty(len(spans), np.uint64)
    for i, (low, high, edge) in enumerate(spans):
        keys[i] = tk.mix(sums[high] - sums[low] * powers[high - low], edge, 0)
    counts, most = holders(keys, owner[spans[:, 0]]), np.ones(len(words), np.int32)
    for k in np.flatnonzero(counts > 1):
        for at in range(spans[k, 0], spans[k, 1]):
            most[at] = max(most[at], counts[k])
    return most


@njit(cache=True)
def _windows(offsets: Array) -> Array:
    """Returns (first token, end, edge) for each `LONG` tokens, and shorter openings and ends."""
    spans, count = np.empty((offsets[-1] + LONG * len(offsets), 3), np.int32), 0
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        for at in range(start - LONG + 1, end if start < end else start - LONG):
            spans[count] = max(at, start), min(at + LONG, end), (at < start) + 2 * (at + LONG > end)
            count += 1
    return spans[:count]


@njit(cache=True)
def _core_level(tokens: Array, shared: Array, asks_at: int) -> int:
    """Evens out `shared` within clauses, and returns how many items hold the item's core."""
    breaks = np.append(np.flatnonzero(tokens["gap"] >= tk.CLAUSE), len(tokens))
    for i in range(len(breaks) - 1):  # questions often open and end alike
        clause = shared[breaks[i] : breaks[i + 1]]
        if (clause >= 2 * clause.min()).sum() < LONG:
            clause[:] = clause.min()
    # A core has a shingle's tokens, or the two numbers of a sum. Less is a tag: "copy 17".
    rarest = np.argsort(shared, kind="mergesort")[: tk.SHINGLE]
    is_sum = len(rarest) > 1 and (tokens["kind"][rarest[:2]] == DIGIT).all()
    least = int(shared[rarest[1 if is_sum else -1]])
    # After a passage, even a stock question is what tells one item from the others on it.
    k = np.searchsorted(tokens["start"][breaks[:-1]], asks_at)
    is_passage = least > 1 and (shared < 2 * least).sum() >= LONG
    if is_passage and k and rarest[0] < breaks[k - 1] and breaks[k] - breaks[k - 1] < LONG:
        shared[breaks[k - 1] : breaks[k]] = least
    return least


@njit(cache=True)
def _divide(tokens: Array, shared: Array, asks_at: int, parts: Array) -> None:
    """Marks one item's `parts`. `asks_at` is the position of its last question mark."""
    least, start = _core_level(tokens, shared, asks_at), 0
    for end in np.append(np.flatnonzero(shared < 2 * least), len(tokens)):
        # A multiple-choice stem ends with the item's last question, or with the first label.
        near, last = max(end - 2, 0), tokens[max(end - 1, 0)]
        is_stem = end < len(tokens) and (
            tokens[near]["start"] <= asks_at < tokens[end]["start"]
            or (last["word"] == _FIRST_LABEL and last["gap"] >= tk.SENTENCE)
        )
        for at in range(start, end):
            if shared[at] >= _TEMPLATE_HOLDERS * least:
                is_ample = shared[at] * (end - start) >= _TEMPLATE_TOKENS
                is_asked = is_stem and shared[at] == shared[near] <= COMMON
                parts[at] = TEMPLATE if is_ample and not is_asked else PASSAGE
            elif end - start >= LONG:
                parts[at] = PASSAGE
        start = end + 1


@njit(cache=True)
def _parts(tokens: Array, offsets: Array, shared: Array, asks_at: Array) -> Array:
    parts = np.full(len(tokens), CORE, np.uint8)
    for text in range(len(offsets) - 1):
        span = slice(offsets[text], offsets[text + 1])
        if span.start < span.stop and shared[span].max() > 1:
            _divide(tokens[span], shared[span], asks_at[text], parts[span])
    return parts


def parts_of(texts: Sequence[str], split: Tokens, owner: Array, items: Array) -> Array:
    """Marks each token `CORE`, `PASSAGE` or `TEMPLATE`, given its text and each text's item."""
    tokens, offsets = split
    words = np.ascontiguousarray(tokens["word"])
    # Items with the same words, such as a question with its options shuffled, count as one.
    bags = np.bincount(owner, words, len(offsets) - 1)
    is_first = np.zeros(len(bags), bool)
    is_first[np.unique(bags, return_index=True)[1]] = True
    owner = np.where(is_first[owner], items[owner], np.int32(-1))
    breaks = np.append(np.flatnonzero(tokens["gap"] >= tk.CLAUSE), len(tokens))
    clauses = np.column_stack([breaks[:-1], breaks[1:], 0 * breaks[1:]]).astype(np.int32)
    by_clause = _holders_of_spans(words, clauses, owner)
    shared = _holders_of_spans(words, _windows(offsets), owner)
    shared = np.maximum(shared, by_clause * (by_clause > COMMON))
    asks_at = np.array([max(text.rfind("?"), text.rfind("？")) for text in texts], np.int64)
    parts: Array = _parts(tokens, offsets, shared, asks_at)
    return parts
