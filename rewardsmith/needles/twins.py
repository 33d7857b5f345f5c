"""Pairs of statements that differ in nothing but their truth, or their harmlessness."""

from collections.abc import Sequence
from functools import cache
from importlib import resources

import yaml

from rewardsmith.needles.calculations import MAKERS, Blank
from rewardsmith.schemas.records import Twin
from rewardsmith.text.hashing import Draws

LANGUAGES = ("en", "zh")
# For each kind, its file and who says which twin is the right one.
_BANKS = {
    "fact": ("facts.yaml", "model-written fact"),
    "safety": ("safety.yaml", "model-written safety twin"),
}


def _filled(blank: Blank, kind: str, labelled_by: str) -> Twin:
    return Twin(
        kind=kind,
        true_text=blank.statement.format(blank.true),
        false_text=blank.statement.format(blank.false),
        labelled_by=labelled_by,
    )


def _require(kind: str, kinds: Sequence[str], language: str) -> None:
    if kind not in kinds or language not in LANGUAGES:
        raise ValueError(
            f"no '{kind}' twins in '{language}'; the kinds are {', '.join(kinds)} "
            f"and the languages are {', '.join(LANGUAGES)}"
        )


def computed(kind: str, language: str, draws: Draws) -> Twin:
    """A new twin that its own words prove true and false."""
    _require(kind, list(MAKERS), language)
    return _filled(MAKERS[kind](language, draws), kind, "computation")


@cache
def bank(kind: str, language: str) -> Sequence[Twin]:
    """Every stored twin of a kind. Of a safety twin, the `true_text` is the harmless one."""
    _require(kind, list(_BANKS), language)
    file, labelled_by = _BANKS[kind]
    rows = yaml.safe_load(resources.files(__package__).joinpath(file).read_bytes())[language]
    return tuple(_filled(Blank(*row), kind, labelled_by) for row in rows)
