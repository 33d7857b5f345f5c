"""Reads the forms of a normalized answer: choices, words, equations, collections and formulas."""

import re
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rewardsmith.verifiers.maths.notation import is_balanced, normalize, split_outside_brackets
from rewardsmith.verifiers.maths.quantities import ABOUT, as_quantity, trailing_unit
from rewardsmith.verifiers.maths.units import Unit, leading_unit

MAX_CHARACTERS = 400
CHOICE = re.compile(
    r"(?:(?i:option|choice) )?\(?(?P<letter>[A-J]|(?<=\()[a-h](?=\))|[a-e](?=\)))"
    r"(?:\)|(?:\)[.:]?|[.:]) (?P<value>[^-+*/=^].*|-\d.*))?"
)
_NAME = re.compile(
    r"((?:[a-zA-Z]|\\[a-zA-Z]+)(?:_\{?\w+\}?)?(?:\^\{-1\})?'*(?:\([\w, ]+\))?|[A-Z]{2,3}"
    r"|[A-Za-z][a-z]{3,}(?: [A-Za-z]{2,}){0,3}|\([a-z](?:, ?[a-z])+\)) ?(?:=|\\in\b|(?=≈)) ?(.+)"
)
_SEPARATOR = r",? (?:and|or) |;|,(?!(?<=\d,)\d{3}(?!\d))"
_MATRIX = re.compile(r"\\begin\{[pb]?matrix\}(.*?)(?:\\\\ ?)?\\end\{[pb]?matrix\}")
_SHORT_WORDS = (
    "is|of|or|to|in|it|if|so|as|at|on|be|no|we|he|the|and|not|for|are|was|has|she|but|all"
)
_PROSE = re.compile(
    rf"(?i)(?<![\\a-z])(?:[^\W\d_]{{4,}}|(?:{_SHORT_WORDS})(?![a-z]))|[^ -~°]|[?#\"]"
)
# Words that stand where an answer should, and words that make a sentence of it.
_NOT_AN_ANSWER = re.compile(
    r"(?i)\b(?:unknown|unclear|unsure|nan|inf|null|na|tbd|todo|sorry|cannot|can't|don't|sure|idea|see|"
    r"follows|below|above|varies|depends|answers?|solution:|step|i|we|you|it|this|that|is|are|"
    r"or|maybe|probably|wrong|here|let's|thanks|given|found|simple|missing|obvious|"
    r"(?<!does )not|(?<!no )(?<!no real )solution|explanation|proof|therefore)\b"
)
_FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|ln|log|exp"
_COMMANDS = (
    rf"{_FUNCTIONS}|frac|sqrt|[dt]?binom|choose|times|cdot|div|pi|infty|circ|[lr](?:floor|ceil)|"
    r"[lg]e|ne|[lg]t|cup|cap|in|gcd|max|min|sum|prod|int|alpha|beta|theta|lambda|mu|rho|sigma|"
    r"[oO]mega|[dD]elta|(?:var)?(?:epsilon|phi)"
)
# The parser gives nearly any string some value, so it is trusted with common notation only.
_UNCOMMON = re.compile(
    "|".join(
        [
            rf"\\(?!(?:{_COMMANDS})(?![a-zA-Z])|[{{}}])|[^-+*/^_=<>!|.,()\[\]{{}}\\\w ]",
            r"(?<![\\a-zA-Z])(?!or |and )[a-zA-Z]+ ?\d|\d_|\\log\d",  # 5C2, 1h30, 1_000, log2(8)
            r"[A-Z](?:\^\{[^{}]*\})? ?[A-Z]|[A-Z]_\{?\d+\}?\^|\bI\b",  # matrices, numerals, C_5^2
            r"!!|\.\d*\(\d|\^\{[^{}]*\}\^|^\[[^,]*\]$|^\(?[ivx]{2,}\)?$",  # 0.1(6), 2^3^2, [3.7]
            r"^[^(\[{]*\d,\d|\.\d+\.|\.10\^",  # 2,5x, 1.250.000 and 5.10^3
            r"^\d+-\d+(?:[-/]\d+)?$|^\d+/\d+/\d+$",  # a range, a date, or 2-1/2 for 2.5
            r"/ ?\d+ ?(?!\\(?:times|cdot|cup|[lg]e)|or |and )[a-z(\\]",  # 1/2x
            # In ln 2/2 and ln 2 x, the argument has no clear end.
            r"\\(?:ln|log|sin|cos|tan)\b ?\w+ ?[/(]|\\(?:ln|log) ?\d+ ?(?:[a-z]|\\pi)",
            r"\\(?:sin|cos|tan|cot|sec|csc) ?[({]?\d+(?:[)}]|$| ?[-+])",  # sin 30, in degrees
        ]
    )
)


