"""Measures how much of a reference a text holds, through typos, moved sentences and new numbers.

The reference is covered with tiles: runs that start from a shared shingle and grow across small
edits. Tiles may come in any order, and the work is linear in the length of the two texts.
Only the reference's core has to be covered. Where all of that is, any shared text that goes
with it adds to the evidence.
"""

from typing import Any

import numpy as np

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.templates import CORE, PASSAGE
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import DIGIT, Folding
from rewardsmith.text.kernels import inlined, kernel
from rewardsmith.text.tokens import Array, Tokens

OVERLAP = np.dtype(
    [
        ("text", "i8"),
        ("reference", "i8"),
        ("coverage", "f8"),  # share of the reference's weight that the text holds
        ("information", "f8"),  # nats in the matched tokens
        ("unshared", "f8"),  # those of them that are not in boilerplate
        ("share", "f8"),  # share of the text's tokens that are matched
        ("edits", "i8"),  # tokens dropped, added or retyped inside the match, and moved blocks
        ("missing", "i8"),  # reference tokens before and after the match
        ("other_numbers", "i8"),
        ("stands_alone", "?"),  # the match starts and ends at a break in the text
        ("reference_tail", "i8"),  # unmatched tokens at the reference's end
        ("text_tail", "i8"),  # tokens in the text after the match
        ("text_start", "i8"),
        ("text_end", "i8"),
        ("reference_start", "i8"),
        ("reference_end", "i8"),
    ]
)
_UNMATCHED, _SAME, _RETYPED, _OTHER_NUMBER = range(4)
# (tokens skipped in the reference, in the text), from the smallest edit up.
_SKIPS = np.array(
    [(1, 1), (1, 0), (0, 1), (2, 2), (2, 1), (1, 2), (2, 0), (0, 2), (3, 3), (0, 3), (3, 0)]
)
_SOLID_TILE = 5  # shorter runs turn up by chance, and earn half
_SHARED_TILE = 10  # in a template, which would else match the core's stock phrases
_SEED_TRIES = 200
# A passage that more references than this share is an instruction header, not an item's content.
_HEADER_SHARERS = 12


@inlined
def _likeness(a: Any, b: Any) -> int:
    if a["word"] == b["word"]:
        return _SAME
    if a["kind"] == DIGIT or b["kind"] == DIGIT:
        return _OTHER_NUMBER if a["kind"] == b["kind"] else _UNMATCHED
    return _RETYPED if a["bag"] == b["bag"] else _UNMATCHED


@inlined
def _is_split(word: Any, parts: Array, at: int, step: int) -> bool:
    """Whether a line break has cut `word` in two at `parts[at]`."""
    if not 0 <= at + step < len(parts):
        return False
    return bool((np.int64(parts[at]["bag"]) + parts[at + step]["bag"]) & 0xFFFFFFFF == word["bag"])


@kernel
def _resumes(reference: Array, text: Array, i: int, j: int, step: int, run: int) -> bool:
    """Whether `run` tokens agree from here on, or all that the reference has left."""
    for k in range(run):
        a, b = i + k * step, j + k * step
        if not 0 <= a < len(reference):
            return k > 0
        if not 0 <= b < len(text):
            return False
        if _likeness(reference[a], text[b]) == _UNMATCHED:
            return _is_split(reference[a], text, b, step)
    return True


@kernel
def _grow(
    reference: Array, text: Array, i: int, j: int, step: int, how: Array, where: Array
) -> int:
    """Matches tokens from (i, j) in one direction for as long as they keep agreeing."""
    while 0 <= i < len(reference) and 0 <= j < len(text) and how[i] == _UNMATCHED:
        likeness = _likeness(reference[i], text[j])
        if likeness != _SAME and _is_split(reference[i], text, j, step):
            likeness, j = _RETYPED, j + step
        elif likeness == _UNMATCHED and _is_split(text[j], reference, i, step):
            how[i], where[i] = _RETYPED, j
            likeness, i = _RETYPED, i + step
        if likeness != _UNMATCHED:
            how[i], where[i] = likeness, j
            i, j = i + step, j + step
            continue
        for k in range(len(_SKIPS)):
            a, b = i + step * _SKIPS[k, 0], j + step * _SKIPS[k, 1]
            if _resumes(reference, text, a, b, step, 1 if k < 3 else 2):
                i, j = a, b
                break
        else:
            break
    return i - step


@kernel
def _seeds(wanted: Array) -> tuple[Array, int]:
    """Lists shingles with all, some and none of their tokens wanted, and counts those with any."""
    seeds, count, with_any = np.empty(len(wanted), np.int32), 0, 0
    for low, high in ((tk.SHINGLE, tk.SHINGLE), (1, tk.SHINGLE - 1), (0, 0)):
        with_any = count
        for i in range(len(wanted) - tk.SHINGLE + 1):
            seeds[count] = i
            count += low <= np.int64(wanted[i]) + wanted[i + 1] + wanted[i + 2] <= high
    return seeds[:count], with_any


