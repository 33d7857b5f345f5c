"""Cuts prompts into passages, and chooses those that go to an encoder.

Passages keep a leak from being diluted, or lost to truncation. Each comes from a window, which is a
pair of token positions. Windows start and end where sentences do.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rewardsmith.decontam import classifier
from rewardsmith.decontam.classifier import Features
from rewardsmith.decontam.terms import Bag, TermIndex
from rewardsmith.text import tokens as tk
from rewardsmith.text.code import description
from rewardsmith.text.tokens import Array

Window = tuple[int, int]

_LONGEST_SENTENCE = 48  # tokens; text with no full stops is cut at this length
_LONGEST_WINDOW = 220  # about what the encoders read
_SENTENCE_RUNS = (1, 2, 3, 4, 6, 9, 14, 20)
_PASSAGE = 80
# Below this fit the gate is not even asked: nearly every prompt has a window under it.
_WORTH_ASKING = 0.22
_SHORTFALL, _DESCRIPTION_BONUS = 0.5, 1.3


def _breaks(tokens: Array, strength: int) -> list[int]:
    return [*np.flatnonzero(tokens["gap"] >= strength).tolist(), len(tokens)]


def _sentence_breaks(tokens: Array) -> list[int]:
    breaks = pairwise(_breaks(tokens, tk.SENTENCE))
    cuts = (
        range(low, high, _LONGEST_SENTENCE // 2) if high - low > _LONGEST_SENTENCE else (low,)
        for low, high in breaks
    )
    return [*(cut for sentence in cuts for cut in sentence), len(tokens)]


def _paragraphs(tokens: Array) -> list[Window]:
    return list(pairwise(_breaks(tokens, tk.PARAGRAPH)))


def _lookup_windows(tokens: Array) -> list[Window]:
    """Returns windows of many sizes. Looking one up is cheap, and only the best are embedded."""
    breaks = _sentence_breaks(tokens)
    last = len(breaks) - 1
    windows = {
        (breaks[i], breaks[min(i + run, last)])
        for run in _SENTENCE_RUNS
        for i in range(0, max(last - run + 1 + run // 3, 1), 1 + run // 3)
        if i < last
    }
    windows.update(_paragraphs(tokens))
    fitting = {(low, high) for low, high in windows if high - low <= _LONGEST_WINDOW}
    return sorted(fitting | {(0, len(tokens))}) if len(tokens) else []


def _covering_windows(tokens: Array) -> list[Window]:
    """Returns few windows that cover every token: the whole text, or its passages, or both."""
    if len(tokens) <= _PASSAGE // 2:
        return [(0, len(tokens))] if len(tokens) else []
    breaks = _sentence_breaks(tokens)
    windows = {(0, len(tokens))} if len(tokens) <= 2 * _PASSAGE else set()
    for low, high in _join_short(_paragraphs(tokens)):
        while high - low > 1.5 * _PASSAGE:
            windows.add((low, breaks[bisect_left(breaks, low + _PASSAGE * 3 // 4)]))
            low = breaks[bisect_left(breaks, low + _PASSAGE // 2)]
        if low < high:
            windows.add((low, high))
    return sorted(windows)


def _join_short(parts: list[Window]) -> list[Window]:
    """Joins a heading or a line of code, which is too short to stand alone, to what follows."""
    joined: list[Window] = []
    for low, high in parts:
        if joined and joined[-1][1] - joined[-1][0] < _PASSAGE // 4:
            low = joined.pop()[0]
        joined.append((low, high))
    return joined


def _characters(tokens: Array, window: Window, text: str) -> tuple[int, int]:
    """Returns a window's span in characters, with the punctuation that touches its ends."""
    low, high = window
    start = int(tokens["start"][low]) if low else 0
    end = int(tokens["end"][high - 1]) if high < len(tokens) else len(text)
    before = int(tokens["end"][low - 1]) if low else 0
    after = int(tokens["start"][high]) if high < len(tokens) else len(text)
    while start > before and not text[start - 1].isspace() and text[start - 1] not in "。？！":
        start -= 1
    while end < after and not text[end].isspace():
        end += 1
    return start, end


@dataclass(frozen=True)
class Passage:
    text: int
    span: tuple[int, int]
    content: str
    bag: Bag
    is_whole: bool
    """Whether it starts and ends where a paragraph does."""
    neighbours: tuple[int, ...]
    """The references nearest in wording. The first is the one that it was chosen for."""

    def wording(self, references: Sequence[Bag]) -> Iterator[Features]:
        """Yields the features against each reference in turn, with the others as its rivals."""
        cosines = [classifier.term_cosine(self.bag, reference) for reference in references]
        for i, reference in enumerate(references):
            rivals = cosines[:i] + cosines[i + 1 :]
            yield classifier.wording_features(self.bag, reference, rivals, self.is_whole)


@dataclass(frozen=True)
class TextPair:
    passage: Passage
    entry: int
    features: Features


