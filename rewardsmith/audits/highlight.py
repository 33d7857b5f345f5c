"""Cuts the two texts of a match into pieces for display, and marks what they share."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rewardsmith.decontam.corpus import function_words
from rewardsmith.schemas.records import Match
from rewardsmith.text import tokens as tk
from rewardsmith.text.tokens import Array

_CONTEXT, _LONGEST = 200, 2500
_STYLES = ("outside", "inside", "shared")


class Styled(NamedTuple):
    text: str
    style: str


def _keys(tokens: Array, is_copy: bool) -> list[tuple[int, ...] | None]:
    """Returns what to compare at each token: runs of words for a copy, stems for a rewrite."""
    if is_copy and len(tokens) >= tk.SHINGLE:
        words = tokens["word"].tolist()
        return list(zip(*(words[i:] for i in range(tk.SHINGLE)), strict=False))
    is_common = np.isin(tokens["word"], function_words()) & (not is_copy)
    return [
        None if common else (stem,)
        for stem, common in zip(tokens["stem"].tolist(), is_common, strict=True)
    ]


def _pieces(text: str, span: tuple[int, int], marked: list[tuple[int, int]]) -> list[Styled]:
    start, end = span
    low, high = max(start - _CONTEXT, 0), min(end + _CONTEXT, start + _LONGEST, len(text))
    styles = np.zeros(high - low, np.int8)
    styles[start - low : end - low] = 1
    for first, last in marked:
        styles[start - low + first : start - low + last] = 2
    runs = pairwise(np.flatnonzero(np.diff(styles, prepend=-1, append=-1)).tolist())
    pieces = [Styled(text[low + a : low + b], _STYLES[styles[a]]) for a, b in runs]
    before, after = (
        [Styled(f"[{n:,} more characters]", "cut")] if n else [] for n in (low, len(text) - high)
    )
    return [*before, *pieces, *after]


def side_by_side(prompt: str, reference: str, match: Match) -> list[list[Styled]]:
    texts = prompt, reference
    spans = (match.prompt_start, match.prompt_end), (match.reference_start, match.reference_end)
    tokens = tk.tokenize(
        [text[start:end][:_LONGEST] for text, (start, end) in zip(texts, spans, strict=True)]
    )
    is_copy = match.kind not in ("paraphrase", "translation")
    keys = [_keys(tokens.of(side), is_copy) for side in (0, 1)]
    shared = set(keys[0]) & set(keys[1])
    sides = []
    for side in (0, 1):
        starts, ends = tokens.of(side)["start"], tokens.of(side)["end"]
        marked = [
            (starts[i], ends[i + len(key) - 1])
            for i, key in enumerate(keys[side])
            if key and key in shared
        ]
        sides.append(_pieces(texts[side], spans[side], marked))
    return sides
