"""Choosing the passages of a batch that go to an encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rewardsmith.decontam import features, windows
from rewardsmith.decontam.features import Features
from rewardsmith.decontam.terms import Bag, TermIndex
from rewardsmith.decontam.windows import Window
from rewardsmith.text import tokens as tk
from rewardsmith.text.code import description
from rewardsmith.text.language import language_of
from rewardsmith.text.tokens import Array

# Below this fit the gate is not even asked: nearly every prompt has a window under it.
_WORTH_ASKING = 0.22
_SHORTFALL, _DESCRIPTION_BONUS = 0.5, 1.3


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
        """Against each reference in turn, with the others as its rivals."""
        cosines = [features.term_cosine(self.bag, reference) for reference in references]
        for i, reference in enumerate(references):
            rivals = cosines[:i] + cosines[i + 1 :]
            yield features.wording(self.bag, reference, rivals, self.is_whole)


class Batch:
    """Texts, tokenised once for all the ways in which passages are drawn from them.

    A text that holds a program has a second view, which is only the program's description.
    """

    def __init__(self, texts: Sequence[str], index: TermIndex) -> None:
        described = {i: found for i, text in enumerate(texts) if (found := description(text))}
        self._views, self._index = [*texts, *described.values()], index
        self._owners = [*range(len(texts)), *described]
        self._tokens = tk.tokenize(self._views)
        self._terms = index.terms(self._tokens.all)

    def _look_up(self, cuts: list[tuple[int, Window]]) -> tuple[Array, Array]:
        bounds = np.array([window for _, window in cuts], np.int64).reshape(-1, 2)
        bounds += self._tokens.offsets[[view for view, _ in cuts]][:, None]
        return self._index.nearest(self._terms, bounds)

    def _passage(self, view: int, window: Window, nearest: list[int]) -> Passage:
        tokens, offset = self._tokens.of(view), int(self._tokens.offsets[view])
        text, span = self._owners[view], windows.span(tokens, window, self._views[view])
        return Passage(
            text=text,
            span=span,
            content=self._views[view][slice(*span)],
            bag=self._terms.bag(offset + window[0], offset + window[1], text != view),
            is_whole=all(at == len(tokens) or tokens["gap"][at] == tk.PARAGRAPH for at in window),
            neighbours=tuple(entry for entry in nearest if entry >= 0),
        )

    def resembling(self) -> Iterator[Passage]:
        """For each reference that is some window's nearest, the window that fits it best.

        One sentence of a rewording can be nearer in wording than the whole, and mean far less. So
        a window is marked down for being shorter than the reference.
        """
        views = range(len(self._views))
        cuts = [(view, w) for view in views for w in windows.for_lookup(self._tokens.of(view))]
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
            yield self._passage(cuts[k][0], cuts[k][1], neighbours)

    def covering(self, texts: Sequence[int]) -> Iterator[Passage]:
        """Passages that leave no token of these texts out."""
        wanted = set(texts)
        views = (view for view, text in enumerate(self._owners) if text in wanted)
        cuts = [(view, w) for view in views for w in windows.for_embedding(self._tokens.of(view))]
        for cut, nearest in zip(cuts, self._look_up(cuts)[0].tolist(), strict=True):
            yield self._passage(*cut, nearest)

    def languages(self, text: int) -> set[str]:
        """Of the text as a whole and of each paragraph, since a prompt can quote another tongue."""
        content, tokens = self._views[text], self._tokens.of(text)
        parts = windows.paragraphs(tokens) if "\n" in content else []
        quoted = (content[tokens["start"][low] : tokens["end"][high - 1]] for low, high in parts)
        return {language_of(content), *(language_of(part) for part in quoted if len(parts) > 1)}
