"""Reads units of measure, and converts between them."""

import math
import re
from fractions import Fraction
from functools import cache
from typing import NamedTuple


class Unit(NamedTuple):
    """A unit of measure. A noun such as "eggs" has itself as its kind, and no size."""

    kind: str
    size: Fraction | None


# Each entry is a size in the kind's base unit, then its names.
_TABLE = {
    "time": "1/1000 ms millisecond; 1 s sec second; 60 min minute; 3600 h hr hour; 86400 day; "
    "604800 week wk; 2628000 month; 31536000 year yr; 315360000 decade; 3153600000 century",
    "length": "1e-9 nm nanometer; 1e-6 μm micrometer; 0.001 mm millimeter; 0.01 cm centimeter; "
    "0.1 dm decimeter; 1 m meter; 1000 km kilometer; 0.0254 in inch inches; 0.3048 ft foot feet; "
    "0.9144 yd yard; 1609.344 mi mile",
    "mass": "0.001 mg milligram; 1 g gram; 1000 kg kilo kilogram; 1e6 tonne; "
    "28.349523125 oz ounce; 453.59237 lb pound; 907184.74 ton",
    "length^2": "4046.8564224 acre; 10000 hectare ha",
    "length^3": "1e-6 ml milliliter cc; 0.001 L l liter; 0.003785411784 gal gallon; "
    "0.000946352946 quart qt; 0.000473176473 pint; 0.0002365882365 cup; "
    "0.00001478676478125 tablespoon tbsp; 0.00000492892159375 teaspoon tsp",
    "length/time": "0.44704 mph; 5/18 kph kmh kmph; 463/900 knot",
    "money": "1 $ dollar usd buck; 0.01 ¢ cent penny pennies",
    "euros": "1 € euro eur",
    "sterling": "1 £ gbp; 0.01 pence",
    "yen": "1 ¥ yen yuan",
    "rupees": "1 ₹ rupee",
    "angle": f"1 ° degree deg; {180 / math.pi} rad radian",
    "share": "0.01 % percent pct",
    "count": "12 dozen; 2 pair",
    "energy": "1 J joule; 1000 kj kilojoule; 1e6 MJ; 4.184 cal calorie; 4184 kcal; 3.6e6 kwh; "
    "1.602176634e-19 ev",
    "power": "1 W watt; 1000 kw kilowatt; 1e6 MW",
    "force": "1 N newton; 1000 kn",
    "pressure": "1 pa pascal; 1000 kpa; 101325 atm; 133.322 mmhg torr; 6894.757 psi",
    "voltage": "0.001 mv; 1 V volt; 1000 kv",
    "current": "0.001 mA; 1 A amp ampere",
    "frequency": "1 hz hertz; 1000 khz; 1e6 mhz; 1e9 ghz",
    "amount": "0.001 mmol; 1 mol mole",
    "data": "1 byte; 1e3 kb kilobyte; 1e6 mb megabyte; 1e9 gb gigabyte; 1e12 tb terabyte",
    "celsius": "1 °C celsius",
    "fahrenheit": "1 °F fahrenheit",
    "kelvin": "1 K kelvin",
}
_UNITS = {
    name: Unit(kind, Fraction(entry.split()[0]))
    for kind, entries in _TABLE.items()
    for entry in entries.split(";")
    for name in entry.split()[1:]
}
# Everyday reckoning that the exact sizes miss: a month is 4 weeks or 30 days, a year 52 weeks.
_ROUGH_TIMES = {(2628000, 604800): 4, (2628000, 86400): 30, (31536000, 604800): 52}
TEMPERATURES = {"celsius", "fahrenheit", "kelvin"}
_NEVER_MEGA = {"ml", "min", "mph", "mol"}
_LEADING = re.compile(
    r"[ -]?(?:(?P<word>square|sq\.?|cubic) )?"
    r"(?P<name>(?:° ?|degrees? )(?:[CF]\b|(?i:celsius|fahrenheit))|per cent\b|[%°$¢€£¥₹]|[^\W\d_]+)"
    r"(?:\^\{(?P<power>[23])\}| (?P<after>squared|cubed))?"
)


def _look_up(name: str) -> Unit | None:
    name = re.sub(r"^(?:° ?|degrees? )([CcFf]).*", lambda m: "°" + m[1].upper(), name)
    if name in _UNITS or len(name) == 1:
        return _UNITS.get(name)
    has_prefix = len(name) <= 3 and re.match("M[a-z]|m[A-Z]|MM|M[AGSV]", name)
    if has_prefix and name.lower() not in _NEVER_MEGA:
        return None  # M is mega and m is milli.
    name = re.sub("(met|lit)re", r"\1er", name.lower().replace(" ", ""))
    return _UNITS.get(name) or (_UNITS.get(name.removesuffix("s")) if len(name) > 2 else None)


def _leading_simple_unit(text: str) -> tuple[Unit, int] | None:
    match = _LEADING.match(text)
    unit = _look_up(match["name"]) if match else None
    if not match or not unit or not unit.size:
        return None
    if match["name"] == "in" and re.match(r" [\w$]", text[match.end() :]):
        return None
    word = match["word"] or match["after"]
    power = int(match["power"] or (0 if not word else 2 if word[0] == "s" else 3))
    if power and unit.kind not in ("length", "time"):
        return None  # In "2 mv^2" the letters are variables.
    return (Unit(f"{unit.kind}^{power}", unit.size**power) if power else unit), match.end()


def leading_unit(text: str) -> tuple[Unit, int] | None:
    """Returns the unit of measure that a text starts with, and where it ends."""
    if not (found := _leading_simple_unit(text)):
        return None
    unit, end = found
    per = re.match(r" ?/ ?| per | an? (?=hour)", text[end:])
    # "$18 per day" is the same answer as "$18", so only physical rates count as units.
    if per and not unit.kind.startswith(("money", "share", "time", "count")):
        below = _leading_simple_unit(text[end + per.end() :])
        if below and below[0].size and unit.size:
            rate = Unit(f"{unit.kind}/{below[0].kind}", unit.size / below[0].size)
            return rate, end + per.end() + below[1]
    return found


def _sizes(kind: str) -> set[Fraction]:
    above, _, below = kind.partition("/")
    if below:
        return {a / b for a in _sizes(above) for b in _sizes(below)}
    sizes = {unit.size for unit in _UNITS.values() if unit.kind == kind and unit.size}
    base, _, power = kind.partition("^")
    if power:
        sizes |= {size ** int(power) for size in _sizes(base)}
    return sizes | {Fraction(1)}


@cache
def factors(unit: Unit) -> set[Fraction]:
    """Returns the factors that convert this unit to each other unit of its kind."""
    if not unit.size:
        return set()
    found = {unit.size / size for size in _sizes(unit.kind)}
    for (large, small), factor in _ROUGH_TIMES.items() if unit.kind == "time" else ():
        if unit.size in (large, small):
            found.add(Fraction(factor) if unit.size == large else Fraction(1, factor))
    return found
