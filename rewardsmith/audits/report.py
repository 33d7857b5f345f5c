"""Renders an audit's HTML report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import jinja2
import numpy as np

from rewardsmith.audits.results import Hit
from rewardsmith.decontam.corpus import function_words
from rewardsmith.pages import shell
from rewardsmith.schemas.policy import NEAR_MISS
from rewardsmith.schemas.records import Match, Reference
from rewardsmith.schemas.summary import Summary
from rewardsmith.text import tokens as tk
from rewardsmith.text.interleave import interleave
from rewardsmith.text.tokens import Array

# A browser stays quick with this many. matches.parquet has every one.
_MOST_PAIRS = {"contaminated": 1500, "suspect": 700, "clean": 300}
_BINS_PER_UNIT = 20
_CONTEXT, _LONGEST = 200, 2500  # characters around a match, and of the match itself
_STYLES = ("outside", "inside", "shared")
COVERAGE = {
    "lexical": "This mode embeds none.",
    "full": "All were screened for rewrites, and only the likely ones embedded.",
    "exhaustive": "This mode embeds without screening.",
}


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


def _side_by_side(prompt: str, reference: str, match: Match) -> list[list[Styled]]:
    """Cuts the two texts of a match into pieces for display, and marks what they share."""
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


def _histogram(hits: Sequence[Hit]) -> list[tuple[float, Counter[str]]]:
    """Bins each row's best score. Returns the bins' lower edges, and their counts by verdict."""
    bins = {k: Counter[str]() for k in range(round(NEAR_MISS * _BINS_PER_UNIT), _BINS_PER_UNIT)}
    for hit in hits:
        index = int(hit.matches[0].score * _BINS_PER_UNIT + 1e-9)
        bins[min(index, _BINS_PER_UNIT - 1)][hit.verdict] += 1
    return [(k / _BINS_PER_UNIT, counts) for k, counts in bins.items()]


def _shown(hits: Sequence[Hit]) -> list[tuple[Hit, Match]]:
    """Chooses the matches to show. Each eval and kind takes turns, so no filter comes up empty."""
    shown = []
    for verdict, most in _MOST_PAIRS.items():
        groups = defaultdict(list)
        for hit in hits:
            for match in hit.matches:
                if match.verdict == verdict:
                    groups[match.eval, match.kind].append((hit, match))
        turns = interleave(groups.values())
        shown += sorted(turns[:most], key=lambda pair: -pair[1].score)
    return shown


def render(summary: Summary, hits: Sequence[Hit], references: Sequence[Reference]) -> bytes:
    pairs = [
        {
            "hit": hit,
            "match": match,
            "sides": _side_by_side(hit.texts[match.turn], references[match.reference].text, match),
        }
        for hit, match in _shown(hits)
    ]
    histogram = _histogram(hits)
    return shell.render(
        jinja2.PackageLoader(__package__, ""),
        "report.html.jinja",
        {"percent": "{:.1%}".format},
        title="Contamination audit",
        coverage=COVERAGE[summary.mode],
        summary=summary,
        pairs=pairs,
        all_pairs=sum(len(hit.matches) for hit in hits),
        histogram=histogram,
        tallest=max(counts.total() for _, counts in histogram),
    )
