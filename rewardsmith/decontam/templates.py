"""Separates each item's core, which is distinctive, from the text that other items share.

Few-shot examples, instructions and passages can stand before, after or within an item, and can
differ from subject to subject. So each token is judged by how many items hold the text around it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rewardsmith.decontam.holders import Chunks, Keys, holders, owners
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import DIGIT
from rewardsmith.text.kernels import kernel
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


@kernel
def _span_keys(words: Array, spans: Array) -> Array:
    sums, powers = np.zeros(len(words) + 1, np.uint64), np.ones(len(words) + 1, np.uint64)
    for i in range(len(words)):
        sums[i + 1] = sums[i] * np.uint64(_BASE) + np.uint64(words[i])
        powers[i + 1] = powers[i] * np.uint64(_BASE)
    keys = np.empty(len(spans), np.uint64)
    for i, (low, high, edge) in enumerate(spans):
        keys[i] = tk.mix(sums[high] - sums[low] * powers[high - low], edge, 0)
    return keys


@kernel
def _most_over(size: int, spans: Array, counts: Array) -> Array:
    most = np.ones(size, np.int32)
    for k in np.flatnonzero(counts > 1):
        for at in range(spans[k, 0], spans[k, 1]):
            most[at] = max(most[at], counts[k])
    return most


def _holders_of_spans(
    chunks: Chunks, spans_of: Callable[[Tokens], Array], items: Array
) -> Iterator[Array]:
    """Yields, for each token of each chunk, the most holders that any span over it has."""

    def keys(tokens: Tokens) -> Keys:
        spans, words = spans_of(tokens), np.ascontiguousarray(tokens.all["word"])
        return Keys(_span_keys(words, spans), np.searchsorted(spans[:, 0], tokens.offsets))

    counted = holders([keys(chunk.tokens) for chunk in chunks], items)
    for chunk in chunks:
        yield _most_over(len(chunk.tokens.all), spans_of(chunk.tokens), counted.pop(0))


def _clauses(tokens: Tokens) -> Array:
    breaks = np.append(np.flatnonzero(tokens.all["gap"] >= tk.CLAUSE), len(tokens.all))
    return np.column_stack([breaks[:-1], breaks[1:], 0 * breaks[1:]]).astype(np.int32)


@kernel
def _windows(offsets: Array) -> Array:
    """Returns (first token, end, edge) for each `LONG` tokens, and shorter openings and ends."""
    spans, count = np.empty((offsets[-1] + LONG * len(offsets), 3), np.int32), 0
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        for at in range(start - LONG + 1, end if start < end else start - LONG):
            spans[count] = max(at, start), min(at + LONG, end), (at < start) + 2 * (at + LONG > end)
            count += 1
    return spans[:count]


@kernel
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


@kernel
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


@kernel
def _parts(tokens: Array, offsets: Array, shared: Array, asks_at: Array) -> Array:
    parts = np.full(len(tokens), CORE, np.uint8)
    for text in range(len(offsets) - 1):
        span = slice(offsets[text], offsets[text + 1])
        if span.start < span.stop and shared[span].max() > 1:
            _divide(tokens[span], shared[span], asks_at[text], parts[span])
    return parts


def parts_of(chunks: Chunks, items: Array) -> Array:
    """Marks each token `CORE`, `PASSAGE` or `TEMPLATE`, given each text's item."""
    # Items with the same words, such as a question with its options shuffled, count as one.
    bags = np.concatenate(
        [
            np.bincount(owners(offsets), tokens["word"], len(offsets) - 1)
            for _, _, (tokens, offsets) in chunks
        ]
    )
    firsts, counting = np.unique(bags, return_index=True)[1], np.full_like(items, -1)
    counting[firsts] = items[firsts]
    by_window = _holders_of_spans(chunks, lambda tokens: _windows(tokens.offsets), counting)
    by_clause, parts = _holders_of_spans(chunks, _clauses, counting), []
    for chunk, in_windows, in_clauses in zip(chunks, by_window, by_clause, strict=True):
        shared = np.maximum(in_windows, in_clauses * (in_clauses > COMMON))
        texts = map(chunk.texts.text, range(len(chunk.texts.offsets) - 1))
        asks_at = np.array([max(text.rfind("?"), text.rfind("？")) for text in texts], np.int64)
        parts.append(_parts(*chunk.tokens, shared, asks_at))
    return np.concatenate(parts)
