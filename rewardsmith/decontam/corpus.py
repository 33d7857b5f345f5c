"""Tokenizes the references, and weighs each token by how much matching it proves."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib import resources
from typing import NamedTuple

import numpy as np
from numba import njit

from rewardsmith.decontam.templates import CORE, LONG, TEMPLATE, holders, parts_of
from rewardsmith.schemas.records import MatchKind, Method
from rewardsmith.text import tokens as tk
from rewardsmith.text.code import description
from rewardsmith.text.folding import DIGIT, IDEOGRAPH
from rewardsmith.text.tokens import Array, Tokens

# A handful of references cannot say which words are common. So counts start from those of an
# imagined collection of this size, in which frequency follows from the look of a word.
_PRIOR_TEXTS = 2000
_PRIOR_FUNCTION_WORD, _PRIOR_ONE_CHARACTER, _PRIOR_SHORT, _PRIOR_OTHER = 600, 200, 40, 3
_IDEOGRAPH_PRIOR = 60


class Weighted(NamedTuple):
    """The references' tokens and weights. All but `offsets` have one entry per token."""

    tokens: Array
    offsets: Array
    information: Array
    """Inverse document frequency, in nats."""
    sharers: Array
    """How many references hold the same six tokens around it. Boilerplate has many."""
    parts: Array
    """`CORE`, `PASSAGE` or `TEMPLATE`."""


class Evidence(NamedTuple):
    """What a check found of one of the corpus's texts in a text that it scanned."""

    text: int
    """Position in the batch."""
    entry: int
    """Position among the corpus's distinct texts."""
    kind: MatchKind
    method: Method
    score: float
    text_span: tuple[int, int]
    entry_span: tuple[int, int]
    ends_differently: bool = False
    """The two share a passage, then each goes on to ask its own question."""

    @property
    def pair(self) -> tuple[int, int]:
        return self.text, self.entry


@cache
def function_words() -> Array:
    listed = resources.files("rewardsmith.text").joinpath("function_words.txt")
    return np.unique(tk.word_hashes(listed.read_text(encoding="utf-8")))


def prior_counts(tokens: Array) -> Array:
    size, kind = tokens["size"], tokens["kind"]
    return np.select(
        [
            np.isin(tokens["word"], function_words()),
            kind == IDEOGRAPH,
            size == 1,
            size <= np.where(kind == DIGIT, 2, 3),
        ],
        [_PRIOR_FUNCTION_WORD, _IDEOGRAPH_PRIOR, _PRIOR_ONE_CHARACTER, _PRIOR_SHORT],
        _PRIOR_OTHER,
    )


def information(counts: Array, priors: Array, texts: int) -> Array:
    return np.asarray(np.log((texts + _PRIOR_TEXTS) / (counts + priors)), np.float32)


def owners(offsets: Array) -> Array:
    """Returns, for each token, the text that it belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


@njit(cache=True)
def _sharers(tokens: Array, owner: Array, items: Array) -> Array:
    span = 2 * tk.SHINGLE
    starts = np.flatnonzero(owner[: max(len(owner) - span + 1, 0)] == owner[span - 1 :])
    keys = np.empty(len(starts), np.uint64)
    for i, at in enumerate(starts):
        keys[i] = tk.mix(
            tk.folded_shingle(tokens, at), tk.folded_shingle(tokens, at + tk.SHINGLE), 0
        )
    counts = holders(keys, items[owner[starts]])
    sharers = np.ones(len(tokens), np.int32)
    for i, at in enumerate(starts):
        for k in range(at, at + span):
            sharers[k] = max(sharers[k], counts[i])
    return sharers


class Corpus:
    """The distinct texts among the references, which are its items.

    Each item is an entry. One that has another spelling is followed by a second entry, and the two
    count as one holder of whatever they share.
    """

    def __init__(self, items: Sequence[str], spellings: Mapping[int, str] | None = None) -> None:
        others = spellings or {}
        self.items = np.sort(np.array([*range(len(items)), *others], np.int32))
        """For each entry, its item."""
        self.texts = [
            form
            for at, text in enumerate(items)
            for form in (text, others.get(at))
            if form is not None
        ]
        self.tokens: Tokens = tk.tokenize(self.texts)
        tokens, offsets = self.tokens
        owner = owners(offsets)
        counts = holders(tokens["word"].astype(np.uint64), self.items[owner])
        nats = information(counts, prior_counts(tokens), len(items))
        self.parts = parts_of(self.texts, self.tokens, owner, self.items)
        self.core_lengths = np.bincount(owner[self.parts == CORE], minlength=len(self.texts))
        self.weighted = Weighted(
            tokens, offsets, nats, _sharers(tokens, owner, self.items), self.parts
        )

    def parts_in(self, entry: int) -> Array:
        return self.parts[self.tokens.offsets[entry] : self.tokens.offsets[entry + 1]]

    @cached_property
    def core_texts(self) -> list[str]:
        """The texts without their long templates, which would drown what each one asks."""
        return [self._core_text(entry) for entry in range(len(self.texts))]

    def _core_text(self, entry: int) -> str:
        text, is_shared = self.texts[entry], self.parts_in(entry) == TEMPLATE
        if is_shared.sum() < LONG:
            return text
        starts = [0, *self.tokens.of(entry)["start"][1:].tolist(), len(text)]
        runs = np.flatnonzero(np.diff(is_shared, prepend=False, append=False)).reshape(-1, 2)
        for low, high in runs[::-1].tolist():
            if high - low >= LONG:
                text = text[: starts[low]] + text[starts[high] :]
        return text

    @cached_property
    def descriptions(self) -> dict[int, str]:
        """The description of each text that holds a program, by the text's position."""
        return {i: found for i, text in enumerate(self.core_texts) if (found := description(text))}

    @cached_property
    def compared(self) -> list[str]:
        """The form of each text that the embedding check compares."""
        return [self.descriptions.get(i, text) for i, text in enumerate(self.core_texts)]
