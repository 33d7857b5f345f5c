"""Finds the references that a passage might reword, by TF-IDF over word stems and numbers."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from rewardsmith.decontam import corpus
from rewardsmith.decontam.cores import Cores
from rewardsmith.decontam.holders import owners, positions_in
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import DIGIT
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array

NEIGHBOURS = 5
# A term in more references than this (or 3% of them) costs the most to look up and says the least.
_COMMON = 400


class Terms(NamedTuple):
    """Per token: its term, that term's id in the index (-1 for none), its weight, and its kind."""

    keys: Array
    ids: Array
    weights: Array
    is_number: Array

    def bag(self, low: int, high: int, is_code: bool) -> "Bag":
        keys, weights = self.keys[low:high].tolist(), self.weights[low:high].tolist()
        weighted = {key: weight**2 for key, weight in zip(keys, weights, strict=True) if weight}
        numbers = frozenset(self.keys[low:high][self.is_number[low:high]].tolist())
        return Bag(weighted, numbers, high - low, is_code)


class Bag(NamedTuple):
    """The distinct terms of one passage."""

    squared_weights: dict[int, float]
    numbers: frozenset[int]
    length: int
    is_code: bool
    """Whether the passage is from the description of a program."""


class _Postings(NamedTuple):
    first: Array
    entries: Array
    inverse_norms: Array


@cache
def _number_words() -> tuple[Array, Array]:
    """Returns the sorted hashes of number words, and the hash of each one's numeral."""
    listed = resources.files("rewardsmith.text").joinpath("number_words.txt").read_text("utf-8")
    lines = [tk.word_hashes(line) for line in listed.splitlines()]
    pairs = np.array(sorted((word, line[0]) for line in lines for word in line[1:]), np.uint32)
    return pairs[:, 0], pairs[:, 1]


def _keys(tokens: Array) -> tuple[Array, Array, Array]:
    """Returns each token's term, whether it is a number, and whether it carries content."""
    words, numerals = _number_words()
    spelt = positions_in(words, tokens["word"])
    keys = np.where(spelt >= 0, numerals[spelt], tokens["stem"])
    has_content = positions_in(corpus.function_words(), tokens["word"]) < 0
    return keys, (spelt >= 0) | (tokens["kind"] == DIGIT), has_content


class TermIndex:
    def __init__(self, references: Cores) -> None:
        tokens = tk.tokenize(references.compared)
        self.lengths = np.maximum(np.diff(tokens.offsets), 1)
        self.is_code = np.isin(np.arange(len(self.lengths)), list(references.descriptions))
        self._offsets, self._size = tokens.offsets, len(tokens.offsets) - 1
        keys, _, has_content = _keys(tokens.all)
        owner = owners(tokens.offsets)
        pairs = np.unique(
            (keys.astype(np.uint64) << np.uint64(32) | owner.astype(np.uint64))[has_content]
        )
        self._vocabulary, first, self._counts = np.unique(
            (pairs >> np.uint64(32)).astype(np.uint32), return_index=True, return_counts=True
        )
        priors = np.zeros(len(self._vocabulary))
        ids = positions_in(self._vocabulary, keys)
        np.maximum.at(priors, ids[has_content], corpus.prior_counts(tokens.all)[has_content])
        self._weights = corpus.information(self._counts, priors, self._size)
        entries = (pairs & np.uint64(0xFFFFFFFF)).astype(np.int32)
        squares = np.bincount(entries, np.repeat(self._weights**2, self._counts), self._size)
        inverse_norms = (1 / np.sqrt(np.maximum(squares, 1e-9))).astype(np.float32)
        self._postings = _Postings(np.append(first, len(pairs)), entries, inverse_norms)
        self._terms = self.terms(tokens.all)
        self._bags: dict[int, Bag] = {}

    def terms(self, tokens: Array) -> Terms:
        keys, is_number, has_content = _keys(tokens)
        ids = np.where(has_content, positions_in(self._vocabulary, keys), -1)
        weights = corpus.information(np.zeros(1), corpus.prior_counts(tokens), self._size)
        weights[ids >= 0] = self._weights[ids[ids >= 0]]
        return Terms(keys, ids, weights * has_content, is_number)

    def bag(self, entry: int) -> Bag:
        if entry not in self._bags:
            low, high = self._offsets[entry : entry + 2].tolist()
            self._bags[entry] = self._terms.bag(low, high, bool(self.is_code[entry]))
        return self._bags[entry]

    def nearest(self, terms: Terms, windows: Array) -> tuple[Array, Array]:
        """Returns each window's nearest references (-1 for none), and their cosines."""
        limit = max(_COMMON, int(0.03 * self._size))
        found: tuple[Array, Array] = _nearest(terms, windows, self._postings, limit)
        return found


@kernel
def _nearest(terms: Terms, windows: Array, postings: _Postings, limit: int) -> tuple[Array, Array]:
    first, entries, inverse_norms = postings
    nearest = np.full((len(windows), NEIGHBOURS), -1, np.int64)
    cosines = np.zeros((len(windows), NEIGHBOURS), np.float32)
    dots = np.zeros(len(inverse_norms), np.float32)
    touched = np.empty(len(inverse_norms) + 1, np.int32)
    last_window, last_key = np.full(1 << 14, -1, np.int64), np.zeros(1 << 14, np.uint32)
    for w in range(len(windows)):
        squares, seen = 0.0, 0
        for at in range(windows[w, 0], windows[w, 1]):
            key, weight, term = terms.keys[at], terms.weights[at] ** 2, terms.ids[at]
            slot = key & (len(last_key) - 1)
            if weight == 0 or (last_window[slot] == w and last_key[slot] == key):
                continue
            last_window[slot], last_key[slot] = w, key
            squares += weight
            if term >= 0 and first[term + 1] - first[term] <= limit:
                for k in range(first[term], first[term + 1]):
                    touched[seen] = entries[k]
                    seen += dots[entries[k]] == 0
                    dots[entries[k]] += weight
        for k in range(seen):
            entry = touched[k]
            cosine, dots[entry] = dots[entry] * inverse_norms[entry], 0
            rank = NEIGHBOURS
            while rank > 0 and cosine > cosines[w, rank - 1]:
                rank -= 1
                if rank + 1 < NEIGHBOURS:
                    cosines[w, rank + 1], nearest[w, rank + 1] = cosines[w, rank], nearest[w, rank]
                cosines[w, rank], nearest[w, rank] = cosine, entry
        for rank in range(NEIGHBOURS):
            cosines[w, rank] /= np.sqrt(max(squares, 1e-9))
    return nearest, cosines
