"""Reads numbers with their units and precision, and compares them as exact rationals."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from rewardsmith.verifiers.maths.number_words import SCALES
from rewardsmith.verifiers.maths.qualifiers import CHANGES, NTH_VALUE, is_qualified
from rewardsmith.verifiers.maths.units import TEMPERATURES, Unit, factors, leading_unit

ABOUT = r"(?:(?i:about|approximately|approx\.?|roughly|around|nearly|almost) |[≈~] ?)"
_DECIMAL = r"(?:\d{1,3}(?:(?:,\d{3})+|(?: \d{3})+)(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    rf"(?P<about>{ABOUT})?(?:exactly )?(?P<sign>[-+]?) ?"
    r"(?:(?:US)?(?P<currency>[$€£¥₹]) ?(?P<minus>-)?)?(?:"
    r"(?P<fixed>\d*\.\d*)\\(?:overline|bar)\{(?P<cycle>\d+)\}"
    rf"|(?:(?P<whole>\d+) ?(?=\\frac\{{\d)|(?P<mixed>\d+) (?=\d+/))?"
    rf"(?:\\frac\{{(?P<a>-?(?:{_DECIMAL}))\}}\{{(?P<b>-?(?:{_DECIMAL}))\}}"
    rf"|(?P<c>{_DECIMAL})(?: ?/ ?| out of )(?P<d>-?(?:{_DECIMAL})))"
    rf"|(?P<decimal>{_DECIMAL})(?P<dots>\.\.\.)?"
    r"(?:[eE](?P<e>[-+]?\d{1,3})(?!\d)| ?(?:\\times|\\cdot|[x*]) ?10\^\{(?P<power>[-+]?\d{1,3})\})?"
    rf"(?: (?P<scale>(?i:{'|'.join(SCALES)}))\b|(?P<short>[kKMB])\b(?(currency)|(?!)))?"
    rf"(?:(?!{NTH_VALUE})(?:st|nd|rd|th))?)"
)
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion"}
_NOUNS = re.compile(r"(?:[ /-](?:[^\W\d_]{2,}(?:'s?)?|a(?= )))+")
# After a number, these change its value or withdraw it.
_NOT_NOUNS = re.compile(
    rf"(?i)\b(?:{CHANGES}|or|and|not|plus|minus|below|maybe|if|but|than|except|unless|is|are|"
    r"thirds|fourths|fifths|abc|xyz)\b"
    # Two letters, or three without a vowel, are more likely variables.
    r"|^ (?!in|of|to|on|at|by|as|pcs|pts)(?:[a-z]{2}|[^\Waeiouy]{3})\b"
)


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    unit: Unit | None = None
    # The place value of the last digit, for a number written in decimals.
    step: Fraction | None = None
    # The "million" of "3 million", which is already part of the value.
    scale: int = 1
    about: bool = False
    # What follows the number and its unit of measure, in the singular: "north", "red ball".
    words: frozenset[str] = frozenset()


def _rational(text: str) -> Fraction:
    return Fraction(re.sub("[, ]", "", text))


def _unsigned(match: re.Match[str]) -> Quantity | None:
    if match["cycle"]:
        places = len(match["fixed"].partition(".")[2])
        cycle = Fraction(int(match["cycle"]), int("9" * len(match["cycle"])) * 10**places)
        return Quantity(Fraction(f"0{match['fixed']}0") + cycle)
    if not match["decimal"]:
        above, below = _rational(match["a"] or match["c"]), _rational(match["b"] or match["d"])
        whole = int(match["whole"] or match["mixed"] or 0)
        return Quantity(whole + above / below) if below else None
    word = match["scale"] or _SHORT_SCALES.get((match["short"] or "").lower(), "")
    scale = SCALES.get(word.lower(), 1)
    size = scale * Fraction(10) ** int(match["e"] or match["power"] or 0)
    step = size / 10 ** len(match["decimal"].partition(".")[2])
    value = _rational(match["decimal"]) * size
    if match["dots"] and step < size:
        value += step / 2  # More digits follow, so it lies within a step above.
    return Quantity(value, None, step, scale)


def leading_quantity(text: str) -> tuple[Quantity, int] | None:
    """Returns the number that a normalized text starts with, with its unit, and where it ends."""
    match = _NUMBER.match(text)
    if not match or not (number := _unsigned(match)):
        return None
    sign = -1 if "-" in (match["sign"], match["minus"]) else 1
    value, step, end = number.value, number.step, match.end()
    # A letter that touches its number, as in 5m, may be a variable.
    found = None if re.match(r"[a-zA-Z]\b(?!/)", text[end:]) else leading_unit(text[end:])
    if found:
        end += found[1]
    unit = (found or leading_unit(match["currency"] or "") or (None,))[0]
    joint = re.match(r",? (?:and )?(?=\d)", text[end:])
    if unit and unit.size and joint and (rest := leading_quantity(text[end + joint.end() :])):
        minor = rest[0].unit  # the minutes of "1 hour and 30 minutes"
        if minor and minor.size and minor.kind == unit.kind and minor.size < unit.size:
            value += rest[0].value * minor.size / unit.size
            step, end = None, end + joint.end() + rest[1]
    return Quantity(sign * value, unit, step, number.scale, bool(match["about"])), end


def stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", text.lower()))


def trailing_unit(text: str) -> Unit | None:
    """Returns the unit that the whole text names, which may be any plain nouns."""
    found = leading_unit(text)
    rest = text[found[1] :] if found else text
    if rest and (not _NOUNS.fullmatch(rest) or _NOT_NOUNS.search(rest) or is_qualified("", rest)):
        return None
    if found:
        return found[0]
    return Unit(re.split("[ /-]", rest)[1].lower().removesuffix("s"), None) if rest else None


@lru_cache(maxsize=4096)
def as_quantity(text: str) -> Quantity | None:
    """Reads a normalized text as one quantity. Returns None if it holds anything else."""
    if not (found := leading_quantity(text)):
        return None
    number, rest = found[0], text[found[1] :]
    if not rest:
        return number
    unit = trailing_unit(rest) if rest[0] in " /-" else None
    if unit is None or (rest[0] != " " and not number.unit and len(rest) < 4):
        return None
    return replace(number, unit=number.unit or unit, words=stems(rest))


def _scaled(number: Quantity, factor: Fraction) -> Quantity:
    return replace(number, value=number.value * factor, step=number.step and number.step * factor)


def _may_round(short: Quantity, full: Quantity) -> bool:
    """Whether `short` could be `full`, rounded or cut off."""
    gap, size = abs(short.value - full.value), abs(full.value)
    if short.about and gap <= size / 20:
        return True
    if full.value.denominator > 10**9 > short.value.denominator and gap <= size / 1000:
        return True  # Taking pi as 3.14 or 22/7 costs up to 0.05%.
    if not short.step or not short.value:
        return False
    if short.step == 1:
        # 33 may stand for 33.3, but 2 does not stand for 7/3.
        return gap < Fraction(1, 2) and gap <= size / 20
    cut_off = gap < short.step and abs(short.value) < size
    # Rounding along the way, or taking g as 9.8, moves the last digits by up to 0.2%.
    return cut_off or 2 * gap <= short.step or gap <= size / 500


def may_be_equal(a: Quantity, b: Quantity) -> bool:
    return a.value == b.value or _may_round(a, b) or _may_round(b, a)


def _rounds_correctly(short: Quantity, full: Quantity) -> bool:
    """Whether `short` gives an endless decimal correctly, to two places and three digits."""
    if not short.step or short.step > Fraction(1, 100) or abs(short.value) < 100 * short.step:
        return False
    endless = full.step is None and (full.value * 10**20).denominator > 1
    return endless and 2 * abs(short.value - full.value) <= short.step


def _equal(a: Quantity, b: Quantity) -> bool:
    return a.value == b.value or _rounds_correctly(a, b) or _rounds_correctly(b, a)


def _same_as_unitless(measured: Quantity, unit: Unit, bare: Quantity) -> bool | None:
    """Compares a measurement with a bare number, which may be in any unit of the same kind."""
    is_pure = unit.kind in ("share", "count")
    if is_pure and unit.size and _equal(_scaled(measured, unit.size), bare):
        return True
    if unit.kind in TEMPERATURES:
        t = measured.value
        others = (t + Fraction("273.15"), t - Fraction("273.15"), t * 9 / 5 + 32, (t - 32) * 5 / 9)
        return None if any(abs(other - bare.value) < 1 for other in others) else False
    for factor in factors(unit):
        value = measured.value * factor
        rounded = measured.step and (measured.step < 1 or unit.kind == "share")
        step = measured.step if rounded else None
        converted = Quantity(value, None, step and step * factor)
        if may_be_equal(converted, bare) or (
            factor != 1 and abs(value - bare.value) <= abs(value) / 10**9
        ):
            return None
    return False


def same_quantity(a: Quantity, b: Quantity) -> bool | None:
    if not (a.words <= b.words or b.words <= a.words):
        return None  # "5 km north" and "5 km south", or "3 cats" and "3 dogs"
    if a.unit and b.unit and bool(a.unit.size) != bool(b.unit.size) and not a.words & b.words:
        return None
    if a.unit and b.unit and a.unit != b.unit and a.unit.size and b.unit.size:
        converted = _scaled(a, a.unit.size / b.unit.size)
        if a.unit.kind == b.unit.kind:
            return _equal(converted, b) or None
        degrees = {a.unit.kind, b.unit.kind} - TEMPERATURES == {"angle"}
        return (degrees and a.value == b.value) or None
    if _equal(a, b):
        return True
    if may_be_equal(a, b) or (a.unit and b.unit and a.unit != b.unit):
        return None
    if a.scale != b.scale and a.value / a.scale == b.value / b.scale and 1 in (a.scale, b.scale):
        return None  # The question may ask for the answer in millions.
    if a.unit and not b.unit:
        return _same_as_unitless(a, a.unit, b)
    if b.unit and not a.unit:
        return _same_as_unitless(b, b.unit, a)
    return False
