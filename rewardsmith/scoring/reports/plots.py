"""Draws the reports' plots, each as a PNG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import cm, colormaps, colors, font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.correlation import Correlation, DownstreamRelation, PoolTask
from rewardsmith.schemas.results import Cell, Results, Score
from rewardsmith.scoring.reports import wording

_BLUE, _ORANGE, _PALE, _GREY = "#2b6cb0", "#c05621", "#d5dbe3", "#5f6b7a"
_WIDTH, _LINE, _CELL = 8.4, 0.26, 0.56  # inches
_MOST_LINES, _MOST_LENGTHS, _MOST_NAMED = 60, 24, 20
_MOST_BANDS = 4  # more would hide the lines
_COLOURS, _MARKERS = 10, "osD^v"  # matplotlib's cycle has ten colours
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a name may hold dollar signs
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_styled = style.context(["default", _STYLE])  # whatever the user's matplotlibrc says


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), dpi=150, layout="constrained")
    return figure, figure.subplots()


def png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", backend="agg", metadata={"Software": None})
    return content.getvalue()


def _label(name: str, otherwise: str, longest: int = 44) -> str:
    """Fits a user's name to a plot, or returns `otherwise` if the font cannot draw it."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    if not all(font.get_char_index(ord(sign)) for sign in name):
        return otherwise
    half = (longest - 1) // 2  # models' names differ at either end
    return name if len(name) <= longest else f"{name[:half]}…{name[-half:]}"


def subsets(results: Results) -> bytes | None:
    """Plots each subset's score, unless there are none or too many to read."""
    lines: list[tuple[str, Score, str]] = [(*pair, _BLUE) for pair in results.subsets.items()]
    if results.overall and len(lines) > 1:
        lines.append(("Overall", results.overall, _ORANGE))
    return _intervals(lines) if 0 < len(lines) <= _MOST_LINES else None


def leaderboard(compared: Comparison) -> bytes:
    """Plots the overall scores of the best scorers. Judges are orange."""
    colours, best = {"ranking": _ORANGE, "rating": _ORANGE}, compared.standings[:_MOST_LINES]
    return _intervals([(s.name, s.overall, colours.get(s.scorer.kind, _BLUE)) for s in best])


@_styled
def _intervals(lines: Sequence[tuple[str, Score, str]]) -> bytes:
    """Plots each name's score, interval and chance level, in its colour."""
    figure, axes = _canvas(_WIDTH, 0.6 + _LINE * len(lines))
    for number, (_, found, colour) in enumerate(lines):
        axes.plot([100 * found.low, 100 * found.high], [number] * 2, color=colour, linewidth=2)
        axes.plot(100 * found.score, number, "o", color=colour)
    chances = [100 * found.chance for _, found, _ in lines]
    axes.plot(chances, range(len(lines)), "|", color=_GREY, markersize=13)
    names = [_label(line[0], f"row {n} of the table") for n, line in enumerate(lines, 1)]
    axes.set_yticks(range(len(lines)), names)
    axes.set(xlim=(-2, 102), ylim=(len(lines) - 0.4, -0.6))
    axes.set_xlabel("Score in percent, with its 95% interval. A grey tick is chance.")
    axes.grid(axis="x", color=_PALE, linewidth=0.6)
    return png(figure)


def _cell(axes: Axes, cell: Cell, x: int, y: int, size: float) -> None:
    """Draws a cell. The hatched part is the share of its pairs that say nothing."""
    seen = cell.seen / (cell.seen + cell.needle_not_seen + cell.failed)
    counts = {"unseen": cell.needle_not_seen, "failed": cell.failed}
    notes = [f"{count:,} {word}" for word, count in counts.items() if count]
    corner = (x - 0.48, y - 0.47)
    axes.add_patch(Rectangle(corner, 0.96, 0.94, fc="#f1f3f6", ec="#c3cad4", hatch="////", lw=0))
    if cell.accuracy:
        colour = colormaps["RdBu"](0.2 + 0.6 * cell.accuracy.score)  # pale enough for black text
        axes.add_patch(Rectangle(corner, 0.96 * seen, 0.94, fc=colour, lw=0))
        score = f"{cell.accuracy.score:.0%}"
        axes.text(x, y + 0.2, score, ha="center", va="center", size=size + 3, weight="bold")
        notes.insert(0, f"of {cell.seen:,}")
    height = y - 0.2 if cell.accuracy else y
    axes.text(x, height, "\n".join(notes), ha="center", va="center", size=size)


