"""Brings the many ways of typing mathematics to one plain LaTeX."""

import re
import unicodedata
from functools import lru_cache

_SYMBOLS = str.maketrans(
    dict.fromkeys("−–‐‑﹣－", "-")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("×·⋅", r" \times ")
    | {"÷": "/", "⁄": "/", "∕": "/", "π": r"\pi ", "∞": r"\infty ", "±": r"\pm ", "θ": r"\theta "}
    | {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "∪": r"\cup ", "∈": r"\in ", "∅": r"\emptyset "}
    | {"√": "sqrt", "º": "°", "’": "'", "…": "...", "ℝ": r"\mathbb{R}", "`": "", "—": " — "}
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

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= {"lakh": 10**5, "crore": 10**7}
_FIRST_TWELVE = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ORDINALS = {word: n for n, word in enumerate(_FIRST_TWELVE.split(), 1)} | {
    word.replace("ty", "tie") + "th": n for word, n in _VALUES.items() if n > 12
}
_PARTS = {"half": 2, "halve": 2, "quarter": 4} | {w: n for w, n in _ORDINALS.items() if n > 2}
_PARTS |= {
    f"{tens}-{word}": _VALUES[tens] + n
    for tens in _TENS.split()
    for word, n in _ORDINALS.items()
    if n < 10
}
_BELOW_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])}))?"
    rf"|{_SMALL.replace(' ', '|')})\b"
)
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_IN_WORDS = re.compile(
    rf"\b(?:{_BELOW_100}|a(?= {_SCALE}))(?:(?: {_SCALE})+(?:,? (?:and )?{_BELOW_100})?)*"
    # "Three quarters" may be coins, unless it is hyphenated or followed by "of".
    rf"(?:(?:-| (?!quarters(?! of)))(?P<part>{'|'.join(_PARTS)})s?\b(?![- ]grade))?",
    re.IGNORECASE,
)
# After a number, as in "one twenty-fifth", it is a denominator. "A thirty-second ad" is neither.
_LONG_ORDINAL = re.compile(
    rf"\b(?:(?P<count>(?:{_BELOW_100}|a)[- ])?(?P<tens>{_TENS.replace(' ', '|')})(?P<gap>[- ])"
    rf"|{_SCALE} (?:and )?)(?P<last>{'|'.join(_ORDINALS)})\b(?![- ]grade)(?P<goes_on>(?= \w))?",
    re.IGNORECASE,
)
_DENOMINATORS = "|".join(word for word, n in _PARTS.items() if n > 2 and word != "quarter")
_AFTER_DIGITS = re.compile(rf"(?i)(?<=\d)[- ]({_DENOMINATORS})s\b")
_ONE_PART = re.compile(rf"(?i)\ba (?=(?:{_DENOMINATORS})(?:[.,]|$| of\b))")
_BEFORE_PRONOUN = re.compile(r"(?i)\b(?:each|every|the|this|that|which|no|any|other|last) $")


def _as_cardinal(match: re.Match[str]) -> str:
    if match["count"] or (match["goes_on"] is not None and match["gap"] != "-"):
        return match[0]
    value = _ORDINALS[match["last"].lower()]
    return match[0].removesuffix(match["last"]) + next(w for w, n in _VALUES.items() if n == value)


