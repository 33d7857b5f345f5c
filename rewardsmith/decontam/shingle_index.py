"""Indexes 3-token shingles, to propose the references that a text may hold."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.templates import COMMON, CORE, TEMPLATE, holders
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import Folding
from rewardsmith.text.tokens import Array, Packed, Tokens

# A `COMMON` shingle proposes nothing, except for a reference that has fewer rarer ones than this.
# So every reference can be found.
_MIN_SHINGLES = 8
# A reference is proposed when this share of its shingle weight falls in one stretch of the text.
# One changed word in three leaves no shingle whole; one in four leaves a quarter.
_SHARE = 0.2
# Or when this much weight, about a sentence of unshared text, makes up `_SHARE` of the text.
_EXCERPT = 10.0


# A shingle's references are `posted[first:first + count]`. Rare shingles weigh more.
_SLOT = np.dtype([("key", "u8"), ("first", "i4"), ("count", "i4"), ("weight", "f4")], align=True)


class ShingleIndex(NamedTuple):
    present: Array
    """A bit filter, small enough for the CPU's cache, that turns most shingles away."""
    table: Array
    """Open-addressed `_SLOT`s. All that a hit needs lies together, to spare cache misses."""
    posted: Array
    needed: Array
    """Per reference: the weight that proposes it."""
    stock: Array
    """Per reference that has only `COMMON` shingles: their weight. Zero for the others."""
    is_slight: Array
    """Per reference: whether it has so few shingles that one alone proposes it."""
    lengths: Array


class Scan(NamedTuple):
    proposals: Array
    """Rows of (text, reference, first token, last token)."""
    known_share: Array
    """Per text: the share of its shingles that the evals may hold. It bounds any Jaccard."""
    lengths: Array
    """Per text: its tokens."""


@njit(cache=True)
def _shingles(tokens: Tokens, parts: Array) -> tuple[Array, Array, Array]:
    """Lists every shingle outside templates with numbers folded, and also as written."""
    keys, owner = np.empty(2 * len(tokens.all), np.uint64), np.empty(2 * len(tokens.all), np.int32)
    is_core, count = np.empty(len(keys), np.bool_), 0
    for text in range(len(tokens.offsets) - 1):
        for at in range(tokens.offsets[text], tokens.offsets[text + 1] - tk.SHINGLE + 1):
            if min(parts[at], parts[at + 1], parts[at + 2]) == TEMPLATE:
                continue
            loose, strict = tk.folded_shingle(tokens.all, at), tk.shingle(tokens.all, at)
            keys[count], keys[count + 1] = loose, strict
            owner[count] = owner[count + 1] = text
            is_core[count : count + 2] = max(parts[at], parts[at + 1], parts[at + 2]) == CORE
            count += 1 + (loose != strict)
    return keys[:count], owner[:count], is_core[:count]


@njit(cache=True, inline="always")
def _slot(table: Array, key: Any) -> int:
    slot = np.int64(key >> np.uint64(8)) & (len(table) - 1)
    while table[slot]["key"] != 0 and table[slot]["key"] != key:
        slot = (slot + 1) & (len(table) - 1)
    return int(slot)


@njit(cache=True, inline="always")
def _bits(present: Array, key: Any) -> tuple[int, Any]:
    """Returns a key's word of the filter, and its two bits in that word."""
    bit, six = np.uint64(1), np.uint64(63)
    mask = bit << (key >> np.uint64(58)) | bit << (key >> np.uint64(52) & six)
    return int(np.int64(key >> np.uint64(28)) & (len(present) - 1)), mask


