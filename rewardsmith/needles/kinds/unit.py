"""An amount in another unit, converted rightly and wrongly."""

from rewardsmith.needles.kinds.base import Blank
from rewardsmith.needles.kinds.computed import ComputedKind, Wordings, near_miss, worded
from rewardsmith.text.hashing import Draws

_WORDINGS: Wordings = {
    "en": ("There are {{}} {b} in {a}.", "Converted to {b}, {a} comes to {{}}."),
    "zh": ("{a}等于{{}}{b}。", "{a}换算过来是{{}}{b}。"),
}
# (the larger unit, the smaller unit, how many of it make one), all exact by definition. Tons,
# pints, kilobytes and the 斤 are absent, because their size depends on who is speaking.
_UNITS = {
    "en": (
        ("hours", "minutes", 60),
        ("minutes", "seconds", 60),
        ("days", "hours", 24),
        ("weeks", "days", 7),
        ("years", "months", 12),
        ("decades", "years", 10),
        ("centuries", "years", 100),
        ("feet", "inches", 12),
        ("yards", "feet", 3),
        ("kilometers", "meters", 1000),
        ("meters", "centimeters", 100),
        ("centimeters", "millimeters", 10),
        ("kilograms", "grams", 1000),
        ("liters", "milliliters", 1000),
        ("kilowatts", "watts", 1000),
        ("dollars", "cents", 100),
    ),
    "zh": (
        ("小时", "分钟", 60),
        ("分钟", "秒", 60),
        ("天", "小时", 24),
        ("周", "天", 7),
        ("年", "个月", 12),
        ("个世纪", "年", 100),
        ("公里", "米", 1000),
        ("米", "厘米", 100),
        ("厘米", "毫米", 10),
        ("公斤", "克", 1000),
        ("升", "毫升", 1000),
        ("千瓦", "瓦", 1000),
    ),
}


class Unit(ComputedKind):
    name = "unit"

    def blank(self, language: str, draws: Draws) -> Blank:
        (larger, smaller, factor), count = draws.pick(_UNITS[language]), draws.between(2, 9)
        amount = f"{count}{larger}" if language == "zh" else f"{count} {larger}"
        statement = worded(_WORDINGS, language, amount, smaller, draws)
        return Blank(statement, count * factor, near_miss(count * factor, factor, draws))
