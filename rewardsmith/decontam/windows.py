"""Cutting a prompt into passages, so that a leak is neither diluted nor lost to truncation.

A window is a pair of token positions. Windows start and end where sentences do.
"""

from bisect import bisect_left
from itertools import pairwise

import numpy as np

from rewardsmith.text import tokens as tk
from rewardsmith.text.tokens import Array

Window = tuple[int, int]

_LONGEST_SENTENCE = 48  # tokens; text with no full stops is cut at this length
_LONGEST_WINDOW = 220  # about what the encoders read
_SENTENCE_RUNS = (1, 2, 3, 4, 6, 9, 14, 20)
_PASSAGE = 80


def _breaks(tokens: Array, strength: int) -> list[int]:
    return [*np.flatnonzero(tokens["gap"] >= strength).tolist(), len(tokens)]


def _sentence_breaks(tokens: Array) -> list[int]:
    breaks = pairwise(_breaks(tokens, tk.SENTENCE))
    cuts = (
        range(low, high, _LONGEST_SENTENCE // 2) if high - low > _LONGEST_SENTENCE else (low,)
        for low, high in breaks
    )
    return [*(cut for sentence in cuts for cut in sentence), len(tokens)]


def paragraphs(tokens: Array) -> list[Window]:
    return list(pairwise(_breaks(tokens, tk.PARAGRAPH)))


def for_lookup(tokens: Array) -> list[Window]:
    """Many sizes at many places. Looking one up is cheap, and only the best are embedded."""
    breaks = _sentence_breaks(tokens)
    last = len(breaks) - 1
    windows = {
        (breaks[i], breaks[min(i + run, last)])
        for run in _SENTENCE_RUNS
        for i in range(0, max(last - run + 1 + run // 3, 1), 1 + run // 3)
        if i < last
    }
    windows.update(paragraphs(tokens))
    fitting = {(low, high) for low, high in windows if high - low <= _LONGEST_WINDOW}
    return sorted(fitting | {(0, len(tokens))}) if len(tokens) else []


def for_embedding(tokens: Array) -> list[Window]:
    """Few windows that still cover every token: the whole text, or its passages, or both."""
    if len(tokens) <= _PASSAGE // 2:
        return [(0, len(tokens))] if len(tokens) else []
    breaks = _sentence_breaks(tokens)
    windows = {(0, len(tokens))} if len(tokens) <= 2 * _PASSAGE else set()
    for low, high in _joined(paragraphs(tokens)):
        while high - low > 1.5 * _PASSAGE:
            windows.add((low, breaks[bisect_left(breaks, low + _PASSAGE * 3 // 4)]))
            low = breaks[bisect_left(breaks, low + _PASSAGE // 2)]
        if low < high:
            windows.add((low, high))
    return sorted(windows)


def _joined(parts: list[Window]) -> list[Window]:
    """A heading or a line of code is too short to stand alone, so it joins what follows."""
    joined: list[Window] = []
    for low, high in parts:
        if joined and joined[-1][1] - joined[-1][0] < _PASSAGE // 4:
            low = joined.pop()[0]
        joined.append((low, high))
    return joined


def span(tokens: Array, window: Window, text: str) -> tuple[int, int]:
    """A window's characters, with the punctuation that touches its ends."""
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