@njit(cache=True)
def _build(
    shingles: Array, owner: Array, is_core: Array, counts: Array, lengths: Array, cores: Array
) -> ShingleIndex:
    """Fills the index. `lengths` and `cores` count the tokens of each reference and of its core."""
    size = 1 << int(np.log2(1.5 * len(shingles) + 64) + 1)
    present, table = np.zeros(size // 16, np.uint64), np.zeros(size, _SLOT)
    needed, last_owner = np.zeros(len(lengths), np.float32), np.full(size, -1, np.int32)
    slots = np.full(len(shingles), -1, np.int64)
    bounds = np.searchsorted(owner, np.arange(len(lengths) + 1))
    stock, postings = np.zeros(len(lengths), np.float32), np.zeros(len(lengths), np.int32)
    for text in range(len(lengths)):
        span = slice(bounds[text], bounds[text + 1])
        core_counts = counts[span][is_core[span]]
        limit, rare, rarest = (
            COMMON,
            (core_counts <= COMMON).sum(),
            core_counts.min() if len(core_counts) else 1,
        )
        if len(core_counts) and rare < _MIN_SHINGLES:
            limit = max(
                limit, np.sort(core_counts)[min(_MIN_SHINGLES, (len(core_counts) + 1) // 2) - 1]
            )
        for i in range(bounds[text], bounds[text + 1]):
            word, mask = _bits(present, shingles[i])
            present[word] |= mask
            slot = _slot(table, shingles[i])
            entry = table[slot]
            # Of a family that differs in little, some members are enough to find a new one.
            has_room = entry["count"] < COMMON or not rare
            if counts[i] <= limit and last_owner[slot] != text and has_room:
                entry["key"], entry["weight"] = shingles[i], 1 / np.sqrt(counts[i])
                entry["count"] += 1
                last_owner[slot], slots[i] = text, slot
                # A phrase that is far more common than the rest asks for next to nothing.
                needed[text] += is_core[i] * _SHARE * np.sqrt(rarest) / counts[i]
                stock[text] += (is_core[i] and not rare) * entry["weight"]
                postings[text] += is_core[i]
    total = 0
    for entry in table:  # each starts at its end, and is filled backwards
        total += entry["count"]
        entry["first"] = total
    posted = np.empty(total, np.int32)
    for i in np.flatnonzero(slots >= 0)[::-1]:
        entry = table[slots[i]]
        entry["first"] -= 1
        posted[entry["first"]] = owner[i]
    is_slight = (cores <= tk.SHINGLE + 2) | (postings <= 1)
    return ShingleIndex(present, table, posted, needed, stock, is_slight, lengths)


def build(corpus: Corpus) -> ShingleIndex:
    shingles, owner, is_core = _shingles(corpus.tokens, corpus.parts)
    counts, lengths = holders(shingles, corpus.items[owner]), np.diff(corpus.tokens.offsets)
    index: ShingleIndex = _build(shingles, owner, is_core, counts, lengths, corpus.core_lengths)
    return index


@njit(cache=True)
def _hits(
    tokens: Array, present: Array, table: Array, slots: Array, places: Array
) -> tuple[int, int]:
    """Lists the text's indexed shingles, and counts those, as written, that pass the filter."""
    count = known = 0
    for at in range(len(tokens) - tk.SHINGLE + 1):
        strict, loose = tk.shingle(tokens, at), tk.folded_shingle(tokens, at)
        # Written without branches, so that the filter's cache misses overlap.
        word, mask = _bits(present, strict)
        found = present[word] & mask == mask
        slots[count], places[count] = strict, at
        count += found
        known += found
        if loose != strict:
            word, mask = _bits(present, loose)
            slots[count], places[count] = loose, at
            count += present[word] & mask == mask
    kept = 0
    for i in range(count):
        slot = _slot(table, slots[i])
        slots[kept], places[kept] = slot, places[i]
        kept += table[slot]["key"] != 0
    return kept, known


@njit(cache=True)
def _densest(places: Array, weights: Array, width: int) -> tuple[float, int, int]:
    """Finds the heaviest stretch of hits that spans at most `width` tokens."""
    best, total, low, first, last = 0.0, 0.0, 0, 0, 0
    for high in range(len(places)):
        total += weights[high]
        while places[high] - places[low] > width:
            total -= weights[low]
            low += 1
        if total > best + 1e-4:
            best, first, last = total, places[low], places[high]
    return best, first, last


@njit(cache=True)
def _drop_stock(touched: Array, totals: Array, stock: Array) -> None:
    """Drops the references made of stock phrases, except those that the text holds most of."""
    best = np.zeros(COMMON, np.float32)
    for reference in touched:
        if stock[reference] and totals[reference] / stock[reference] > best[0]:
            best[0] = totals[reference] / stock[reference]
            at = best.argmin()
            best[0], best[at] = best[at], best[0]
    for reference in touched:
        if totals[reference] <= min(best[0], 0.999) * stock[reference] * 1.0001:
            totals[reference] = -1


@njit(cache=True)
def scan(texts: Packed, folding: Folding, index: ShingleIndex) -> Scan:
    """Proposes references for each text, each with the stretch of tokens that may hold it."""
    present, table, posted, needed, stock, is_slight, reference_lengths = index
    count = len(texts.offsets) - 1
    room = tk.room_for(np.diff(texts.offsets).max() if count else 0)
    scratch = np.empty(room, tk.TOKEN)
    slots, places = np.empty(2 * room, np.uint64), np.empty(2 * room, np.int32)
    its_places, its_weights = np.empty(2 * room, np.int32), np.empty(2 * room, np.float32)
    totals, touched = np.zeros(len(needed), np.float32), np.empty(len(needed) + 1, np.int32)
    latest = np.full(len(needed), -1, np.int32)
    # Per posting seen: its hit, and the same reference's posting before it.
    chain = np.empty((1024, 2), np.int32)
    known_share, lengths = np.zeros(count, np.float32), np.zeros(count, np.int64)
    found = [(0, 0, 0, 0)][:0]
    for text in range(count):
        size = tk.split(texts.data[texts.offsets[text] : texts.offsets[text + 1]], folding, scratch)
        hits, known = _hits(scratch[:size], present, table, slots, places)
        lengths[text], known_share[text] = size, known / max(size - tk.SHINGLE + 1, 1)
        seen = links = postings = longest = 0
        for hit in range(hits):
            postings += table[slots[hit]]["count"]
            longest = max(longest, table[slots[hit]]["count"])
        if postings > len(chain):
            chain = np.empty((2 * postings, 2), np.int32)
        for hit in range(hits):
            entry = table[slots[hit]]
            for k in range(entry["first"], entry["first"] + entry["count"]):
                reference = posted[k]
                touched[seen] = reference
                seen += latest[reference] < 0
                totals[reference] += entry["weight"]
                chain[links, 0], chain[links, 1] = hit, latest[reference]
                latest[reference] = links
                links += 1
        excerpt = max(_EXCERPT, _SHARE * size)
        if longest > COMMON:
            _drop_stock(touched[:seen], totals, stock)
        for k in range(seen):
            reference = touched[k]
            least, link = min(needed[reference], excerpt), latest[reference]
            if totals[reference] >= least and (chain[link, 1] >= 0 or is_slight[reference]):
                at = len(its_places)
                while link >= 0:
                    at -= 1
                    hit, link = chain[link, 0], chain[link, 1]
                    its_places[at], its_weights[at] = places[hit], table[slots[hit]]["weight"]
                width = 2 * reference_lengths[reference]
                weight, first, last = _densest(its_places[at:], its_weights[at:], width)
                if weight >= least:
                    found.append((text, np.int64(reference), first, last + tk.SHINGLE))
            totals[reference], latest[reference] = 0, -1
    proposals = np.empty((len(found), 4), np.int64)
    for i, proposal in enumerate(found):
        proposals[i] = proposal
    return Scan(proposals, known_share, lengths)