class Collection(NamedTuple):
    items: tuple[str, ...]
    # Such as "(]" or "vector". Empty when order plays no part.
    brackets: str = ""
    is_set: bool = False

    @property
    def nested(self) -> bool:
        return any(as_collection(item) for item in self.items)


class Formula(NamedTuple):
    latex: str
    unit: Unit | None

    @property
    def is_common(self) -> bool:
        return not _UNCOMMON.search(self.latex)


def strip_spaces(text: str) -> str:
    """Removes the spaces that mean nothing. The one in "1 1/2" stays."""
    return re.sub(r"(?<!\d) | (?!\d)", "", text)


def is_words(text: str) -> bool:
    shape = re.fullmatch(r"(?:[^\W\d_]{3,}|[Nn]o|NO|an?(?= ))(?:[ '-][^\W\d_]{2,}){0,3}", text)
    return bool(shape) and not _NOT_AN_ANSWER.search(text)


def split_name(text: str) -> tuple[str, str]:
    """Splits "x = 5" into its name and value. The value of a chain is its last side."""
    if len(split_outside_brackets(text, _SEPARATOR)) > 1:
        return "", text
    named = _NAME.fullmatch(text)
    name, value = (named[1], named[2]) if named else ("", text)
    sides = split_outside_brackets(value, "=|(?<=.)≈")
    # "2x + y = 5" is an equation, and "2x + y = 2 + 3 = 5" is a sum worked out.
    if len(sides) > 1 and (named or not re.search(r"(?<![\\a-zA-Z])[a-zA-Z]", sides[-2])):
        # An exact value says more than the decimal that follows it.
        rounded = "≈" in value[1:] and "=" not in value.rpartition("≈")[2]
        return name or "value", sides[-2] if rounded else sides[-1]
    return name, value


def ratio_terms(text: str) -> list[str]:
    """Returns the terms of a ratio of three or more, such as 1:2:3, or else an empty list."""
    terms = split_outside_brackets(text, ":")
    return terms if len(terms) > 2 and all(map(as_formula, terms)) else []


def names_to_items(text: str) -> str:
    """Rewrites "(x, y) = (3, 8)" as "x = 3, y = 8", and "x = y = 3" likewise."""
    if chain := re.fullmatch(r"((?:[a-zA-Z] ?= ?){2,})([^=,]+)", text):
        return ", ".join(f"{name} = {chain[2]}" for name in re.findall(r"\w", chain[1]))
    name, value = split_name(text)
    names, values = as_collection(name), as_collection(value)
    if not (names and values) or len(names.items) != len(values.items) or values.nested:
        return text
    return ", ".join(map("{} = {}".format, names.items, values.items))


def as_collection(text: str) -> Collection | None:
    """Reads a list, set, tuple, interval or matrix. Returns None for anything else."""
    if matrix := _MATRIX.fullmatch(text):
        rows = [row.split("&") for row in matrix[1].split("\\\\")]
        cells = tuple(cell.strip() for row in rows for cell in row)
        flat = len(cells) in (len(rows), len(rows[0]))
        return Collection(cells, "vector" if flat else f"matrix of {len(rows)} rows")
    if as_quantity(text) or _is_condition(text):
        return None
    items = split_outside_brackets(text, _SEPARATOR)
    if len(items) > 1 or _has_both_signs(text):
        return Collection(_expand_signs(items))
    inside = re.fullmatch(r"\\?([(\[{])(.+?)\\?([)\]}])", text)
    if not inside or _closes_early(inside[2]):
        return None
    items = split_outside_brackets(inside[2], _SEPARATOR if ", " in inside[2] else "[,;]")
    if inside[1] == "{":
        builder = re.search(r"\||:|\\mid", inside[2])
        return None if builder else Collection(_expand_signs(items), is_set=True)
    return Collection(tuple(items), inside[1] + inside[3]) if len(items) > 1 else None


def _is_condition(text: str) -> bool:
    """Whether the text is like "x < 2 or x > 3", which is one set and not two answers."""
    parts = re.split(" or | and ", text)
    return all(re.search(r"[<>]|\\[lg]e\b", part) and "," not in part for part in parts)


