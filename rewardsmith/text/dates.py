"""Reads dates as logs and spreadsheets spell them, without guessing."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from dateutil import parser

from rewardsmith.text import numbers
from rewardsmith.text.repair import repaired

_NUMERIC = re.compile(r"(?<![\d./:-])(\d{1,2})([./ -]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_SPREADSHEET_EPOCH = datetime.datetime(1899, 12, 30)
# Two defaults that share no part: a date that parses alike under both was written in full.
_DEFAULTS = (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
# Digits alone are a moment only within these years, which tells their spellings apart.
_YEARS = range(1990, 2100)
_COMPACT = re.compile(
    r"(\d{4})(\d\d)(\d\d)(?:[_ -]?(\d\d)(?:(\d\d)(?:(\d\d)(?:\d{3}|\d{6})?)?)?)?(?:\.\d+)?"
)


class AmbiguousDate(Exception):
    """The value could be either of two days."""


def _may_lead_with_year(found: re.Match[str]) -> bool:
    return found[2] == "-" and len(found[4]) == 2


def infer_day_first(values: Iterable[Any]) -> bool | None:
    """Infers the order of day and month from a column's unambiguous dates."""
    matches = (_NUMERIC.search(value) for value in values if isinstance(value, str))
    found = [match for match in matches if match and not _may_lead_with_year(match)]
    day_first, month_first = (any(int(m[part]) > 12 for m in found) for part in (1, 3))
    return day_first if day_first != month_first else None


def day_or_text(value: Any, day_first: bool | None) -> str | None:
    """Parses a date, but keeps an ambiguous one as written. It fails only where it matters."""
    try:
        return parse(value, day_first)
    except AmbiguousDate as ambiguous:
        return repaired(str(ambiguous))


def parse(value: Any, day_first: bool | None) -> str | None:
    """Returns the UTC date as YYYY-MM-DD, or None for a value that is no date."""
    with suppress(ValueError, OverflowError, OSError):
        moment = _parse_moment(value, day_first)
        if isinstance(moment, datetime.datetime):
            moment = (moment.astimezone(datetime.UTC) if moment.tzinfo else moment).date()
        return moment.isoformat() if moment else None
    return None


def _parse_moment(value: Any, day_first: bool | None) -> datetime.date | None:
    if isinstance(value, datetime.date):
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = str(value).strip()
    if _COMPACT.fullmatch(text) or numbers.read(text, "point") is not None:
        return _from_digits(text)
    with suppress(ValueError):
        return datetime.datetime.fromisoformat(text)
    if found := _NUMERIC.search(text):
        first, second = int(found[1]), int(found[3])
        if day_first is None and _may_lead_with_year(found):
            raise AmbiguousDate(text)
        if max(first, second) > 12:
            day_first = first > 12 and (day_first or not _may_lead_with_year(found))
        elif day_first is None and first != second:
            if found[2] != ".":  # no country writes the month first with dots
                raise AmbiguousDate(text)
            day_first = True
    # dateutil reads the sign of JavaScript's GMT-0700 the other way round.
    text = re.sub(r"(?:GMT|UTC)([-+][\d:]+).*", r"\1", text)
    text = re.sub(r"^(\d{4})[年년]\s*(\d+)[月월]\s*(\d+)[日일]", r"\1-\2-\3", text)
    year_first = bool(found and not day_first and int(found[1]) > 12)
    order: dict[str, Any] = {"dayfirst": bool(found and day_first), "yearfirst": year_first}
    moment, check = (parser.parse(text, default=d, **order) for d in _DEFAULTS)
    return moment if moment == check else None


def _from_digits(text: str) -> datetime.date | None:
    """Reads a compact timestamp, a spreadsheet's day, or Unix time in any unit."""
    number, days = numbers.read(text, "point") or 0, set()
    if 20_000 < number < 80_000:  # a spreadsheet's days since 1900: 1954 to 2119
        return (_SPREADSHEET_EPOCH + datetime.timedelta(days=number)).date()
    for unit in (1, 1e3, 1e6, 1e9):
        with suppress(ValueError, OverflowError, OSError):
            days.add(datetime.datetime.fromtimestamp(number / unit, datetime.UTC).date())
    if found := _COMPACT.fullmatch(text):
        with suppress(ValueError):
            year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
            days.add(datetime.datetime(year, month, day, hour, minute, second).date())
    likely = [day for day in days if day.year in _YEARS]
    if len(likely) > 1:
        raise AmbiguousDate(text)
    return next(iter(likely), None)
