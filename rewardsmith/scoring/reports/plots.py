"""Plots scores with their intervals, and the needle heat map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.schemas.results import Cell, Interval, Results
from rewardsmith.scoring.reports import page, wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH, _LINE, _CELL = 8.4, 0.26, 0.56  # inches
MOST_LINES = 60
_MOST_LENGTHS = 24


def intervals(lines: Sequence[tuple[str, Interval, float, str]]) -> bytes:
    """Plots a line for each name, with its interval, its chance level and its colour."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for number, (_, found, _, colour) in enumerate(lines):
            axes.plot([100 * found.low, 100 * found.high], [number] * 2, color=colour, linewidth=2)
            axes.plot(100 * found.score, number, "o", color=colour)
        chances = [100 * chance for _, _, chance, _ in lines]
        axes.plot(chances, range(len(lines)), "|", color=page.GREY, markersize=13)
        names = [page.label(line[0], f"row {n} of the table") for n, line in enumerate(lines, 1)]
        axes.set_yticks(range(len(lines)), names)
        axes.set(xlim=(-2, 102), ylim=(len(lines) - 0.4, -0.6))
        axes.set_xlabel("Score in percent, with its 95% interval. A grey tick is chance.")
        axes.grid(axis="x", color=page.PALE, linewidth=0.6)

    return page.png(draw, _WIDTH, 0.6 + _LINE * len(lines))


def _cell(axes: "Axes", cell: Cell, x: int, y: int, size: float) -> None:
    """Draws a cell. The hatched part is the share of its pairs that say nothing."""
    from matplotlib import colormaps
    from matplotlib.patches import Rectangle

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


def heat_map(results: Results) -> bytes | None:
    cells = results.needles["inserted"].cells if "inserted" in results.needles else []
    lengths = list(dict.fromkeys(cell.length for cell in cells))
    positions = sorted({cell.position for cell in cells})
    if not 0 < len(lengths) <= _MOST_LENGTHS:
        return None

    def draw(figure: "Figure") -> None:
        from matplotlib import cm, colormaps, colors

        axes, size = figure.subplots(), 7 if len(positions) <= 10 else 5
        for cell in cells:
            _cell(axes, cell, positions.index(cell.position), lengths.index(cell.length), size)
        axes.set_xticks(range(len(positions)), [f"{position:.0%}" for position in positions])
        axes.set_yticks(range(len(lengths)), [f"{n:,}" if n else "unknown" for n in lengths])
        axes.set(xlim=(-0.5, len(positions) - 0.5), ylim=(-0.5, len(lengths) - 0.5))
        axes.set(xlabel="Position of the needle in the answer", ylabel="Length in tokens")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        name = page.label(results.scorer.name, wording.KINDS[results.scorer.kind], 60)
        axes.set_title(
            f"Needles found by {name}\n"
            "Accuracy on the pairs seen; chance is 50%. Hatched: needle not seen, or no verdict.",
            loc="left",
            size=9,
        )
        shades = colors.ListedColormap([colormaps["RdBu"](0.2 + 0.006 * k) for k in range(101)])
        scale = cm.ScalarMappable(colors.Normalize(0, 100), shades)
        figure.colorbar(scale, ax=axes, format="%d%%", pad=0.015, aspect=4 + 4 * len(lengths))

    return page.png(draw, _WIDTH, 1.0 + _CELL * max(len(lengths), 2))
