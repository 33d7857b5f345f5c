"""The plots and wording that this package's reports share.

A template shows a plot with `<img class="plot" src="{{ png | embedded }}" alt="...">`.
"""

import base64
import io
from collections.abc import Callable
from typing import TYPE_CHECKING

import jinja2

from rewardsmith.pages import shell
from rewardsmith.scoring.reports import wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, PALE, GREY = "#2b6cb0", "#c05621", "#d5dbe3", "#5f6b7a"

_DPI = 150
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # a name may hold dollar signs
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def png(draw: "Callable[[Figure], None]", width: float, height: float) -> bytes:
    """Returns what `draw` puts on a figure of that many inches, whatever matplotlibrc says."""
    from matplotlib import style
    from matplotlib.figure import Figure

    content = io.BytesIO()
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(width, height), dpi=_DPI, layout="constrained")
        draw(figure)
        figure.savefig(content, format="png", backend="agg", metadata={"Software": None})
    return content.getvalue()


def label(name: str, otherwise: str, longest: int = 44) -> str:
    """Fits a user's name to a plot, or returns `otherwise` if the font cannot draw it."""
    from matplotlib import font_manager

    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    if not all(font.get_char_index(ord(sign)) for sign in name):
        return otherwise
    half = (longest - 1) // 2  # models' names differ at either end
    return name if len(name) <= longest else f"{name[:half]}…{name[-half:]}"


def _embedded(picture: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture).decode()}"


def render(template: str, *, title: str, **values: object) -> bytes:
    filters: dict[str, Callable[..., str]] = {
        "embedded": _embedded,
        "percent": wording.percent,
        "points": wording.points,
        "ends": wording.ends,
        "p_value": wording.p_value,
    }
    templates = jinja2.PackageLoader(__package__, "templates")
    return shell.render(templates, template, filters, title=title, wording=wording, **values)
