"""Rewrites numbers that are spelled out in English as digits."""

import re

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_SMALL = f"zero|{_ONES}|{_TEENS}"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split("|"))}
_VALUES |= {word: 10 * n for n, word in enumerate(_TENS.split("|"), 2)}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= {"lakh": 10**5, "crore": 10**7}
_FIRST_TWELVE = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
ORDINALS = {word: n for n, word in enumerate(_FIRST_TWELVE.split(), 1)}
ORDINALS |= {word.replace("ty", "tie") + "th": n for word, n in _VALUES.items() if n > 12}
# The words that can be a denominator.
_PARTS = {"half": 2, "halve": 2, "quarter": 4} | {w: n for w, n in ORDINALS.items() if n > 2}
_PARTS |= {
    f"{tens}-{word}": _VALUES[tens] + n
    for tens in _TENS.split("|")
    for word, n in ORDINALS.items()
    if n < 10
}
_BELOW_100 = rf"(?:(?:{_TENS})(?:[- ](?:{_ONES}))?|{_SMALL})\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_IN_WORDS = re.compile(
    rf"\b(?:{_BELOW_100}|a(?= {_SCALE}))(?:(?: {_SCALE})+(?:,? (?:and )?{_BELOW_100})?)*"
    # "Three quarters" may be coins, unless it is hyphenated or followed by "of".
    rf"(?:(?:-| (?!quarters(?! of)))(?P<part>{'|'.join(_PARTS)})s?\b(?![- ]grade))?",
    re.IGNORECASE,
)
# After a number, as in "one twenty-fifth", it is a denominator. "A thirty-second ad" is neither.
_LONG_ORDINAL = re.compile(
    rf"\b(?:(?P<count>(?:{_BELOW_100}|a)[- ])?(?P<tens>{_TENS})(?P<gap>[- ])"
    rf"|{_SCALE} (?:and )?)(?P<last>{'|'.join(ORDINALS)})\b(?![- ]grade)(?P<goes_on>(?= \w))?",
    re.IGNORECASE,
)
_DENOMINATORS = "|".join(word for word, n in _PARTS.items() if n > 2 and word != "quarter")
_AFTER_DIGITS = re.compile(rf"(?i)(?<=\d)[- ]({_DENOMINATORS})s\b")
_ONE_PART = re.compile(rf"(?i)\ba (?=(?:{_DENOMINATORS})(?:[.,]|$| of\b))")
_BEFORE_PRONOUN = re.compile(r"(?i)\b(?:each|every|the|this|that|which|no|any|other|last) $")


def _as_cardinal(match: re.Match[str]) -> str:
    if match["count"] or (match["goes_on"] is not None and match["gap"] != "-"):
        return match[0]
    value = ORDINALS[match["last"].lower()]
    return match[0].removesuffix(match["last"]) + next(w for w, n in _VALUES.items() if n == value)


def _as_digits(match: re.Match[str]) -> str:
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
    text = _IN_WORDS.sub(_as_digits, _LONG_ORDINAL.sub(_as_cardinal, text))
    text = re.sub(r"(?<=\d) point (\d(?: \d)*)", lambda m: "." + m[1].replace(" ", ""), text)
    text = re.sub(r"(?<=\d) and (?=\d/\d|\\frac)", " ", text)
    text = re.sub(r"(?<=\d) and a half\b", " 1/2", text)
    text = re.sub(r"(?i)\b(?:a )?half an?\b|^(?:a )?half$", "1/2", text)
    text = re.sub(r"(?<=\d) (?:over|divided by) (?=\d+(?:\.?$|[.,] ))", "/", text)
    text = re.sub(r"^(\d+) (?:in(?: every)?|out of every) (\d+)$", r"\1/\2", text)
    text = re.sub(r"(?: times )?(?:the )?square root of (\d+)", r"\\sqrt{\1}", text)
    text = re.sub(r"(?<=\d) squared\b", "^{2}", re.sub(r"(?<=\d) cubed\b", "^{3}", text))
    text = re.sub(r"(?i)\ba dozen\b", "1 dozen", text)
    return re.sub(r"(?i)(?:\bnegative|^minus|(?<=\bis )minus) (?=\$?\d)", "-", text)
