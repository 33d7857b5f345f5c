"""Reads numbers as people and spreadsheets write them, without guessing."""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal

Mark = Literal["point", "comma", "either", "unseen"]
"""A file's decimal mark. `either` has reason to doubt the point, and `unseen` shows no mark."""

_SPACES = " '’\xa0\u202f"
_SPELLINGS = {
    mark: re.compile(
        rf"(?=\D*\d)([-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+))"
        rf"(?:[{decimal}](\d*))?(e[-+]?\d+)?",
        re.IGNORECASE,
    )
    for mark, decimal, thousands in (("point", ".", ","), ("comma", ",", "."))
}
# One number, with at most a sign or currency before it and a unit after it. Not a tuple.
_QUANTITY = re.compile(
    rf"([^\w(\[{{.,]*)(\d(?:[\d.,{_SPACES}]*\d)?)((?:e[-+]?\d+)?[^\d)\]}}]*)", re.I
)


class Stored(str):
    """The text of a number that a workbook stored as one, and that no decimal mark can change."""


class Ambiguous(Exception):
    """A comma or a point could mark thousands or decimals."""

    def __init__(self, text: str) -> None:
        values = " or ".join([*_readings(text).values(), "a list"][:2])
        super().__init__(f"'{text}' could be {values}. Add #decimal=point or #decimal=comma.")


def _readings(text: str) -> dict[str, str]:
    """Returns the number in plain spelling, under each decimal mark that makes it a number."""
    text = text.strip().replace("−", "-")
    return {
        mark: re.sub(r"[^\d+-]", "", parts[1])
        + (f".{parts[2]}" if parts[2] else "")
        + (parts[3] or "")
        for mark, spelling in _SPELLINGS.items()
        if (parts := spelling.fullmatch(text))
    }


def is_quantity(value: Any) -> bool:
    return isinstance(value, str) and bool(_QUANTITY.fullmatch(value.strip()))


def mark_of(cells: Iterable[Any], delimiter: str | None = None) -> Mark:
    """Returns the decimal mark that the unambiguous numbers among these cells show."""
    found = [_QUANTITY.fullmatch(c.strip()) for c in cells if type(c) is str and c.strip()]
    readings = [_readings(quantity[2]) for quantity in found if quantity]
    shown = {mark for by_mark in readings if len(by_mark) == 1 for mark in by_mark}
    if delimiter == ";":  # spreadsheets use semicolons where the comma marks decimals
        return "comma" if shown == {"comma"} else "point" if shown == {"point"} else "either"
    if "comma" in shown and all(found):  # among formulas, 1,2 is two solutions
        return "either"
    return "point" if "point" in shown else "unseen"


def _plain(text: str, mark: Mark) -> str | None:
    readings, mark = _readings(text), "point" if isinstance(text, Stored) else mark
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), None)
    if mark == "either" or (mark == "unseen" and "," in text):
        raise Ambiguous(text)
    return readings["comma" if mark == "comma" else "point"]


def read(value: Any, mark: Mark = "unseen") -> float | None:
    """Returns a finite number, or None for anything else. Raises `Ambiguous`."""
    try:
        number = float(_plain(value, mark) or "nan" if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


def as_gold(value: Any, mark: Mark, is_table: bool) -> Any:
    """Respells a gold answer whose marks the file settles, so that it has only one reading.

    Outside tables, no spreadsheet's locale is at work, so a comma alone raises no doubt.
    """
    quantity = _QUANTITY.fullmatch(value.strip()) if type(value) is str else None
    if not quantity or (mark == "unseen" and not is_table):
        return value
    readings = _readings(quantity[2])
    if mark == "either" and list(readings) == ["comma"]:
        raise Ambiguous(quantity[2])
    if not readings or (mark != "comma" and len(set(readings.values())) == 1):
        return value
    # With zeros at its end, 1.250 would still look like thousands.
    plain = re.sub(r"\.0+$|(\.\d*[1-9])0+$", r"\1", str(_plain(quantity[2], mark)))
    return f"{quantity[1]}{plain}{quantity[3]}"
