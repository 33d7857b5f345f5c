"""Rewrites the many ways of typing mathematics as one plain form of LaTeX."""

import re
import unicodedata
from functools import lru_cache

from rewardsmith.verifiers.maths.number_words import in_digits

_SYMBOLS = str.maketrans(
    dict.fromkeys("−–‐‑﹣－", "-")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("×·⋅", r" \times ")
    | {"÷": "/", "⁄": "/", "∕": "/", "π": r"\pi ", "∞": r"\infty ", "±": r"\pm ", "θ": r"\theta "}
    | {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "∪": r"\cup ", "∈": r"\in ", "∅": r"\emptyset "}
    | {"√": "sqrt", "º": "°", "’": "'", "…": "...", "ℝ": r"\mathbb{R}", "`": "", "—": " — "}
    # A pattern that ignores case takes these for "i", and a lookup by `lower()` does not.
    | {"İ": "I", "ı": "i"}
)
_ARGUMENT = r"(\{(?:[^{}]|\{[^{}]*\})*\}|\w|\\[a-zA-Z]+)"
_STYLE = re.compile(
    r"\\(?:text(?:bf|it|rm|normal)?|math(?:rm|bf|it|sf)|mbox|emph|boldsymbol|operatorname|boxed)"
    r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)(?:,\\!\s*|\{,\}|\\,)(?=\d{3}(?!\d))", ""),
        (r"\{,\}", ","),
        (r"(?<=\d)'(?=\d{3}(?!\d))", ""),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-zA-Z])|\\!", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad|(?<=[\w}])~", " "),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\(le|ge|ne)q(?:slant)?", r"\\\1"),
        (r"\\([%$])", r"\1"),
        (r"\s*(?:\^\s*\{\s*\\circ\s*\}|\^\s*\\circ|\\degree)", "°"),
        (r"\\approx", "≈"),
        (r"\\varnothing", r"\\emptyset"),
        (r"\\[lc]?dots", "..."),
        (r"\\langle", "("),
        (r"\\rangle", ")"),
        (r"<=", r"\\le "),
        (r">=", r"\\ge "),
        (r"(?<=[\w)])\*\*(?=[\d(-])", "^"),
        (r"\*\*|__", ""),
        (r"(?<![\\a-zA-Z])sqrt\s*(?:\(((?:[^()]|\([^()]*\))*)\)|([\d.]*\d|\w))", r"\\sqrt{\1\2}"),
        (r"(?<![\\a-zA-Z])(pi|sin|cos|tan|cot|sec|csc|ln|log|exp)(?![a-zA-Z])", r"\\\1"),
        (r"(?i)(?<![\\a-z])infinity\b|(?<![\\a-z])inf(?=\s*[,)])", r"\\infty"),
        (r"\^\s*(?:\(([^()]*)\)|(-?\d+(?:\.\d+)?))", r"^{\1\2}"),
        (r"(?<=[)\]])\s*U\s*(?=[(\[])", r" \\cup "),
        (r"(?<=\d) - (?=(?:a|an|the|which|that) [a-z]{2})", " — "),
        (r"\+/-", r"\\pm "),
        (r"[ \t]+", " "),
    ]
]
# Thousands between points, and India's lakhs and crores.
_GROUPED = re.compile(
    r"(?<![\d.,])[1-9](?:\d{0,2}(?:\.\d{3})+(?!\.?\d)|\d?(?:,\d\d)+,\d{3}(?!,?\d))"
)
_WRAPPERS = [("**", "**"), ("$$", "$$"), (r"\(", r"\)"), (r"\[", r"\]")]
_WRAPPERS += [("$", "$"), ("*", "*"), ("`", "`"), ('"', '"'), ("“", "”"), ("_", "_")]
# Two amounts of money, as in "$5 and $6", are not a formula.
FORMULA = re.compile(
    r"(?s)\$\$(.{1,400}?)\$\$|\\\[(.{1,400}?)\\\]|\\\((.{1,400}?)\\\)"
    r"|(?<![\\\d])\$((?:\\\$|[^$\s])(?:\\\$|[^$\n]){0,400}?)(?<![\s\\])\$(?!\d)"
    r"|(?<![\\\d])\$ ((?:\\[a-z]+|[a-z](?![a-z])|[^$\na-z]){1,400}?) \$(?!\d)"
)


def _braced(argument: str) -> str:
    return argument if argument.startswith("{") else f"{{{argument}}}"


def plain(text: str) -> str:
    """Returns the text without styling, spacing commands and Unicode symbols."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"^{{{unicodedata.normalize('NFKC', m[0])}}}", text)
    text = re.sub("[₀-₉]+", lambda m: f"_{{{unicodedata.normalize('NFKC', m[0])}}}", text)
    text = re.sub(" ?([¼-¾⅐-⅞])", r" \1", text).translate(_SYMBOLS)
    text = unicodedata.normalize("NFKC", text).translate(_SYMBOLS)
    for _ in range(2):
        text = _STYLE.sub(r" \1 ", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = re.sub(
        rf"(\\frac|\\[dt]?binom)\s*{_ARGUMENT}\s*{_ARGUMENT}",
        lambda m: m[1] + _braced(m[2]) + _braced(m[3]),
        text,
    )
    text = re.sub(r"\\sqrt\s*(\d+|[a-zA-Z])", r"\\sqrt{\1}", text)
    return re.sub(r"(?<=[({]) | (?=[)}^])", "", text).strip()


def unwrap(text: str) -> str:
    """Strips the emphasis, delimiters and full stop around an answer."""
    for _ in range(4):
        text = re.sub(r"(?<!\.\.)(?<!\\right)[.,;。]$", "", text.strip()).strip()
        if text.count("**") == 1:
            text = text.removeprefix("**").removesuffix("**")
        for left, right in _WRAPPERS:
            inner = text[len(left) : -len(right)]
            if inner and text == left + inner + right and right not in inner.replace(r"\$", ""):
                text = inner
    return " ".join(text.split())


@lru_cache(maxsize=4096)
def normalize(answer: str) -> str:
    """Returns an answer in the form in which answers are compared."""
    text = FORMULA.sub(lambda match: match[match.lastindex or 0], unwrap(answer))
    return unwrap(in_digits(plain(text)))


def spellings(text: str) -> set[str]:
    """Returns the text as each convention reads its numbers: 2,5 may be 2.5, and 1.250 1250."""
    if re.search(r"[(\[][^;]*\d,\d[^;]*[)\]]", text) and ";" not in text:
        return {text}  # In brackets, such a comma separates two values.
    grouped = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    grouped = re.sub(r"^(\d) quarters$", r"\1/4", grouped)  # not the coins
    return {text, grouped, re.sub(r"(?<![\d,])(\d+),(\d+)(?![,.]?\d)", r"\1.\2", grouped)}


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"(?P<open>[(\[{{])|(?P<close>[)\]}}])|{separator}", text):
        depth += bool(match["open"]) - bool(match["close"])
        if depth == 0 and not (match["open"] or match["close"]):
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]


def is_balanced(text: str) -> bool:
    """Whether brackets pair up. Round and square ones are one kind, because of [0, 1)."""
    return all(
        sum(map(text.count, opening)) == sum(map(text.count, closing))
        for opening, closing in (("{", "}"), ("([", ")]"))
    )
