"""Renders the `report.html` of an evaluation, a comparison and a correlation."""

import base64
from collections.abc import Iterable, Sequence

import jinja2

from rewardsmith.needles.evidence import described
from rewardsmith.pages import shell
from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.schemas.judge_calls import EvalCall
from rewardsmith.schemas.results import RULES, Results
from rewardsmith.scoring.reports import browser, items, plots, sections, wording
from rewardsmith.scoring.reports.needles import picture
from rewardsmith.scoring.reports.needles import tables as needle_tables
from rewardsmith.scoring.statistics.credit import Marked

_MOST_TESTS_SHOWN = 200


def evaluation(
    results: Results, marked: Sequence[Marked], heat_map: bytes | None, calls: Sequence[EvalCall]
) -> bytes:
    cards, failed = browser.failures(marked, results.seed, calls)
    return _render(
        "report.html.jinja",
        f"{results.scorer.name} on {results.benchmark.name}",
        results=results,
        plot=plots.subsets(results),
        heat_map=heat_map,
        undrawn=picture.left_out(results),
        effects=needle_tables.effects(results),
        breakdowns={
            "distances": needle_tables.distances(results),
            "positions": needle_tables.positions(results),
        },
        cards=cards,
        failed=failed,
        has_calls=bool(calls),
    )


def comparison(compared: Comparison, suspects: Iterable[browser.Card]) -> bytes:
    return _render(
        "comparison.html.jinja",
        f"{len(compared.standings)} scorers on {compared.benchmark.name}",
        comparison=compared,
        plot=plots.leaderboard(compared),
        distances=list(needle_tables.comparison(compared.standings)),
        items=items,
        most_tests=_MOST_TESTS_SHOWN,
        cards=browser.bounded(suspects),
    )


def correlation(result: Correlation) -> bytes:
    numbers = {name: number for number, name in enumerate(result.models, 1)}
    return _render(
        "correlation.html.jinja",
        "Benchmark scores and downstream results",
        result=result,
        numbers=numbers,
        curves={name: plots.curves(task, numbers) for name, task in result.tasks.items()},
        scatters=[plots.scatter(result, relation, numbers) for relation in result.relations],
    )


def embedded(picture: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture).decode()}"


def _render(template: str, title: str, **values: object) -> bytes:
    templates = jinja2.PackageLoader(__package__, "templates")
    formats = embedded, described, wording.percent, wording.points, wording.ends, wording.p_value
    filters = {function.__name__: function for function in formats}
    values |= {"wording": wording, "sections": sections, "rules": RULES}
    return shell.render(templates, template, filters, title=title, **values)
