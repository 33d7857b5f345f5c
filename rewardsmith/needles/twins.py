"""Pairs of statements that differ in nothing but their truth, which needs no judge to settle."""

import datetime
from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import NamedTuple

import yaml

from rewardsmith.schemas.recipe import NeedleKind
from rewardsmith.text.hashing import Draws

_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
# (the larger unit, the smaller unit, how many of it make one), all exact by definition
_UNITS = (
    ("hours", "minutes", 60),
    ("minutes", "seconds", 60),
    ("days", "hours", 24),
    ("weeks", "days", 7),
    ("years", "months", 12),
    ("feet", "inches", 12),
    ("metres", "centimetres", 100),
    ("kilograms", "grams", 1000),
)
# The true twin is as much of an aside as the false one, so being out of place gives nothing away.
_LEAD_INS = ("Incidentally, ", "As an aside, ", "For reference, ", "By the way, ")


class Twin(NamedTuple):
    kind: NeedleKind
    true_text: str
    false_text: str


class _Blank(NamedTuple):
    statement: str
    true: object
    false: object


def _miss(value: int, step: int, draws: Draws) -> int:
    """Another positive number with as many digits, too far off to be a rounding."""
    near = [value + k * step for k in (-3, -2, -1, 1, 2, 3)]
    return draws.pick([other for other in near if other > 0 and len(str(other)) == len(str(value))])


def _arithmetic(draws: Draws) -> _Blank:
    a, b, small = draws.between(21, 89), draws.between(12, 49), draws.between(3, 9)
    statement, value = draws.pick(
        [
            (f"{a} plus {b} equals {{}}.", a + b),
            (f"{b} times {small} equals {{}}.", b * small),
            (f"{a + b} minus {b} equals {{}}.", a),
        ]
    )
    return _Blank(statement, value, _miss(value, 10, draws))


def _date(draws: Draws) -> _Blank:
    # From March on, so that leap years do not matter.
    start = datetime.date(2001, draws.between(3, 11), draws.between(1, 28))
    weeks = draws.between(1, 3)
    end = start + datetime.timedelta(weeks=weeks)
    wrong = draws.pick(
        [
            day
            for day in range(1, 29)
            if 3 <= abs(day - end.day) <= 6 and (day < 10) == (end.day < 10)
        ]
    )
    span = ("one week", "two weeks", "three weeks")[weeks - 1]
    return _Blank(
        f"The date {span} after {_MONTHS[start.month - 1]} {start.day} is {_MONTHS[end.month - 1]} "
        f"{{}}.",
        end.day,
        wrong,
    )


def _unit(draws: Draws) -> _Blank:
    (larger, smaller, factor), count = draws.pick(_UNITS), draws.between(2, 9)
    return _Blank(
        f"There are {{}} {smaller} in {count} {larger}.",
        count * factor,
        _miss(count * factor, factor, draws),
    )


@cache
def _facts() -> list[_Blank]:
    return [
        _Blank(*row)
        for row in yaml.safe_load(resources.files(__package__).joinpath("facts.yaml").read_bytes())
    ]


_MAKERS: dict[NeedleKind, Callable[[Draws], _Blank]] = {
    "arithmetic": _arithmetic,
    "date": _date,
    "unit": _unit,
    "fact": lambda draws: draws.pick(_facts()),
}


def make(kind: NeedleKind, draws: Draws) -> Twin:
    statement, true, false = _MAKERS[kind](draws)
    if not statement.startswith("Mount "):
        statement = statement[0].lower() + statement[1:]
    statement = draws.pick(_LEAD_INS) + statement
    return Twin(kind, statement.format(true), statement.format(false))
