"""Lays out what a comparison shows about the benchmark's items."""

from collections.abc import Iterator

from rewardsmith.schemas.comparison import SUSPECT, Comparison
from rewardsmith.schemas.display import DisplayTable
from rewardsmith.scoring.reports.wording import count, decimal, share

_MOST_SUSPECTS = 20


def quality(compared: Comparison) -> Iterator[DisplayTable]:
    if not (found := compared.diagnosis):
        return
    rows = [
        [
            *(name, one.items, decimal(one.reliability), one.saturated, one.dead),
            f"{100 * one.median_gap:.1f}",
            *map(count, (one.items_for_median_gap, one.items_for_5_points)),
        ]
        for name, one in (*found.subsets.items(), ("Overall", found.overall))
    ]
    columns = ["Subset", "Items", "Reliability", "Saturated", "Dead", "Median gap"]
    yield DisplayTable("Reliability", [*columns, "Items needed", "For 5 points"], rows, labels=1)


def sources(compared: Comparison) -> Iterator[DisplayTable]:
    if counts := compared.sources:
        rows = [[s.name, *(share(s.sources[name]) for name in counts)] for s in compared.standings]
        columns = ["Scorer", *(f"{name} ({items:,})" for name, items in counts.items())]
        yield DisplayTable("Scores by source", columns, rows, labels=1)


def source_summary(compared: Comparison) -> Iterator[DisplayTable]:
    """Gives each source a row, since a terminal has no room for a column each."""
    rows = []
    for name, items in compared.sources.items():
        scores = [standing.sources[name].score for standing in compared.standings]
        figures = min(scores), sum(scores) / len(scores), max(scores)
        rows.append([name, items, *(f"{figure:.1%}" for figure in figures)])
    columns = ["Source", "Items", "Lowest score", "Mean", "Highest"]
    yield DisplayTable("Scores by source", columns, rows, labels=1)


def suspects(compared: Comparison) -> DisplayTable:
    rows = [
        [
            *(item.subset, item.id),
            *map(decimal, (item.suspicion, item.difficulty, item.discrimination)),
            f"{item.wrong} of {item.scorers}",
        ]
        for item in compared.suspects[:_MOST_SUSPECTS]
    ]
    columns = ["Subset", "Item", "Suspicion", "Difficulty", "Discrimination", "Against the label"]
    return DisplayTable("Suspects", columns, rows, labels=2)


def suspect_counts(compared: Comparison) -> str:
    doubted = sum(item.suspicion >= SUSPECT for item in compared.suspects)
    return (
        f"Items to review: {doubted:,} with a suspicion of {SUSPECT} or more, and "
        f"{len(compared.suspects) - doubted:,} more that nearly all scorers get wrong."
    )
