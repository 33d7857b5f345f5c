"""Renders an audit's HTML report."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import jinja2

from rewardsmith.audits.highlight import side_by_side
from rewardsmith.audits.results import Hit
from rewardsmith.pages import shell
from rewardsmith.schemas.policy import NEAR_MISS
from rewardsmith.schemas.records import Match, Reference
from rewardsmith.schemas.summary import Summary
from rewardsmith.text.interleave import interleave

# A browser stays quick with this many. matches.parquet has every one.
_MOST_PAIRS = {"contaminated": 1500, "suspect": 700, "clean": 300}
_BINS_PER_UNIT = 20
COVERAGE = {
    "lexical": "This mode embeds none.",
    "full": "All were screened for rewrites, and only the likely ones embedded.",
    "exhaustive": "This mode embeds without screening.",
}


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
            "sides": side_by_side(hit.texts[match.turn], references[match.reference].text, match),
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