@kernel
def _tile(reference: Array, wanted: Array, text: Array) -> tuple[Array, Array, Array, int]:
    """Returns how each reference token matched, where, and whether in a solid tile."""
    size = 1 << int(np.log2(2 * len(text) + 2) + 1)
    heads, following = np.full(size, -1, np.int32), np.empty(len(text), np.int32)
    for j in range(len(text) - tk.SHINGLE, -1, -1):
        slot = np.int64(tk.folded_shingle(text, j) >> np.uint64(32)) & (size - 1)
        following[j], heads[slot] = heads[slot], j
    how, where = np.zeros(len(reference), np.uint8), np.zeros(len(reference), np.int64)
    solid, tiles = np.zeros(len(reference), np.bool_), 0
    least = min(_SOLID_TILE, wanted.sum())
    seeds, core_seeds = _seeds(wanted)
    for n, i in enumerate(seeds):
        if n == core_seeds and (wanted & (how == _UNMATCHED)).any():
            break
        if how[i] != _UNMATCHED:
            continue
        j = heads[np.int64(tk.folded_shingle(reference, i) >> np.uint64(32)) & (size - 1)]
        best, seed = 0, -1
        for _ in range(_SEED_TRIES):
            if j < 0:
                break
            run = worth = 0
            while i + run < len(reference) and j + run < len(text):
                if tk.folded(reference[i + run]) != tk.folded(text[j + run]):
                    break
                worth += 1 + 2 * (reference[i + run]["word"] == text[j + run]["word"])
                run += 1
            if run >= (tk.SHINGLE if n < core_seeds else _SHARED_TILE) and worth > best:
                best, seed = worth, j
            j = -1 if worth == 3 * (len(reference) - i) else following[j]
        if seed >= 0:
            last = _grow(reference, text, i, seed, 1, how, where)
            first = _grow(reference, text, i - 1, seed - 1, -1, how, where)
            matched = (how[first : last + 1] != _UNMATCHED).sum()
            solid[first : last + 1] = matched >= least
            tiles += n < core_seeds
    return how, where, solid, tiles


@kernel
def _fill(
    weighed: tuple[Array, Array, Array], wanted: Array, text: Array, low: int, high: int, out: Any
) -> bool:
    """Fills `out` for one reference and a stretch of one text. Returns whether they overlap."""
    reference, nats, sharers = weighed
    low, high = max(low - len(reference), 0), min(high + len(reference), len(text))
    how, where, solid, tiles = _tile(reference, wanted, text[low:high])
    total = in_words = held = renumbered = information = unshared = around = 0.0
    first, last, left, right = -1, -1, len(text), -1
    matched = other_numbers = retyped = size = in_tiles = before = between = 0
    for i in range(len(reference)):
        weight = wanted[i] * nats[i] / np.float64(sharers[i]) ** 2
        total, size = total + weight, size + wanted[i]
        in_words += weight * (reference[i]["kind"] != DIGIT)
        if how[i] == _UNMATCHED:
            continue
        credit = 1.0 if solid[i] else 0.5
        if how[i] == _OTHER_NUMBER:
            renumbered += credit * weight
            other_numbers += wanted[i]
        else:
            held += credit * weight
            information += credit * nats[i] * wanted[i]
            around += credit * nats[i] * (not wanted[i])
            unshared += credit * nats[i] * (wanted[i] and sharers[i] <= _HEADER_SHARERS)
            retyped += wanted[i] and how[i] == _RETYPED
        in_tiles += solid[i]
        if solid[i] and wanted[i]:
            before = in_tiles - 1 if first < 0 else before
            first, last, between = i if first < 0 else first, i, in_tiles - before
            left, right = min(left, low + where[i]), max(right, low + where[i])
            matched += 1
    if first < 0:
        return False
    # New numbers leave a word problem the same problem, but make a bare sum a different sum.
    forgiven = min(1.0, (in_words / total / 0.6) ** 2)
    out["coverage"] = min((held + forgiven * renumbered) / total, 1.0)
    is_copy = matched == size and not other_numbers
    out["information"], out["unshared"] = information + is_copy * around, unshared
    out["share"], out["other_numbers"] = min(in_tiles / len(text), 1.0), other_numbers
    inside = wanted[first : last + 1].sum()
    out["edits"] = max(inside - matched, right - left + 1 - between) + retyped + tiles - 1
    out["missing"] = size - inside
    ends_at_break = right + 1 == len(text) or text[right + 1]["gap"] != tk.NO_BREAK
    out["stands_alone"] = text[left]["gap"] != tk.NO_BREAK and ends_at_break
    out["reference_tail"], out["text_tail"] = wanted[last + 1 :].sum(), len(text) - 1 - right
    out["text_start"], out["text_end"] = text[left]["start"], text[right]["end"]
    out["reference_start"], out["reference_end"] = reference[first]["start"], reference[last]["end"]
    return True


@kernel
def measure(texts: Tokens, table: Folding, corpus: Corpus, proposals: Array) -> Array:
    """Returns an `OVERLAP` for each (text, reference, first token, last token) that has any.

    A reference with a `PASSAGE` is measured twice, without it and with it.
    """
    overlaps, count = np.zeros(2 * len(proposals), OVERLAP), 0
    (data, starts), theirs = corpus.texts, np.empty(0, tk.TOKEN)
    for k in range(len(proposals)):
        text, reference, low, high = proposals[k]
        tokens = texts.all[texts.offsets[text] : texts.offsets[text + 1]]
        span = slice(corpus.offsets[reference], corpus.offsets[reference + 1])
        content = data[starts[reference] : starts[reference + 1]]
        theirs = tk.with_room(theirs, 0, len(content))
        size = tk.split(content, table, theirs)
        weighed = theirs[:size], corpus.information[span], corpus.sharers[span]
        for part in (CORE, PASSAGE):
            if part in corpus.parts[span]:
                out, wanted = overlaps[count], corpus.parts[span] <= part
                out["text"], out["reference"] = text, reference
                count += _fill(weighed, wanted, tokens, low, high, out)
    return overlaps[:count]
