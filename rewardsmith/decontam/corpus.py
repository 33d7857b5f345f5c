"""Weighs each token of the references by how much matching it proves."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from rewardsmith.decontam.holders import Chunks, Keys, holders, owners
from rewardsmith.decontam.templates import CORE, parts_of
from rewardsmith.schemas.records import MatchKind, Method
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import DIGIT, IDEOGRAPH
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array, Packed, Tokens

# A handful of references cannot say which words are common. So counts start from those of an
# imagined collection of this size, in which frequency follows from the look of a word.
_PRIOR_TEXTS = 2000
_PRIOR_FUNCTION_WORD, _PRIOR_ONE_CHARACTER, _PRIOR_SHORT, _PRIOR_OTHER = 600, 200, 40, 3
_IDEOGRAPH_PRIOR = 60
_SHARED_RUN = 2 * tk.SHINGLE
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # takes a word's 32 bits to all 64


class Corpus(NamedTuple):
    """The items as entries. One that has another spelling is followed by a second entry.

    The two count as one holder of whatever they share. Tokens take five times the room of their
    text and are quick to make again, so only their weights are kept.
    """

    texts: Packed
    items: Array
    """Per entry: its item."""
    core_lengths: Array
    """Per entry: how many of its tokens are `CORE`."""
    offsets: Array
    """Per entry: where its tokens start in the arrays below."""
    information: Array
    """Inverse document frequency, in nats."""
    sharers: Array
    """How many items hold the same six tokens around it. Boilerplate has many."""
    parts: Array
    """`CORE`, `PASSAGE` or `TEMPLATE`."""

    def text_of(self, item: int) -> str:
        """Returns an item's text as it was given."""
        return self.texts.text(int(self.items.searchsorted(np.int32(item))))

    def parts_in(self, entry: int) -> Array:
        return self.parts[self.offsets[entry] : self.offsets[entry + 1]]

    def parts_over(self, entries: slice) -> Array:
        return self.parts[self.offsets[entries.start] : self.offsets[entries.stop]]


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


@kernel
def _runs(tokens: Tokens) -> Keys:
    """Hashes each run of `_SHARED_RUN` tokens, with its numbers folded."""
    keys, offsets = np.empty(len(tokens.all), np.uint64), np.zeros(len(tokens.offsets), np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        for at in range(tokens.offsets[text], tokens.offsets[text + 1] - _SHARED_RUN + 1):
            first = tk.folded_shingle(tokens.all, at)
            keys[count] = tk.mix(first, tk.folded_shingle(tokens.all, at + tk.SHINGLE), 0)
            count += 1
        offsets[text + 1] = count
    return Keys(keys[:count], offsets)


@kernel
def _sharers(offsets: Array, counts: Array) -> Array:
    """Gives each token the most holders that a run over it has."""
    sharers, run = np.ones(offsets[-1], np.uint16), 0
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1] - _SHARED_RUN + 1):
            for k in range(at, at + _SHARED_RUN):
                sharers[k] = max(sharers[k], min(counts[run], 0xFFFF))
            run += 1
    return sharers


def build(texts: Packed, chunks: Chunks, items: Array) -> Corpus:
    parts = parts_of(chunks, items)
    in_runs = holders([_runs(chunk.tokens) for chunk in chunks], items)
    sharers, lengths = [], []
    for _, _, tokens in chunks:
        sharers.append(_sharers(tokens.offsets, in_runs.pop(0)))
        lengths.append(np.diff(tokens.offsets))
    offsets = np.append(0, np.cumsum(np.concatenate(lengths)))
    words = (Keys(tokens.all["word"] * _SPREAD, tokens.offsets) for _, _, tokens in chunks)
    of_words, size = holders([*words], items), int(items.max(initial=-1)) + 1
    nats, cores = np.empty(len(parts), np.float32), np.empty(len(items), np.int64)
    for entries, _, tokens in chunks:
        span = slice(offsets[entries.start], offsets[entries.stop])
        nats[span] = information(of_words.pop(0), prior_counts(tokens.all), size)
        in_core = owners(tokens.offsets)[parts[span] == CORE]
        cores[entries] = np.bincount(in_core, minlength=len(tokens.offsets) - 1)
    return Corpus(texts, items, cores, offsets, nats, np.concatenate(sharers), parts)
