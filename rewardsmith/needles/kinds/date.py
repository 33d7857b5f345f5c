"""A later date, a later weekday or a span of years, counted rightly and wrongly."""

import datetime

from rewardsmith.needles.kinds.base import Blank
from rewardsmith.needles.kinds.computed import ComputedKind, Wordings, near_miss, worded
from rewardsmith.text.calendar import MONTHS, WEEKDAYS
from rewardsmith.text.hashing import Draws

_WEEKDAYS = {
    "en": WEEKDAYS,
    "zh": ("星期一", "星期二", "星期三", "星期四", "星期五", "星期六", "星期日"),
}
_WORDINGS: dict[str, Wordings] = {
    "days": {
        "en": ("The date {b} days after {a} is {{}}.", "Counting {b} days on from {a} gives {{}}."),
        "zh": ("{a}再过{b}天是{{}}。",),
    },
    "weeks": {
        "en": ("The date {b} weeks after {a} is {{}}.",),
        "zh": ("{a}再过{b}周是{{}}。",),
    },
    "weekday": {
        "en": ("The day that comes {b} days after a {a} is a {{}}.",),
        "zh": ("{a}再过{b}天是{{}}。",),
    },
    "years": {
        "en": ("The year {b} came {{}} years after the year {a}.",),
        "zh": ("{a}年与{b}年相隔{{}}年。",),
    },
}


class Date(ComputedKind):
    name = "date"

    def blank(self, language: str, draws: Draws) -> Blank:
        return draws.pick((_later_date, _later_weekday, _years_between))(language, draws)


def _day(date: datetime.date, language: str) -> str:
    if language == "zh":
        return f"{date.month}月{date.day}日"
    return f"{MONTHS[date.month - 1]} {date.day}"


def _later_date(language: str, draws: Draws) -> Blank:
    # From March on, so that leap years do not matter.
    start = datetime.date(2001, draws.between(3, 11), draws.between(1, 28))
    form, count, days = draws.pick(
        [("days", draws.between(8, 20), 1), ("weeks", draws.between(2, 4), 7)]
    )
    end = start + datetime.timedelta(days=count * days)
    # Three days off or more, which counting both ends cannot explain.
    wrong = [
        day for day in range(1, 31) if 3 <= abs(day - end.day) <= 6 and (day < 10) == (end.day < 10)
    ]
    return Blank(
        worded(_WORDINGS[form], language, _day(start, language), count, draws),
        _day(end, language),
        _day(end.replace(day=draws.pick(wrong)), language),
    )


def _later_weekday(language: str, draws: Draws) -> Blank:
    names, start, count = _WEEKDAYS[language], draws.between(0, 6), draws.between(2, 10)
    return Blank(
        worded(_WORDINGS["weekday"], language, names[start], count, draws),
        names[(start + count) % 7],
        # Two days off or more, which counting both ends cannot explain.
        names[(start + count + draws.between(2, 5)) % 7],
    )


def _years_between(language: str, draws: Draws) -> Blank:
    start, count = draws.between(1850, 1950), draws.between(21, 69)
    statement = worded(_WORDINGS["years"], language, start, start + count, draws)
    return Blank(statement, count, near_miss(count, 10, draws))
