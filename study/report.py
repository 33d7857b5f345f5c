"""Writes the study's `study.json` and `report.html`."""

from pathlib import Path

import jinja2

from rewardsmith.pages import shell
from rewardsmith.schemas.results import Measured
from rewardsmith.scoring.reports import pages, wording
from rewardsmith.storage import files
from study import design, figures, plots
from study.steps import Study


def finding(found: Measured | None, above: str, below: str, otherwise: str) -> str:
    """Chooses the words for a figure, and claims a direction only if its interval leaves out 0."""
    if found is None or found.low <= 0 <= found.high:
        return otherwise
    return above if found.low > 0 else below


def write(study: Study) -> Path:
    found, path = figures.read(study), study.out / "report.html"
    formats = wording.share, wording.coefficient, wording.percent, wording.decimal, wording.p_value
    page = shell.render(
        jinja2.FileSystemLoader(Path(__file__).parent),
        "report.html.jinja",
        {function.__name__: function for function in (*formats, pages.embedded, finding)},
        title="What a benchmark's scores say about reward models",
        figures=found,
        design=design,
        plots=plots,
    )
    files.write_json(str(study.out / "study.json"), found.model_dump(mode="json"))
    files.write_bytes(str(path), page)
    return path
