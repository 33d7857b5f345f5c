"""Finds the values that a sentence mentions, and what the words around each one say of it."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rewardsmith.verifiers.maths.equivalence import same
from rewardsmith.verifiers.maths.forms import MAX_CHARACTERS, is_bare, split_name
from rewardsmith.verifiers.maths.notation import FORMULA, is_balanced, plain
from rewardsmith.verifiers.maths.number_words import in_digits
from rewardsmith.verifiers.maths.qualifiers import is_qualified
from rewardsmith.verifiers.maths.quantities import ABOUT, as_quantity, leading_quantity
from rewardsmith.verifiers.maths.units import leading_unit

# Private-use characters that stand for a formula's delimiters and for bold type.
_OPEN, _CLOSE, _BOLD = "\ue000", "\ue001", "\ue002"
_BRACES = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_ATOM = (
    rf"(?:[$€£¥₹] ?)?-?(?:\d+(?:,\d{{3}}(?!\d))*(?:\.\d+|,\d\d?(?!\d))?|\.\d+)"
    r"(?:e[-+]?\d+)?(?:\.\.\.)?%?"
    rf"|\\(?!times|cdot|div|begin|end)[a-zA-Z]+(?:\[\d\])?(?:{_BRACES})*|[\^_](?:{_BRACES}|\w)"
    r"|(?<![a-zA-Z'])[a-zA-Z](?![a-zA-Z'])|[(\[](?:\\[a-z]+|[a-z](?![a-z])|[^()\[\]a-z]){1,60}[)\]]"
)
_TERM = rf"(?:{_ATOM})(?:(?![\d$])(?:{_ATOM})| (?=\\[a-z]|\d+/\d)(?:{_ATOM})){{0,20}}"
_OPERATOR = r"(?: ?(?:[-+*/<>]|\\(?:times|cdot|div|pm|le|ge|ne|cup)\b) ?| x |(?<=\d):(?=\d))"
_VALUE = re.compile(
    rf"{_OPEN}(?P<formula>[^{_CLOSE}]*){_CLOSE}"
    rf"|(?<![\w.])(?<!\w')(?:(?<![)%])-)?{_TERM}(?:{_OPERATOR}-?{_TERM}){{0,40}}"
)
_OPERAND = re.compile(r"[a-zA-Z /%]{0,30}?(?:[+*=]|[-/] ?(?=[$\d(])|\\times|\\cdot|\bx\b)")
_FILLER = rf"(?:{ABOUT}|(?:an?|only|just|exactly|still|now|him|her|them|you|us|total|of) )*"
_CUE = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|be|equals?|ha(?:s|ve|d)|(?:cost|make|take|need|earn|get|pay|save|"
    r"spend|give|weigh|receive|leave|sell|buy|owe|travel|contain|require|total|yield)s?|made|took|"
    r"paid|spent|got|sold|bought|earned|saved|needed|leaving|left with|comes to|up to|equal to|"
    rf"amounts to|total of)|'s|:) {_FILLER}$"
)
_ASIDE = re.compile(
    r"(?i)\([^)]*$|\b(?:because|since|as there|given that|after|if|when)\b[^,:]*$"
    r"|\b(?:satisf\w+|such that|for which)\b(?:(?!\b(?:is|are)\b)[^,:])*$"
)
# As in "is the number after 8", where the value is only part of what is asserted.
_DESCRIBES = re.compile(r"(?i)\b(?:is|are|be) (?:the|all|any\w*|every\w*|some\w*) (?:[a-z]+ )+$")
# Anything else that touches a value is notation which is not read here: 5C2, 30°30', 1.250.000.
_STARTS = re.compile(rf"(?:^|[\s(\[{{*_\"“'$:;=≈~,#>|@\\/+)\-{_BOLD}{_CLOSE}]|[a-z]\.)$")
_ENDS = re.compile(
    rf"$|[\s{_BOLD}{_OPEN}$=]|[.,;:?)\]}}*_\"'”|。<\\]+(?!\d|\(\d)|"
    r"!(?!!| [a-z]| ?[-+*/\\])|[-/'][a-zA-Z]|(?:st|nd|rd|th|[a-z]{3,})\b"
)

_NAMED = r"(?:[a-z] ?= ?)?"
_OR = re.compile(rf"(?: [a-z]+)?,? \(?or (?:[a-z]+ ){{0,3}}{_NAMED}")
_AND = re.compile(rf"(?:,|(?: [a-z]+){{0,2}},? and) {_NAMED}")
# What makes one value of two numbers, in a way that is not read here: "3 R 1", "5 feet 6".
_BINDS = re.compile(
    r"(?i) | (?:(?:with a )?remainder(?: of)?|r|mod(?:ulo)?|to the power(?: of)?|choose|root) "
)


class ValueMention(NamedTuple):
    text: str
    is_number: bool
    computed: bool  # follows "="
    cued: bool  # follows a verb such as "is" or "costs"
    bold: bool
    aside: bool  # in brackets or in a clause that gives a reason or condition
    qualified: bool  # "not 18", "half of 18", "18 or more"
    name: str  # the x of "x = 18"
    hedged: bool  # "18 or 20", "18 to 20", or part of notation that is not read
    starts_clause: bool  # a "so" or a comma separates it from the value before
    listed: bool  # "4 and 9"


def _mark_formulas_and_bold(sentence: str) -> str:
    def delimited(match: re.Match[str]) -> str:
        inside = re.sub(
            r"\\(?:begin|end)\{(?:align|equation)\w*\*?\}|&(?= ?=)", "", match[match.lastindex or 0]
        )
        return _OPEN + plain(inside).rstrip(".,") + _CLOSE

    text = FORMULA.sub(delimited, sentence)
    text = re.sub(r"(?<![\w)])\*\*(?=\S)([^*]+)\*\*", rf"{_BOLD}\1{_BOLD}", text)
    text = in_digits(plain(text))
    if re.search(r"(?i)\b(?:ratio|odds)\b", text):
        text = re.sub(r"(?<=\d) (?:to|:) (?=\d)", ":", text)
    if re.search(r"(?i)\b(?:chance|probability)\b", text):
        text = re.sub(r"(?<=\d) in (?=\d)", "/", text)
    return text


def _with_unit(value: str, rest: str) -> str:
    """Returns the value with the scale or unit of measure that follows it."""
    whole = leading_quantity(value + rest)
    if whole and whole[1] > len(value) and as_quantity(value):
        return (value + rest)[: whole[1]]
    if re.fullmatch(r"[\d,.]{2,}[gmLs]", value):  # In a sentence, 2600g is not 2600 times g.
        return f"{value[:-1]} {value[-1]}"
    if clock := re.match(r"(?i) ?(?:[ap]\.?m\b|o'clock)", rest):
        return value + clock[0]
    unit = leading_unit(rest)
    return value + rest[: unit[1]] if unit and not (whole and whole[0].unit) else value


def _value_spans(text: str) -> list[tuple[str, int, int]]:
    spans: list[tuple[str, int, int]] = []
    for match in _VALUE.finditer(text):
        value, end = match[0] if match["formula"] is None else match["formula"], match.end()
        if not re.search(r"\d|\\[a-z]|[a-z] ?[-+*/^=] ?[a-z]", value):
            continue
        if (spans and match.start() < spans[-1][2]) or len(value) > MAX_CHARACTERS:
            continue
        if re.fullmatch(r"\([^(),]*\)", value) and match["formula"] is None:
            value = value[1:-1]
        if "=" in value and not is_bare(value) and is_balanced(value.rpartition("=")[2]):
            value = value.rpartition("=")[2].strip() or value
        rest = text[end : end + 80]
        bold_ends = rest.startswith(_BOLD)
        full = _with_unit(value, rest[bold_ends:])
        if full.startswith(value) and full != value:
            end += len(full) - len(value) + bold_ends
        gap = text[spans[-1][2] : match.start()] if spans else ""
        if gap and _restates(spans[-1][0], gap, full):
            spans[-1] = (*spans[-1][:2], end)
        elif gap.strip() == "=" and {"x", "y"} <= set(spans[-1][0] + full):  # a line or a curve
            spans[-1] = (f"{spans[-1][0]} = {full}", spans[-1][1], end)
        else:
            spans.append((full, match.start(), end))
    return spans


def _restates(first: str, gap: str, second: str) -> bool:
    """Whether the second value only restates the first, as in "1/2, or 0.5" and "1/3 ≈ 0.33"."""
    gap = gap.replace(_BOLD, "")
    if not (_OR.fullmatch(gap) or gap.strip() == "≈"):
        return False
    verdict = same(first, second)
    return bool(verdict) or (verdict is None and bool(re.search(rf"{ABOUT}$|[/\\]", first + gap)))


def _is_range(text: str, value: str, beside: list[str]) -> bool:
    ends = re.match(r"\$?(\d+)-\$?(\d+)(?![\d.]| ?[-+*/])", value)
    if ends and int(ends[1]) < int(ends[2]):
        return True
    spanned = " to " in beside and not re.search(r"\bfrom\b", text)
    return spanned or (" and " in beside and " between " in text)


@lru_cache(maxsize=1024)
def mentions(sentence: str) -> list[ValueMention]:
    """Returns a sentence's values in order, without the terms of a sum whose result follows."""
    text = _mark_formulas_and_bold(sentence[-2000:])
    spans = _value_spans(text)
    gaps = [text[a[2] : b[1]].replace(_BOLD, "") for a, b in pairwise(spans)]
    found = []
    for n, (value, start, end) in enumerate(spans):
        before = text[:start].replace(_BOLD, "")[-120:]
        beside = gaps[max(0, n - 1) : n + 1]
        joined = n + 1 < len(spans) and (_OR.fullmatch(gaps[n]) or _AND.fullmatch(gaps[n]))
        if n + 1 < len(spans) and not joined and "=" in text[end:] and _OPERAND.match(text[end:]):
            continue
        name, result = split_name(value)
        variable = name or "".join(re.findall(r"\b([a-zA-Z](?:_\{?\d\}?)?) ?= ?$", before))
        solves, cued = bool(variable), bool(_CUE.search(before))
        after = text[end : end + 60].replace(_BOLD, "")
        about = re.search(f"{ABOUT}$", before) and as_quantity(value)
        either = any(map(_OR.fullmatch, beside))
        found.append(
            ValueMention(
                text=f"about {value}" if about else result if name else value,
                is_number=as_quantity(result) is not None,
                computed=bool(name or re.search(r"[=≈] ?$", before)),
                cued=cued,
                bold=text.count(_BOLD, 0, start) % 2 == 1,
                aside=bool(_ASIDE.search(before)) or text[start] == "(" != value[0],
                starts_clause=bool(
                    n and re.search(r"\b(?:so|thus|therefore|which)\b|[,;]", gaps[n - 1])
                ),
                qualified=is_qualified(before, after)
                or (not cued and bool(_DESCRIBES.search(before))),
                name=variable,
                hedged=(either and not solves)
                or not (_STARTS.search(text[max(0, start - 2) : start]) and _ENDS.match(after))
                or _is_range(text, value, beside)
                or any(map(_BINDS.fullmatch, beside)),
                listed=(either and solves) or any(map(_AND.fullmatch, beside)),
            )
        )
    return found


def values_in(sentences: list[str]) -> tuple[str, ...]:
    return tuple(value.text for sentence in sentences for value in mentions(sentence))
