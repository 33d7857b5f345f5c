"""Proposes the references that a text may hold, by the shingles that they share with it."""

from typing import NamedTuple

import numpy as np

from rewardsmith.decontam.shingle_index import SHARE, ShingleIndex, bucket_of, filter_bits
from rewardsmith.decontam.templates import COMMON
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import Folding
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array, Packed, Tokens

# This much weight, about a sentence of unshared text, is enough if it is `SHARE` of the text.
_EXCERPT = 10.0
# One of a text's shingles, whose postings are those from `first` to `end`.
_HIT = np.dtype([("key", "u8"), ("place", "i4"), ("first", "i4"), ("end", "i4")], align=True)


class Scan(NamedTuple):
    proposals: Array
    """Rows of (text, reference, first token, last token)."""
    known_share: Array
    """Per text: the share of its shingles that the evals may hold. It bounds any Jaccard."""
    lengths: Array
    """Per text: how many tokens it has."""
    tokens: Tokens
    """Of the texts that have a proposal."""


@kernel
def _hits(
    tokens: Array, present: Array, buckets: Array, postings: Array, hits: Array
) -> tuple[int, int]:
    """Lists the text's indexed shingles, and counts those, as written, that pass the filter."""
    count = known = 0
    for at in range(len(tokens) - tk.SHINGLE + 1):
        strict, loose = tk.shingle(tokens, at), tk.folded_shingle(tokens, at)
        # Written without branches, and a step at a time, so that the cache misses overlap.
        word, mask = filter_bits(present, strict)
        found = present[word] & mask == mask
        hits[count]["key"], hits[count]["place"] = strict, at
        count += found
        known += found
        if loose != strict:
            word, mask = filter_bits(present, loose)
            hits[count]["key"], hits[count]["place"] = loose, at
            count += present[word] & mask == mask
    for i in range(count):
        bucket = bucket_of(buckets, hits[i]["key"])
        hits[i]["first"], hits[i]["end"] = buckets[bucket], buckets[bucket + 1]
    kept = 0
    for i in range(count):
        check, first, last = np.uint32(hits[i]["key"]), hits[i]["first"], hits[i]["end"]
        while first < last and postings[first]["check"] != check:
            first += 1
        end = first
        while end < last and postings[end]["check"] == check:
            end += 1
        hits[kept]["place"], hits[kept]["first"], hits[kept]["end"] = hits[i]["place"], first, end
        kept += first < end
    return kept, known


@kernel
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


@kernel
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


@kernel
def scan(texts: Packed, folding: Folding, index: ShingleIndex) -> Scan:
    """Proposes references for each text, each with the stretch of tokens that may hold it."""
    present, buckets, postings, needed, stock, is_slight, reference_lengths = index
    count = len(texts.offsets) - 1
    room = tk.room_for(np.diff(texts.offsets).max() if count else 0)
    tokens, offsets = np.empty(room, tk.TOKEN), np.zeros(count + 1, np.int64)
    hits = np.empty(2 * room, _HIT)
    its_places, its_weights = np.empty(2 * room, np.int32), np.empty(2 * room, np.float32)
    totals, touched = np.zeros(len(needed), np.float32), np.empty(len(needed) + 1, np.int32)
    latest = np.full(len(needed), -1, np.int32)
    # Per posting seen: its hit, and the same reference's posting before it.
    chain = np.empty((1024, 2), np.int32)
    known_share, lengths = np.zeros(count, np.float32), np.zeros(count, np.int64)
    found = [(0, 0, 0, 0)][:0]
    for text in range(count):
        content, used = texts.data[texts.offsets[text] : texts.offsets[text + 1]], offsets[text]
        tokens, offsets[text + 1] = tk.with_room(tokens, used, len(content)), used
        size = tk.split(content, folding, tokens[used:])
        hit_count, known = _hits(tokens[used : used + size], present, buckets, postings, hits)
        lengths[text], known_share[text] = size, known / max(size - tk.SHINGLE + 1, 1)
        seen = links = total = longest = 0
        for hit in range(hit_count):
            total += hits[hit]["end"] - hits[hit]["first"]
            longest = max(longest, hits[hit]["end"] - hits[hit]["first"])
        if total > len(chain):
            chain = np.empty((2 * total, 2), np.int32)
        for hit in range(hit_count):
            for k in range(hits[hit]["first"], hits[hit]["end"]):
                reference = postings[k]["entry"]
                touched[seen] = reference
                seen += latest[reference] < 0
                totals[reference] += postings[k]["weight"]
                chain[links, 0], chain[links, 1] = hit, latest[reference]
                latest[reference] = links
                links += 1
        excerpt = max(_EXCERPT, SHARE * size)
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
                    its_places[at] = hits[hit]["place"]
                    its_weights[at] = postings[hits[hit]["first"]]["weight"]
                width = 2 * reference_lengths[reference]
                weight, first, last = _densest(its_places[at:], its_weights[at:], width)
                if weight >= least:
                    found.append((text, int(np.int64(reference)), first, last + tk.SHINGLE))
                    offsets[text + 1] = used + size
            totals[reference], latest[reference] = 0, -1
    proposals = np.empty((len(found), 4), np.int64)
    for i, proposal in enumerate(found):
        proposals[i] = proposal
    return Scan(proposals, known_share, lengths, Tokens(tokens, offsets))
