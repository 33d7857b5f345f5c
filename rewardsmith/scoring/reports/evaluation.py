"""An evaluation's `report.html`."""

from collections.abc import Sequence

from rewardsmith.schemas.results import RULES, Interval, Results
from rewardsmith.scoring.reports import browser, page, plots
from rewardsmith.scoring.statistics.credit import Marked


def render(results: Results, marked: Sequence[Marked], heat_map: bytes | None) -> bytes:
    lines: list[tuple[str, Interval, float, str]] = [
        (name, one, one.chance, page.BLUE) for name, one in results.subsets.items()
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