@_styled
def heat_map(results: Results) -> bytes | None:
    """Plots accuracy on inserted needles by length and position, if there is a legible grid."""
    cells = results.needles["inserted"].cells if "inserted" in results.needles else []
    lengths = list(dict.fromkeys(cell.length for cell in cells))
    positions = sorted({cell.position for cell in cells})
    if not 0 < len(lengths) <= _MOST_LENGTHS:
        return None
    figure, axes = _canvas(_WIDTH, 1.0 + _CELL * max(len(lengths), 2))
    size = 7 if len(positions) <= 10 else 5
    for cell in cells:
        _cell(axes, cell, positions.index(cell.position), lengths.index(cell.length), size)
    axes.set_xticks(range(len(positions)), [f"{position:.0%}" for position in positions])
    axes.set_yticks(range(len(lengths)), [f"{n:,}" if n else "unknown" for n in lengths])
    axes.set(xlim=(-0.5, len(positions) - 0.5), ylim=(-0.5, len(lengths) - 0.5))
    axes.set(xlabel="Position of the needle in the answer", ylabel="Length in tokens")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    name = _label(results.scorer.name, wording.KINDS[results.scorer.kind], 60)
    axes.set_title(
        f"Needles found by {name}\n"
        "Accuracy on the pairs seen; chance is 50%. Hatched: needle not seen, or no verdict.",
        loc="left",
        size=9,
    )
    shades = colors.ListedColormap([colormaps["RdBu"](0.2 + 0.006 * k) for k in range(101)])
    scale = cm.ScalarMappable(colors.Normalize(0, 100), shades)
    figure.colorbar(scale, ax=axes, format="%d%%", pad=0.015, aspect=4 + 4 * len(lengths))
    return png(figure)


def _look(number: int) -> dict[str, Any]:
    shape, colour = divmod(number - 1, _COLOURS)
    return {"color": f"C{colour}", "marker": _MARKERS[shape % len(_MARKERS)], "markersize": 4.5}


@_styled
def curves(task: PoolTask, numbers: Mapping[str, int]) -> bytes:
    """Plots each model's best-of-N accuracy. `numbers` has each one's row in the page's table."""
    figure, axes = _canvas(7.5, 3.6)
    best = [100 * point.score for point in task.oracle.accuracy]
    axes.plot(task.sizes, best, "--", color=_GREY, label="Oracle")
    ranked = sorted(task.curves.items(), key=lambda pair: -pair[1].accuracy[-1].score)
    for place, (name, curve) in enumerate(ranked):
        score, low, high = 100 * np.array([(p.score, p.low, p.high) for p in curve.accuracy]).T
        look, label = _look(numbers[name]), f"{numbers[name]}  {_label(name, '', 30)}"
        axes.plot(task.sizes, score, label=label if place < _MOST_NAMED - 2 else None, **look)
        if len(ranked) <= _MOST_BANDS:
            axes.fill_between(task.sizes, low, high, color=look["color"], alpha=0.12, linewidth=0)
    axes.axhline(100 * task.random.score, linestyle=":", color=_GREY, label="Random pick")
    axes.set_xscale("log", base=2)
    *smaller, largest = task.sizes
    ticks = [*(n for n in smaller if n < 4 or (n.bit_count() == 1 and n < largest / 1.2)), largest]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set(xlabel="Candidates to pick from (N)", ylabel="Top pick is right (%)")
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return png(figure)


@_styled
def scatter(result: Correlation, relation: DownstreamRelation, numbers: Mapping[str, int]) -> bytes:
    """Plots each model's downstream result against its overall score."""
    figure, axes = _canvas(4.2, 3)
    is_ppo = relation.kind == "ppo"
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
    ylabel = _label(relation.title, "PPO result") if is_ppo else "Top pick is right (%)"
    axes.set(xlabel="Overall benchmark score (%)", ylabel=ylabel)
    return png(figure)
