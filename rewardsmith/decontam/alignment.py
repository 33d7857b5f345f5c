"""Finds the items that a text may translate, by aligning word pieces as IBM's Model 2 does.

Each score is a log likelihood ratio, in nats, of a translation against an unrelated text. So it
means the same for any eval and any language.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rewardsmith.decontam.holders import owners
from rewardsmith.decontam.lexicon import Glosses, Lexicon
from rewardsmith.models.word_vectors import WordVectors
from rewardsmith.text.kernels import inlined, kernel
from rewardsmith.text.tokens import Array

LONGEST = 512
"""An item is aligned by this many of its first pieces."""
USUAL_STRETCH = 0.3
"""A text takes up to this much more in one language than in English, in log word pieces."""
ALIGNMENT = np.dtype(
    [
        ("entry", "i8"),
        ("first", "i8"),  # the run of sentences that holds the item best
        ("stop", "i8"),
        ("nats", "f8"),  # the sum of the next two
        ("item_nats", "f8"),  # how well the run explains the item's pieces
        ("text_nats", "f8"),  # and the item the run's
        ("item_distinct", "f8"),
        ("text_distinct", "f8"),
        ("item_length", "f8"),
        ("text_length", "f8"),
        ("weakest_third", "f8"),  # nats a piece, in the worst explained third of the item
        ("item_unmatched", "f8"),  # the share of its information that has no counterpart
    ]
)
_CANDIDATES = 8
_TRANSLATED = 0.7  # the share of pieces that are expected to have a counterpart
_DIAGONAL = 4.0  # how strongly a piece prefers a counterpart at the same place in the other text
_LENGTH_NATS = 8  # what a proposal loses for each e-fold difference in length
_AT_ONCE = 32
_MATCHED = 8  # the ratio from which a piece has a counterpart


class Aligner:
    """Aligns texts with items that are all in one language."""

    def __init__(self, vectors: WordVectors, items: Sequence[str]) -> None:
        from scipy import sparse  # slow to import, and a lexical audit has no use for it

        pieces = [each.ids[:LONGEST] for each in vectors.split([t[: 8 * LONGEST] for t in items])]
        self._lexicon = lexicon = Lexicon(vectors, pieces)
        terms = np.searchsorted(lexicon.vocabulary, np.concatenate(pieces))
        offsets = np.cumsum([0, *map(len, pieces)])
        self._items = _Items(terms, offsets, -np.log(lexicon.shares))
        cells = np.ones(len(terms), bool), (owners(offsets), terms)
        self._held = sparse.csr_array(cells, (len(items), len(lexicon.shares))).astype(np.float32)
        self._log_lengths = np.log(np.diff(offsets) + 3, dtype=np.float32)

    def align(self, pieces: Array, sentences: Array, windows: Array) -> Array:
        """Returns a row of `ALIGNMENT`s for each window, with the items that it proposes.

        Args:
            pieces: Those of several texts, one after the other.
            sentences: Where each sentence starts among them, and where the last one ends.
            windows: For each, its first piece and its end, and its text's first sentence and end.
        """
        distinct, rows = np.unique(pieces, return_inverse=True)
        glosses = self._lexicon.glosses(distinct)
        blocks = np.split(windows, range(_AT_ONCE, len(windows), _AT_ONCE))
        entries = np.vstack([self._proposed(glosses, rows, block) for block in blocks])
        found = np.zeros(entries.shape, ALIGNMENT)
        found["entry"] = entries
        _align(glosses, rows, sentences, windows, self._items, found)
        return found

    def _proposed(self, glosses: Glosses, rows: Array, windows: Array) -> Array:
        """Returns the items that each window explains best, in any order of words."""
        ratios = _mean_ratios(glosses, rows, windows, self._held.shape[1])
        nats = (self._held @ np.log(1 - _TRANSLATED + _TRANSLATED * ratios).T).T.copy()
        stretch = np.log(windows[:, 1:2] - windows[:, :1] + 3, dtype=np.float32) - self._log_lengths
        nats -= _LENGTH_NATS * np.abs(stretch - USUAL_STRETCH / 2)
        count = min(_CANDIDATES, nats.shape[1])
        return np.argpartition(nats, -count)[:, -count:].copy()


class _Items(NamedTuple):
    terms: Array
    offsets: Array
    information: Array
    """Per term."""


@inlined
def _nats(ratio: float) -> float:
    return float(np.log(1 - _TRANSLATED + _TRANSLATED * ratio))


@kernel
def _mean_ratios(glosses: Glosses, rows: Array, windows: Array, terms: int) -> Array:
    ratios = np.empty((len(windows), terms), np.float32)
    for w in range(len(windows)):
        own = np.unique(rows[windows[w, 0] : windows[w, 1]])
        ratios[w] = glosses.rest[own].mean()
        for row in own:
            for k in range(glosses.terms.shape[1]):
                ratios[w, glosses.terms[row, k]] += glosses.ratios[row, k] / len(own)
    return ratios


@kernel
def _best_run(glosses: Glosses, rows: Array, sentences: Array, shares: Array) -> tuple[int, int]:
    """Returns the run of sentences that an item explains best, given each term's share of it."""
    best, total, start, run = -np.inf, 0.0, 0, (0, 1)
    for sentence in range(len(sentences) - 1):
        if total <= 0:
            total, start = 0.0, sentence
        for row in rows[sentences[sentence] : sentences[sentence + 1]]:
            ratio = glosses.rest[row]
            for k in range(glosses.terms.shape[1]):
                ratio += glosses.ratios[row, k] * shares[glosses.terms[row, k]]
            total += _nats(ratio)
        if total > best:
            best, run = total, (start, sentence + 1)
    return run