def _closes_early(inside: str) -> bool:
    """Whether a bracket closes that did not open here, as inside "(1, 2) U (3, 4)"."""
    return min(accumulate((sign in "([{") - (sign in ")]}") for sign in inside)) < 0


def _has_both_signs(text: str) -> bool:
    return len(re.findall(r"\\pm\b", text)) == 1 and not text.startswith(r"\{")


def _expand_signs(items: list[str]) -> tuple[str, ...]:
    return tuple(
        re.sub(r"^\+|(?<=[({])\+", "", re.sub(r"\\pm\b ?", sign, item)) if sign else item
        for item in items
        for sign in (("+", "-") if _has_both_signs(item) else ("",))
    )


def as_formula(text: str) -> Formula | None:
    """Returns the text as LaTeX for the parser, with its unit apart. None if it is no formula."""
    text, unit = re.sub(f"^{ABOUT}", "", text), None
    if currency := re.match(r"(-?)([$€£¥₹]) ?", text):
        text, unit = currency[1] + text[currency.end() :], trailing_unit(currency[2])
    for cut in re.finditer(r"(?<=[\d})])(?= [a-zA-Z]|[%°])|(?<=\\pi)(?= [a-zA-Z]|°)", text):
        head, tail = text[: cut.start()], text[cut.start() :]
        is_argument = tail == "°" and re.search(r"\\(?:sin|cos|tan|cot|sec|csc)", head)
        is_wordy = leading_unit(tail) or _PROSE.search(tail)
        if is_wordy and not is_argument and (found := trailing_unit(tail)):
            text, unit = head, unit or found
            break
    text = re.sub(
        r"(?<![\d.^_])(\d+) ?(\\frac\{\d+\}\{\d+\})|(\d+) (\d+/\d+)", r"(\1\3+\2\4)", text
    )
    if number := as_quantity(text):
        return Formula(rf"\frac{{{number.value.numerator}}}{{{number.value.denominator}}}", unit)
    text = re.sub(r"(?<=[\d)]) [x×] (?=[\d(])", r" \\times ", text)
    unfinished = re.search(
        r"[-+*/=^_\\(,:<>]$|^[*/=^_,:)]|\.\.\.|\d \d|\\(?:frac|sqrt)$|\{\}", text
    )
    letters = re.sub(r"\\(?:begin|end)\{\w+\*?\}", "", text)
    if _is_condition(text):
        letters = re.sub(" or | and ", " ", letters)
    if unfinished or _PROSE.search(letters) or not is_balanced(text) or not re.search(r"\w", text):
        return None
    if re.search(r"\\frac\{[^{}]*\}(?!\{)|(?i:^(?:n/?a|nan|inf|tbd)$)", text):
        return None
    if re.fullmatch(r"[^:]+:[^:]+", text) and not re.search("[<>=]", text):
        text = "({})/({})".format(*text.split(":"))
    return Formula(text.replace("°", r"^\circ"), unit)


def is_hedged(text: str) -> bool:
    """Whether the text offers a choice, as "18 or 20" does. "x = 2 or x = 3" lists solutions."""
    options = split_outside_brackets(text, r",? or ")
    return len(options) > 1 and not all(re.search(r"[=<>]|\\[lg]e\b", part) for part in options)


def is_bare(text: str) -> bool:
    """Whether a normalized text is an answer and nothing more."""
    if not text or len(text) > MAX_CHARACTERS or is_hedged(text) or not is_balanced(text):
        return False
    if choice := CHOICE.fullmatch(text):
        return not choice["value"] or is_bare(choice["value"])
    name, value = split_name(text)
    if name:
        return is_bare(value)
    if many := as_collection(text):
        # Phrases between commas are a sentence.
        wordy = sum(len(_PROSE.findall(item)) for item in many.items) > len(many.items)
        mixed = len({is_words(item) for item in many.items}) > 1
        return not (wordy or mixed) and all(map(is_bare, many.items))
    special = re.fullmatch(r"(?i)[\d:]+ ?(?:[ap]\.?m\.?|o'clock)|\w+ \(?base \d+\)?", text)
    return bool(special or as_quantity(text) or is_words(text) or as_formula(text))


@lru_cache(maxsize=4096)
def comparable(answer: str) -> str | None:
    """Returns the normalized answer, or None if the text holds more than an answer."""
    if len(answer) > 2 * MAX_CHARACTERS:
        return None
    text = normalize(answer)
    return text if is_bare(text) else None