def _spelled(match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - 8) : match.start()]
    if match[0].lower() == "one" and _BEFORE_PRONOUN.search(before):
        return match[0]
    total = group = 0
    for word in re.findall(r"[a-z]+", match[0].replace(match["part"] or "", "").lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += _VALUES.get(word, 0)
    return str(total + group) + (f"/{_PARTS[match['part'].lower()]}" if match["part"] else "")


def in_digits(text: str) -> str:
    """Rewrites numbers and arithmetic that are spelled out."""
    text = re.sub(r"(?i)\b(?:an?|one|1) (\w+) and a half\b", r"1 1/2 \1", text)
    text = _AFTER_DIGITS.sub(lambda m: f"/{_PARTS[m[1].lower()]}", _ONE_PART.sub("one ", text))
    text = _IN_WORDS.sub(_spelled, _LONG_ORDINAL.sub(_as_cardinal, text))
    text = re.sub(r"(?<=\d) point (\d(?: \d)*)", lambda m: "." + m[1].replace(" ", ""), text)
    text = re.sub(
        r"(?<=\d) and (?:a half\b|(?=\d/\d|\\frac))",
        lambda m: " 1/2" if "h" in m[0] else " ",
        text,
    )
    text = re.sub(r"(?i)\b(?:a )?half an?\b|^(?:a )?half$", "1/2", text)
    text = re.sub(r"(?<=\d) (?:over|divided by) (?=\d+(?:\.?$|[.,] ))", "/", text)
    text = re.sub(r"^(\d+) (?:in(?: every)?|out of every) (\d+)$", r"\1/\2", text)
    text = re.sub(r"(?: times )?(?:the )?square root of (\d+)", r"\\sqrt{\1}", text)
    text = re.sub(r"(?<=\d) squared\b", "^{2}", re.sub(r"(?<=\d) cubed\b", "^{3}", text))
    text = re.sub(r"(?i)\ba dozen\b", "1 dozen", text)
    return re.sub(r"(?i)(?:\bnegative|^minus|(?<=\bis )minus) (?=\$?\d)", "-", text)


def _braced(argument: str) -> str:
    return argument if argument.startswith("{") else f"{{{argument}}}"


def plain(text: str) -> str:
    """The text without styling, spacing commands and Unicode symbols."""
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


def unwrapped(text: str) -> str:
    """An answer as it was written, without the emphasis, delimiters and full stop around it."""
    for _ in range(4):
        text = re.sub(r"(?<!\.\.)(?<!\\right)[.,;。]$", "", text.strip()).strip()
        if text.count("**") == 1:
            text = text.removeprefix("**").removesuffix("**")
        for left, right in ("**", "**"), ("$$", "$$"), (r"\(", r"\)"), (r"\[", r"\]"), *_QUOTES:
            inner = text[len(left) : -len(right)]
            if inner and text == left + inner + right and right not in inner.replace(r"\$", ""):
                text = inner
    return " ".join(text.split())


# Thousands between points, and India's lakhs and crores.
_GROUPED = re.compile(
    r"(?<![\d.,])[1-9](?:\d{0,2}(?:\.\d{3})+(?!\.?\d)|\d?(?:,\d\d)+,\d{3}(?!,?\d))"
)
_QUOTES = [("$", "$"), ("*", "*"), ("`", "`"), ('"', '"'), ("“", "”"), ("_", "_")]
# Two amounts of money, as in "$5 and $6", are not a formula.
FORMULA = re.compile(
    r"(?s)\$\$(.{1,400}?)\$\$|\\\[(.{1,400}?)\\\]|\\\((.{1,400}?)\\\)"
    r"|(?<![\\\d])\$((?:\\\$|[^$\s])(?:\\\$|[^$\n]){0,400}?)(?<![\s\\])\$(?!\d)"
    r"|(?<![\\\d])\$ ((?:\\[a-z]+|[a-z](?![a-z])|[^$\na-z]){1,400}?) \$(?!\d)"
)


@lru_cache(maxsize=4096)
def tidy(answer: str) -> str:
    """A bare answer in the form that is compared."""
    text = FORMULA.sub(lambda match: match[match.lastindex or 0], unwrapped(answer))
    return unwrapped(in_digits(plain(text)))


def respelled(text: str) -> set[str]:
    """The text, and its numbers as much of the world reads them: 2,5 as 2.5, 1.250 as 1250."""
    if re.search(r"[(\[][^;]*\d,\d[^;]*[)\]]", text) and ";" not in text:
        return {text}  # In brackets, such a comma parts two values.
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
    """Round and square brackets count as one kind, because of intervals like [0, 1)."""
    return all(
        sum(map(text.count, opening)) == sum(map(text.count, closing))
        for opening, closing in (("{", "}"), ("([", ")]"))
    )