class TextBatch:
    """Texts, tokenised once for all the ways in which passages are drawn from them.

    A text that holds a program has a second view, which is only the program's description.
    """

    def __init__(self, texts: Sequence[str], index: TermIndex) -> None:
        described = {i: found for i, text in enumerate(texts) if (found := description(text))}
        self.views, self._index = [*texts, *described.values()], index
        self._owners = [*range(len(texts)), *described]
        self._tokens = tk.tokenize(self.views)
        self._terms = index.terms(self._tokens.all)

    def _look_up(self, cuts: list[tuple[int, Window]]) -> tuple[Array, Array]:
        bounds = np.array([window for _, window in cuts], np.int64).reshape(-1, 2)
        bounds += self._tokens.offsets[[view for view, _ in cuts]][:, None]
        return self._index.nearest(self._terms, bounds)

    def passage(self, view: int, window: Window, nearest: Sequence[int] = ()) -> Passage:
        tokens, offset = self._tokens.of(view), int(self._tokens.offsets[view])
        text, span = self._owners[view], _characters(tokens, window, self.views[view])
        return Passage(
            text=text,
            span=span,
            content=self.views[view][slice(*span)],
            bag=self._terms.bag(offset + window[0], offset + window[1], text != view),
            is_whole=all(at == len(tokens) or tokens["gap"][at] == tk.PARAGRAPH for at in window),
            neighbours=tuple(entry for entry in nearest if entry >= 0),
        )

    def resembling(self) -> Iterator[Passage]:
        """Yields, for each reference that is some window's nearest, the window that fits it best.

        One sentence of a rewording can be nearer in wording than the whole, and mean far less. So
        a window is marked down for being shorter than the reference.
        """
        views = range(len(self.views))
        cuts = [(view, w) for view in views for w in _lookup_windows(self._tokens.of(view))]
        nearest, cosines = self._look_up(cuts)
        view, length = np.array([(v, high - low) for v, (low, high) in cuts], int).reshape(-1, 2).T
        text = np.array(self._owners, int)[view]
        fit = cosines * np.minimum(length[:, None] / self._index.lengths[nearest], 1) ** _SHORTFALL
        fit[self._index.is_code[nearest] & (text != view)[:, None]] *= _DESCRIPTION_BONUS
        pairs = text[:, None] * len(self._index.lengths) + nearest
        asked = np.isin(pairs, pairs[fit[:, 0] >= _WORTH_ASKING, 0]) & (nearest >= 0)
        cut, rank = np.nonzero(asked)
        order = np.lexsort((-fit[asked], pairs[asked]))
        best = order[np.unique(pairs[asked][order], return_index=True)[1]]
        for k, first in zip(cut[best].tolist(), rank[best].tolist(), strict=True):
            neighbours: list[int] = nearest[k].tolist()
            neighbours.insert(0, neighbours.pop(first))
            yield self.passage(cuts[k][0], cuts[k][1], neighbours)

    def covering(self, texts: Sequence[int]) -> Iterator[Passage]:
        """Yields passages that together hold every token of these texts."""
        wanted = set(texts)
        views = (view for view, text in enumerate(self._owners) if text in wanted)
        cuts = [(view, w) for view in views for w in _covering_windows(self._tokens.of(view))]
        for cut, nearest in zip(cuts, self._look_up(cuts)[0].tolist(), strict=True):
            yield self.passage(*cut, nearest)

    def with_descriptions(self, passages: Sequence[Passage]) -> list[Passage]:
        """Adds, to each passage of a program that resembles another, the rest of its description.

        A port says the same in several comments, and the nearest in wording is seldom the fullest.
        """
        views = {text: view for view, text in enumerate(self._owners)}
        found = {(each.text, each.content, each.neighbours[0]): each for each in passages}
        for each in passages:
            if each.bag.is_code and self._index.is_code[each.neighbours[0]]:
                for window in _covering_windows(self._tokens.of(view := views[each.text])):
                    other = self.passage(view, window, each.neighbours)
                    found.setdefault((each.text, other.content, each.neighbours[0]), other)
        return list(found.values())

    def has_words(self, view: int) -> bool:
        return len(self._tokens.of(view)) > 0

    def sentences(self, view: int) -> tuple[list[int], list[int]]:
        """Returns where each sentence starts and the last one ends, in tokens and in characters."""
        tokens = self._tokens.of(view)
        breaks = _sentence_breaks(tokens)
        return breaks, [0, *tokens["start"][breaks[1:-1]].tolist(), len(self.views[view])]

    def paragraph_spans(self, view: int) -> list[tuple[int, int]]:
        """Returns, in characters, the paragraphs of a text that has several."""
        if "\n" not in (text := self.views[view]):
            return []
        tokens = self._tokens.of(view)
        starts = tokens["start"][tokens["gap"] == tk.PARAGRAPH][1:].tolist()
        return list(pairwise([0, *starts, len(text)]))