@inlined
def _pull(place: float) -> float:
    """Returns the mean weight that the diagonal gives to the other text's pieces."""
    return float((2 - np.exp(-_DIAGONAL * place) - np.exp(-_DIAGONAL * (1 - place))) / _DIAGONAL)


@kernel
def _measure(
    glosses: Glosses,
    rows: Array,
    item: Array,
    information: Array,
    work: tuple[Array, Array],
    out: Any,
) -> None:
    """Scores both directions. A piece that comes several times counts as one."""
    (latest, repeats), size, length = work, len(item), len(rows)
    if not length:
        return
    earlier, ratios, top = np.empty(size, np.int32), np.zeros(size), np.zeros(size)
    for j in range(size):
        earlier[j], latest[item[j]] = latest[item[j]], j
    for row in rows:
        repeats[row] += 1
    for i in range(length):
        row, place, ratio = rows[i], (i + 0.5) / length, 0.0
        for k in range(glosses.terms.shape[1]):
            j = latest[glosses.terms[row, k]]
            while j >= 0:
                near = glosses.ratios[row, k] * np.exp(-_DIAGONAL * abs(place - (j + 0.5) / size))
                ratio, ratios[j], top[j] = ratio + near, ratios[j] + near, max(top[j], near)
                j = earlier[j]
        out["text_nats"] += _nats(glosses.rest[row] + ratio / size / _pull(place)) / repeats[row]
        out["text_distinct"] += 1 / repeats[row]
    rest, thirds, total = glosses.rest[rows].mean(), np.zeros(3), 0.0
    for j in range(size):
        count, at = 0, latest[item[j]]
        while at >= 0:
            count, at = count + 1, earlier[at]
        nats = _nats(rest + ratios[j] / length / _pull((j + 0.5) / size))
        out["item_nats"] += nats / count
        out["item_distinct"] += 1 / count
        out["item_unmatched"] += (top[j] < _MATCHED) * information[item[j]] / count
        thirds[3 * j // size] += nats
        total += information[item[j]] / count
    out["nats"] = out["item_nats"] + out["text_nats"]
    out["item_unmatched"] /= total
    out["weakest_third"] = thirds.min() / (size / 3 + 1)
    out["item_length"], out["text_length"] = size, length
    latest[item], repeats[rows] = -1, 0


@kernel
def _align(
    glosses: Glosses, rows: Array, sentences: Array, windows: Array, items: _Items, found: Array
) -> None:
    """Measures each item against its window's sentences and its best run, and keeps the better."""
    shares, both = np.zeros(len(items.information), np.float32), np.zeros(2, found.dtype)
    work = np.full(len(shares), -1, np.int32), np.zeros(len(glosses.rest), np.int32)
    for w in range(len(windows)):
        low, high, first, stop = windows[w]
        for rank in range(found.shape[1]):
            entry = found[w, rank]["entry"]
            item = items.terms[items.offsets[entry] : items.offsets[entry + 1]]
            if not len(item):
                continue
            # The item may reach past the window, by about as much as it is longer.
            reach = max(3 * len(item) // 2 - (high - low), len(item) // 2)
            start, end = _around(sentences, low - reach, high + reach, first, stop)
            for term in item:
                shares[term] += 1 / len(item)
            run = _best_run(glosses, rows, sentences[start : end + 1], shares)
            shares[item] = 0
            runs = (start + run[0], start + run[1]), _around(sentences, low, high, first, stop)
            for k in range(1 + (runs[0] != runs[1])):
                both[k] = found[w, rank]
                both[k]["first"], both[k]["stop"] = runs[k]
                own = rows[sentences[runs[k][0]] : sentences[runs[k][1]]]
                _measure(glosses, own, item, items.information, work, both[k])
            found[w, rank] = both[int(runs[0] != runs[1] and both[1]["nats"] > both[0]["nats"])]


@inlined
def _around(sentences: Array, low: int, high: int, first: int, stop: int) -> tuple[int, int]:
    """Returns the run of a text's sentences that holds a stretch of its pieces."""
    start, end = np.searchsorted(sentences, low, "right") - 1, np.searchsorted(sentences, high)
    return max(int(start), first), min(int(end), stop)
