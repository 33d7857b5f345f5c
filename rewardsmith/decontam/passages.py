"""Choosing the passages of a batch that go to an encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rewardsmith.decontam import features, windows
from rewardsmith.decontam.features import Features
from rewardsmith.decontam.terms import Bag, TermIndex
from rewardsmith.decontam.windows import Window
from rewardsmith.text import tokens as tk
from rewardsmith.text.language import language_of

# Below this term cosine the gate is not even asked: nearly every prompt has a window under it.
_WORTH_ASKING = 0.18


@dataclass(frozen=True)
class Passage:
    text: int
    span: tuple[int, int]
    content: str
    bag: Bag
    is_whole: bool
    """Whether it starts and ends where a paragraph does."""
    neighbours: tuple[int, ...]
    """The references nearest in wording."""

    def wording(self, references: Sequence[Bag]) -> list[Features]:
        cosines = [features.term_cosine(self.bag, reference) for reference in references]
        return [
            features.wording(self.bag, reference, cosines[:i] + cosines[i + 1 :], self.is_whole)
            for i, reference in enumerate(references)
        ]


class Batch:
    """Texts, tokenised once for all the ways in which passages are drawn from them."""

    def __init__(self, texts: Sequence[str], index: TermIndex) -> None:
        self._texts, self._index = texts, index
        self._tokens = tk.tokenize(texts)
        self._terms = index.terms(self._tokens.all)

    def _look_up(self, cuts: list[tuple[int, Window]]) -> tuple[list[list[int]], list[float]]:
        bounds = np.array([window for _, window in cuts], np.int64).reshape(-1, 2)
        bounds += self._tokens.offsets[[text for text, _ in cuts]][:, None]
        nearest, cosines = self._index.nearest(self._terms, bounds)
        return nearest.tolist(), cosines[:, 0].tolist()

    def _passage(self, text: int, window: Window, nearest: list[int]) -> Passage:
        tokens, offset = self._tokens.of(text), int(self._tokens.offsets[text])
        span = windows.span(tokens, window, self._texts[text])
        is_whole = all(at == len(tokens) or tokens["gap"][at] == tk.PARAGRAPH for at in window)
        bag = self._terms.bag(offset + window[0], offset + window[1])
        neighbours = tuple(entry for entry in nearest if entry >= 0)
        return Passage(text, span, self._texts[text][slice(*span)], bag, is_whole, neighbours)

    def resembling(self) -> Iterator[Passage]:
        """For each reference that is some window's nearest, the window that is nearest to it."""
        cuts = [
            (i, w) for i in range(len(self._texts)) for w in windows.for_lookup(self._tokens.of(i))
        ]
        nearest, cosines = self._look_up(cuts)
        best: dict[tuple[int, int], int] = {}
        for k, (text, _) in enumerate(cuts):
            pair = (text, nearest[k][0])
            if cosines[k] >= _WORTH_ASKING and (
                pair not in best or cosines[k] > cosines[best[pair]]
            ):
                best[pair] = k
        for k in best.values():
            yield self._passage(*cuts[k], nearest[k])

    def covering(self, texts: Sequence[int]) -> Iterator[Passage]:
        """Passages that leave no token of these texts out."""
        cuts = [(i, w) for i in texts for w in windows.for_embedding(self._tokens.of(i))]
        for cut, nearest in zip(cuts, self._look_up(cuts)[0], strict=True):
            yield self._passage(*cut, nearest)

    def languages(self, text: int) -> set[str]:
        """Of the text as a whole and of each paragraph, since a prompt can quote another tongue."""
        content, tokens = self._texts[text], self._tokens.of(text)
        parts = windows.paragraphs(tokens) if "\n" in content else []
        quoted = (content[tokens["start"][low] : tokens["end"][high - 1]] for low, high in parts)
        return {language_of(content), *(language_of(part) for part in quoted if len(parts) > 1)}
