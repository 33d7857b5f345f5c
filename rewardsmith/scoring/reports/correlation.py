"""Renders the page of `correlate`: best-of-N curves, scatter plots and coefficients."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rewardsmith.schemas.correlation import Correlation, DownstreamRelation, PoolTask
from rewardsmith.schemas.results import RULES
from rewardsmith.scoring.reports import page, wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = 10  # in matplotlib's cycle
_MARKERS = "osD^v"
_MOST_BANDS = 4  # more would hide the lines
_MOST_NAMED = 20


def render(result: Correlation) -> bytes:
    numbers = {name: number for number, name in enumerate(result.models, 1)}
    return page.render(
        "correlation.html.jinja",
        title="Benchmark scores and downstream results",
        result=result,
        rule=RULES[result.rule],
        numbers=numbers,
        curves={
            name: page.png(partial(_curves, task, numbers), 7.5, 3.6)
            for name, task in result.tasks.items()
        },
        scatters=[
            page.png(partial(_scatter, result, r, numbers), 4.2, 3) for r in result.relations
        ],
        coefficient=wording.coefficient,
        share=wording.share,
    )


def _look(number: int) -> dict[str, Any]:
    shape, colour = divmod(number - 1, _COLOURS)
    return {"color": f"C{colour}", "marker": _MARKERS[shape % len(_MARKERS)], "markersize": 4.5}


def _curves(task: PoolTask, numbers: Mapping[str, int], figure: "Figure") -> None:
    axes = figure.subplots()
    best = [100 * point.score for point in task.oracle.accuracy]
    axes.plot(task.sizes, best, "--", color=page.GREY, label="Oracle")
    ranked = sorted(task.curves.items(), key=lambda pair: -pair[1].accuracy[-1].score)
    for place, (name, curve) in enumerate(ranked):
        score, low, high = 100 * np.array([(p.score, p.low, p.high) for p in curve.accuracy]).T
        look, label = _look(numbers[name]), f"{numbers[name]}  {page.label(name, '', 30)}"
        shown = label if place < _MOST_NAMED - 2 else None
        axes.plot(task.sizes, score, label=shown, **look)
        if len(ranked) <= _MOST_BANDS:
            axes.fill_between(task.sizes, low, high, color=look["color"], alpha=0.12, linewidth=0)
    axes.axhline(100 * task.random.score, linestyle=":", color=page.GREY, label="Random pick")
    axes.set_xscale("log", base=2)
    ticks = [
        n for n in task.sizes[:-1] if n < 4 or (n.bit_count() == 1 and n < task.sizes[-1] / 1.2)
    ]
    ticks.append(task.sizes[-1])
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set(xlabel="Candidates to pick from (N)", ylabel="Top pick is right (%)")
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)


def _scatter(
    result: Correlation, relation: DownstreamRelation, numbers: Mapping[str, int], figure: "Figure"
) -> None:
    axes, is_ppo = figure.subplots(), relation.kind == "ppo"
    for name, value in relation.values.items():
        model, look = result.models[name], _look(numbers[name])
        x, y = 100 * model.overall.score, value if is_ppo else 100 * value
        faint = {"color": look["color"], "alpha": 0.3, "linewidth": 1}
        axes.hlines(y, 100 * model.overall.low, 100 * model.overall.high, **faint)
        if not is_ppo:
            task = result.tasks.get(relation.name or "")
            if found := task.curves[name].accuracy[-1] if task else model.best_of_n:
                axes.vlines(x, 100 * found.low, 100 * found.high, **faint)
        axes.plot(x, y, **look)
        if len(relation.values) <= _MOST_NAMED:
            axes.annotate(str(numbers[name]), (x, y), (4, 3), textcoords="offset points")
    axes.margins(0.08)
    ylabel = page.label(relation.title, "PPO result") if is_ppo else "Top pick is right (%)"
    axes.set(xlabel="Overall benchmark score (%)", ylabel=ylabel)
