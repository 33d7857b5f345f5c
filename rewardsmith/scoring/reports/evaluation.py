"""Renders the `report.html` of an evaluation and of a comparison."""

from collections.abc import Sequence

from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.results import RULES, Interval, Results
from rewardsmith.scoring.reports import browser, page, plots
from rewardsmith.scoring.statistics.credit import Marked
from rewardsmith.scoring.statistics.hard_items import NEARLY_ALL, Hard

_MOST_TESTS_SHOWN = 200


def render(results: Results, marked: Sequence[Marked], heat_map: bytes | None) -> bytes:
    lines: list[tuple[str, Interval, float, str]] = [
        (name, subset, subset.chance, page.BLUE) for name, subset in results.subsets.items()
    ]
    if results.overall and len(lines) > 1:
        lines.append(("Overall", results.overall, results.overall.chance, page.ORANGE))
    cards, failed = browser.failures(marked, results.seed)
    return page.render(
        "report.html.jinja",
        title=f"{results.scorer.name} on {results.benchmark.name}",
        results=results,
        rule=RULES[results.rule],
        plot=plots.intervals(lines) if 0 < len(lines) <= plots.MOST_LINES else None,
        heat_map=heat_map,
        cards=cards,
        failed=failed,
    )


def comparison(compared: Comparison, hard: Sequence[Hard]) -> bytes:
    judges = ("ranking", "rating")
    lines = [
        (s.name, s.overall, s.overall.chance, page.ORANGE if s.scorer.kind in judges else page.BLUE)
        for s in compared.standings
    ]
    return page.render(
        "comparison.html.jinja",
        title=f"{len(lines)} scorers on {compared.benchmark.name}",
        comparison=compared,
        rule=RULES[compared.rule],
        plot=plots.intervals(lines[: plots.MOST_LINES]),
        nearly_all=NEARLY_ALL,
        most_tests=_MOST_TESTS_SHOWN,
        cards=browser.bounded(item.card for item in hard),
    )
