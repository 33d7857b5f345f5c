"""Decides whether two bare answers are the same. Throughout, a verdict of None means unknown."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import product

from rewardsmith.verifiers.maths.algebra import compare_formulas
from rewardsmith.verifiers.maths.forms import (
    CHOICE,
    Collection,
    as_collection,
    as_formula,
    is_words,
    names_to_items,
    ratio_terms,
    split_name,
    strip_spaces,
)
from rewardsmith.verifiers.maths.notation import spellings
from rewardsmith.verifiers.maths.quantities import (
    Quantity,
    as_quantity,
    may_be_equal,
    same_quantity,
)
from rewardsmith.verifiers.maths.units import leading_unit

_CLOCK = re.compile(r"(?i)(\d\d?)(?::([0-5]\d))? ?(?:([ap])\.?m\.?|(o'clock))?")
_IN_BASE = re.compile(r"\(?([0-9A-F]+)\)?(?:_\{?| \(?base )([1-9]\d?)[})]?")
_SYNONYMS = {
    name: group
    for group in (
        "yes|true|correct",
        "no|false|incorrect",
        r"none|no solution|no solutions|no real solution|no real solutions|empty set|\emptyset|"
        "undefined|dne|does not exist|impossible|neither",
    )
    for name in group.split("|")
}
_OPPOSITES = "even odd, positive negative, increasing decreasing, converges diverges, left right"


def _all_true(verdicts: Iterable[bool | None]) -> bool | None:
    found = list(verdicts)
    return False if False in found else all(found) or None


def _same_words(a: str, b: str) -> bool | None:
    # Two words may mean the same, unlike two names.
    are_names = a.istitle() and b.istitle()
    if any(re.search(r"[a-z][A-Z]|^[^aeiouy]{3}$", text) and not text.isupper() for text in (a, b)):
        return None  # Mgh is a product, in which case matters.
    a, b = (re.sub(r"^(?:the|an?) ", "", text.casefold()) for text in (a, b))
    if a == b:
        return True
    if {a, b} in [set(pair.split()) for pair in _OPPOSITES.split(",")]:
        return False
    if a in _SYNONYMS and b in _SYNONYMS:
        if _SYNONYMS[a] == _SYNONYMS[b]:
            return True
        return False if "yes" in _SYNONYMS[a] + _SYNONYMS[b] else None
    # One may be a phrase around the other, an abbreviation, or a product of the same variables.
    related = a[:3] == b[:3] or sorted(a) == sorted(b) or a in b or b in a
    is_open = related or " " in a + b or a in _SYNONYMS or b in _SYNONYMS
    return False if are_names and not is_open else None


def _same_choice(choice: re.Match[str], other: str) -> bool | None:
    letter = choice["letter"]
    if theirs := CHOICE.fullmatch(other.upper() if len(other) == 1 else other):
        agree = letter.upper() == theirs["letter"].upper()
        if choice["value"] and theirs["value"] and same(choice["value"], theirs["value"]) != agree:
            return None
        return agree
    return same(choice["value"], other) if choice["value"] else None


def _time_of_day(text: str) -> tuple[int, int, str] | None:
    match = _CLOCK.fullmatch(text)
    if not match or not any(match.groups()[1:]) or int(match[1]) > 24:
        return None
    hour = int(match[1])
    return hour % 12, int(match[2] or 0), (match[3] or ("p" if hour > 12 else "")).lower()


def _same_time(a: str, b: str) -> bool | None:
    x, y = _time_of_day(a), _time_of_day(b)
    if x and y:
        is_same = x[:2] == y[:2] and (not (x[2] and y[2]) or x[2] == y[2])
        if not all(re.fullmatch(r"[1-9]\d*:[1-9]\d*", text) for text in (a, b)):
            return is_same
        # They may be ratios, where 2:20 is 1:10, and 15:16 is not 3:16.
        (p, q), (r, s) = (map(int, text.split(":")) for text in (a, b))
        return is_same if is_same == (p * s == q * r) else None
    time, other = (x, b) if x else (y, a)
    return bool(time and time[1] == 0 and other == str(time[0] or 12)) or None


def _same_numeral(a: str, b: str) -> bool | None:
    """Compares numbers that are written with a base, which math-verify would drop."""
    numerals = [_IN_BASE.fullmatch(text) or re.fullmatch(r"([0-9A-F]+)()", text) for text in (a, b)]
    x, y = numerals
    if not x or not y:
        return None
    if x[1] == y[1]:
        return not (x[2] and y[2]) or x[2] == y[2]
    try:
        return None if int(x[1], int(x[2] or 10)) == int(y[1], int(y[2] or 10)) else False
    except ValueError:
        return None


def _same_ratio(a: list[str], b: list[str]) -> bool | None:
    if len(a) != len(b):
        return None
    if _all_true(map(same, a, b)):
        return True
    crossed = (same(f"({x})*({b[0]})", f"({y})*({a[0]})") for x, y in zip(a, b, strict=True))
    # 1:10:20 may be a time, and 0:1:2 passes this test against 0:1:3.
    is_doubtful = any(re.fullmatch(r"0.*|\d+(:[0-5]\d){2}", ":".join(side)) for side in (a, b))
    verdict = _all_true(crossed)
    return None if verdict and is_doubtful else verdict


def _same_in_any_order(a: tuple[str, ...], b: tuple[str, ...]) -> bool | None:
    table = [[same(x, y) for y in b] for x in a]
    if any(set(line) == {False} for line in (*table, *zip(*table, strict=True))):
        return False
    # Short of a match one to one it stays unknown, since a double root may be listed once.
    unmatched = list(range(len(b)))
    for row in table:
        if (partner := next((n for n in unmatched if row[n]), None)) is None:
            return None
        unmatched.remove(partner)
    return not unmatched or None


def _labels(many: Collection) -> list[str]:
    """Returns what tells the items apart, as in "x = 3, y = 8" or "3 cats and 4 dogs"."""
    labels = [
        " ".join(sorted(number.words)) if (number := as_quantity(item)) else split_name(item)[0]
        for item in many.items
    ]
    return labels if len({label.partition("_")[0] for label in labels}) > 1 else []


def _same_labelled(a: Collection, b: Collection) -> bool | None:
    values = [tuple(split_name(item)[1] for item in side.items) for side in (a, b)]
    x, y = _labels(a), _labels(b)
    if sorted(x) == sorted(y) and len(set(x)) == len(x):
        return _all_true(same(values[0][n], values[1][y.index(label)]) for n, label in enumerate(x))
    # Values without names are taken to be in the order x, y, z.
    names, other = (x, b) if x else (y, a)
    in_order = names == sorted(names) and {len(name) for name in names} == {1}
    if len(a.items) != len(b.items) or a.nested or b.nested:
        return None
    is_unnamed = not (other.is_set or _labels(other) or "=" in "".join(other.items))
    if in_order and is_unnamed and _all_true(map(same, *values)):
        return True
    return False if _same_in_any_order(*values) is False else None


def _same_collection(a: Collection, b: Collection) -> bool | None:
    if _labels(a) or _labels(b):
        return _same_labelled(a, b)
    if not (a.brackets or b.brackets):
        in_any_order = _same_in_any_order(a.items, b.items)
        # x_1 and x_2 may be roots in any order, or the unknowns of a system.
        if all(len({split_name(item)[0] for item in side.items}) > 1 for side in (a, b)):
            return in_any_order and (_all_true(map(same, a.items, b.items)) or None)
        return in_any_order
    has_matrix = "matrix" in a.brackets + b.brackets
    if len(a.items) != len(b.items):
        return False if a.brackets and b.brackets and not has_matrix else None
    in_order = _all_true(map(same, a.items, b.items))
    if not (a.brackets and b.brackets):
        loose = a if b.brackets else b
        if in_order and not loose.is_set and not has_matrix:
            return True
        return False if _same_in_any_order(a.items, b.items) is False and not loose.nested else None
    if a.brackets == b.brackets or in_order is False:
        return in_order
    if "vector" in (a.brackets, b.brackets):
        return in_order
    if has_matrix:
        return None
    # With two items the brackets tell an open end from a closed one.
    return in_order if len(a.items) > 2 else False


def _same_as_single(many: Collection, text: str, single: str) -> bool | None:
    if re.fullmatch(r"-?\d+(,\d{3})+", single) and not many.brackets:
        return _same_in_any_order(many.items, tuple(single.split(",")))
    if many.brackets == "vector" and len(many.items) == 2:
        return None  # It may be a binomial coefficient.
    if many.brackets:
        return False if as_quantity(single) and not many.nested else _same_formula(text, single)
    if "\\cup" in single:
        return None
    # "3 cats and 4 dogs" may be the parts of a total.
    if any((number := as_quantity(item)) and number.unit for item in many.items):
        return None
    return None if _labels(many) else _same_in_any_order(many.items, (single,))


def _same_formula(a: str, b: str) -> bool | None:
    x, y = as_formula(a), as_formula(b)
    if not (x and y and x.is_common and y.is_common):
        return None
    verdict, values = compare_formulas(x.latex, y.latex)
    if not values:
        return verdict if x.unit == y.unit or (verdict and not (x.unit and y.unit)) else None
    if verdict is None:
        return None
    first = as_quantity(a) or Quantity(values[0], x.unit)
    second = as_quantity(b) or Quantity(values[1], y.unit)
    if verdict:
        return same_quantity(Quantity(values[0], x.unit), Quantity(values[0], y.unit))
    if values[0] == values[1] and x.unit == y.unit:
        return False  # They differ beyond the digits that came back.
    verdict = same_quantity(first, second)
    for side, angle, other in ((x, first, second), (y, second, first)):
        # An angle in radians is written without its unit, and a gold in degrees often is too.
        if verdict is False and not angle.unit and re.search(r"\\pi|\\arc|\^\{-1\}", side.latex):
            degrees = Quantity(angle.value * Fraction(180 / math.pi))
            if not other.unit and may_be_equal(degrees, other):
                return None
    return verdict


def _same_single(a: str, b: str) -> bool | None:
    if _time_of_day(a) or _time_of_day(b):
        return _same_time(a, b)
    if _IN_BASE.fullmatch(a) or _IN_BASE.fullmatch(b):
        return _same_numeral(a, b)
    if ratio_terms(a) or ratio_terms(b):
        return _same_ratio(ratio_terms(a), ratio_terms(b))
    x, y = as_quantity(a), as_quantity(b)
    if x and y:
        return same_quantity(x, y)
    for text, other in ((a, y), (b, x)):
        # 5m is five metres or five times m, and 5k may be 5,000.
        if other and (glued := re.fullmatch(r"(-?[\d.,]+) ?([a-zA-Z])", text)):
            unit = " thousand" if glued[2] in "kK" else f" {glued[2]}"
            is_known = unit == " thousand" or leading_unit(unit)
            if is_known and (measure := as_quantity(glued[1] + unit)):
                verdict = same_quantity(measure, other)
                return None if verdict and not other.unit else verdict
    if all(is_words(text) or text in _SYNONYMS for text in (a, b)):
        return _same_words(a, b)
    return _same_formula(a, b)


@lru_cache(maxsize=65536)
def same(a: str, b: str) -> bool | None:
    """Compares two normalized answers. They differ only if every spelling of them differs."""
    verdict = _same(a, b)
    if verdict is False:
        pairs = product(spellings(a), spellings(b))
        return False if all(_same(x, y) is False for x, y in pairs) else None
    if a != b and all(re.fullmatch(r"\d+,\d+", text) for text in (a, b)):
        return None  # 3,5 and 5,3 are one list, or two decimals.
    return verdict


def _same(a: str, b: str) -> bool | None:
    if strip_spaces(a) == strip_spaces(b):
        return True
    for text, other in ((a, b), (b, a)):
        choice = CHOICE.fullmatch(text)
        if choice and (choice["value"] or not CHOICE.fullmatch(other)):
            return _same_choice(choice, other)
    if choice:
        return _same_choice(choice, a)
    a, b = names_to_items(a), names_to_items(b)
    (name, x), (other_name, y) = split_name(a), split_name(b)
    if name or other_name:
        if name and other_name and name != other_name:
            if as_quantity(x) and as_quantity(y):
                return False if len(name + other_name) == 2 and same(x, y) is False else None
            return _same_formula(a, b) or None
        is_equation = "=" in x + y and not (as_collection(x) or as_collection(y))
        return _same_formula(a, b) if is_equation else same(x, y)
    many, others = as_collection(a), as_collection(b)
    if many and others:
        return _same_collection(many, others)
    if many:
        return _same_as_single(many, a, b)
    if others:
        return _same_as_single(others, b, a)
    return _same_single(a, b)
