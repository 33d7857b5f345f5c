"""Indexes the 3-token shingles of the references."""

from typing import Any, NamedTuple

import numpy as np

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.holders import Chunks, KeyRange, Keys, by_range, holders
from rewardsmith.decontam.templates import COMMON, CORE, TEMPLATE
from rewardsmith.text import tokens as tk
from rewardsmith.text.kernels import inlined, kernel
from rewardsmith.text.tokens import Array, Tokens

# A `COMMON` shingle proposes nothing, except for a reference that has fewer rarer ones than this.
# So every reference can be found.
_MIN_SHINGLES = 8
# A reference is proposed when this share of its shingle weight falls in one stretch of the text.
# One changed word in three leaves no shingle whole; one in four leaves a quarter.
SHARE = 0.2

# `check` is 32 bits of the shingle, beside those that choose its bucket. Rare ones weigh more.
_POSTING = np.dtype([("check", "u4"), ("entry", "i4"), ("weight", "f4")])


class ShingleIndex(NamedTuple):
    present: Array
    """A bit filter, small enough for the CPU's cache, that turns most shingles away."""
    buckets: Array
    """For each value of a shingle's top bits, where its postings start."""
    postings: Array
    """Sorted by shingle. All that a hit needs lies together, to spare cache misses."""
    needed: Array
    """Per reference: the weight that proposes it."""
    stock: Array
    """Per reference that has only `COMMON` shingles: their weight. Zero for the others."""
    is_slight: Array
    """Per reference: whether it has so few shingles that one alone proposes it."""
    lengths: Array


@kernel
def _shingles(tokens: Tokens, parts: Array) -> tuple[Keys, Array]:
    """Lists every shingle outside templates with numbers folded, and also as written."""
    keys, offsets = np.empty(2 * len(parts), np.uint64), np.zeros(len(tokens.offsets), np.int64)
    is_core, count = np.empty(len(keys), np.bool_), 0
    for text in range(len(tokens.offsets) - 1):
        for at in range(tokens.offsets[text], tokens.offsets[text + 1] - tk.SHINGLE + 1):
            if min(parts[at], parts[at + 1], parts[at + 2]) == TEMPLATE:
                continue
            loose, strict = tk.folded_shingle(tokens.all, at), tk.shingle(tokens.all, at)
            keys[count], keys[count + 1] = loose, strict
            is_core[count : count + 2] = max(parts[at], parts[at + 1], parts[at + 2]) == CORE
            count += 1 + (loose != strict)
        offsets[text + 1] = count
    return Keys(keys[:count].copy(), offsets), is_core[:count].copy()


@inlined
def bucket_of(buckets: Array, key: Any) -> int:
    return int(np.int64((key >> np.uint64(32)) * np.uint64(len(buckets) - 1) >> np.uint64(32)))


@inlined
def filter_bits(present: Array, key: Any) -> tuple[int, Any]:
    """Returns a key's word of the filter, and its two bits in that word."""
    bit, six = np.uint64(1), np.uint64(63)
    mask = bit << (key >> np.uint64(58)) | bit << (key >> np.uint64(52) & six)
    return int(np.int64(key >> np.uint64(28)) & (len(present) - 1)), mask


@kernel
def _enter(keys: Array, present: Array) -> None:
    for key in keys:
        word, mask = filter_bits(present, key)
        present[word] |= mask


@kernel
def _tally(keys: Array, buckets: Array) -> None:
    for key in keys:
        buckets[bucket_of(buckets, key) + 1] += 1


@kernel
def _limits(offsets: Array, counts: Array, is_core: Array) -> Array:
    """Gives, per reference, the most holders that a shingle of its may have, and the fewest."""
    limits = np.empty((len(offsets) - 1, 2), np.int32)
    for text in range(len(limits)):
        span = slice(offsets[text], offsets[text + 1])
        core = counts[span][is_core[span]]
        limits[text, 0], limits[text, 1] = COMMON, core.min() if len(core) else 1
        if len(core) and (core <= COMMON).sum() < _MIN_SHINGLES:
            enough = np.sort(core)[min(_MIN_SHINGLES, (len(core) + 1) // 2) - 1]
            limits[text, 0] = max(COMMON, enough)
    return limits


def _posted(part: KeyRange, counts: Array, most: Array, is_stock: Array) -> Array:
    """Chooses the shingles that get a posting, in the order of their keys."""
    rows = np.flatnonzero(counts <= most[part.texts])
    rows = rows[np.argsort(part.keys[rows], kind="stable")]
    opens = np.diff(part.keys[rows], prepend=np.uint64(0)) != 0
    is_new = opens | (np.diff(part.texts[rows], prepend=-1) != 0)
    rows, opens = rows[is_new], opens[is_new]
    ranks = np.arange(len(rows)) - np.flatnonzero(opens)[np.cumsum(opens) - 1]
    # Of a family that differs in little, some members are enough to find a new one.
    return rows[(ranks < COMMON) | (counts[rows] <= COMMON) | is_stock[part.texts[rows]]]


def build(corpus: Corpus, chunks: Chunks) -> ShingleIndex:
    made = [_shingles(chunk.tokens, corpus.parts_over(chunk.entries)) for chunk in chunks]
    shingles, in_core = zip(*made, strict=True)
    counted = holders(shingles, corpus.items)
    offsets = (keys.offsets for keys in shingles)
    most, rarest = np.concatenate([*map(_limits, offsets, counted, in_core)]).T
    is_stock, total = rarest > COMMON, sum(map(len, counted))
    present = np.zeros(1 << int(np.log2(1.5 * total + 64) - 3), np.uint64)
    buckets, postings = np.zeros(total // 3 + 2, np.int32), np.empty(total, _POSTING)
    sums, size = np.zeros((3, len(most))), 0
    for part in by_range(shingles):
        _enter(part.keys, present)
        counts = part.pick(counted)
        rows = _posted(part, counts, most, is_stock)
        keys, texts, counts = part.keys[rows], part.texts[rows], counts[rows]
        _tally(keys, buckets)
        own, size = postings[size : size + len(rows)], size + len(rows)
        own["check"], own["entry"], own["weight"] = keys, texts, 1 / np.sqrt(counts)
        is_core = part.pick(in_core)[rows]
        # A phrase that is far more common than the rest asks for next to nothing.
        terms = SHARE * np.sqrt(rarest[texts]) / counts, is_stock[texts] * own["weight"], 1
        sums += [np.bincount(texts, is_core * term, len(most)) for term in terms]
    needed, stock, core_postings = sums.astype(np.float32)
    is_slight = (corpus.core_lengths <= tk.SHINGLE + 2) | (core_postings <= 1)
    starts, lengths = np.cumsum(buckets, dtype=np.int32), np.diff(corpus.offsets)
    return ShingleIndex(present, starts, postings[:size], needed, stock, is_slight, lengths)
