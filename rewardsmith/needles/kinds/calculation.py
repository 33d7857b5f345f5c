"""Breaks arithmetic that is exactly true as written."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from rewardsmith.needles.edits.facts import other_numbers
from rewardsmith.needles.edits.sentences import Edit, Sentence, sentences
from rewardsmith.needles.edits.words import NUMBER
from rewardsmith.needles.kinds.base import InPlaceKind
from rewardsmith.text.hashing import Draws

_TERM = rf"\(*[$€£¥]?(?:{NUMBER}|\.\d+)%?\)*"
_OPERATOR = r"(?:[-−–+*×·/÷x]|\\\*|plus|minus|times|divided by|multiplied by|加|减|乘以?|除以)"
_CALCULATION = re.compile(
    rf"(?<![\d.,(])(?P<left>{_TERM}(?: ?{_OPERATOR} ?{_TERM}){{1,20}}) ?(?:=|equals|等于) ?"
    rf"(?:\*\*)?[$€£¥]?\x01*[$€£¥]?(?P<result>{NUMBER})(?P<percent>%?)"
)
_SPELLINGS = {
    "+": "plus|加",
    "-": "minus|[−–减]",
    "*": r"times|multiplied by|乘以?|\\\*|[×·x]",
    "/": "divided by|除以|÷",
}
_LONGER_BEFORE = re.compile(
    r"(?:[A-Za-z_]|\d:|(?:[-−–+×·/÷^√!<>≠%\d)\0]|(?<!\*)\*|\b(?:[b-z]|of|plus|minus|times|by|log|ln"
    r"|sin|cos|tan|sqrt)) *)\Z"
)
_LONGER_AFTER = re.compile(
    r"[A-Za-z_(!²³⁰-⁹]|[.,:]\d| *(?:[-−–+×·/÷^√=\d\0π¼-¾]|\*(?!\*)|(?:[b-z]|plus|minus|times)\b)"
)
# Under these, digits or signs may not mean what they do in school arithmetic.
_OTHER_RULES = re.compile(
    r"\b(?:mod|modul\w+|binary|octal|base[- ]\d+|remainder|false|wrong|incorrect\w*)\b|余数|进制",
    re.IGNORECASE,
)


def _sum(tokens: list[str]) -> Fraction:
    """Evaluates a sum, popping its tokens from a list that is in reverse order."""
    total = _product(tokens)
    while tokens and tokens[-1] in "+-":
        total += _product(tokens) if tokens.pop() == "+" else -_product(tokens)
    return total


def _product(tokens: list[str]) -> Fraction:
    total = _factor(tokens)
    while tokens and tokens[-1] in "*/":
        total *= _factor(tokens) if tokens.pop() == "*" else 1 / _factor(tokens)
    return total


def _factor(tokens: list[str]) -> Fraction:
    token = tokens.pop()
    if token != "(":
        return Fraction(token.rstrip("%")) / (100 if token.endswith("%") else 1)
    inner = _sum(tokens)
    tokens.pop()
    return inner


def _evaluate(expression: str) -> Fraction | None:
    for sign, spelling in _SPELLINGS.items():
        expression = re.sub(spelling, sign, expression)
    # A bracket may open before the calculation and close after its result.
    unclosed = expression.count("(") - expression.count(")")
    if unclosed == 1:
        expression = expression.removeprefix("(")
    tokens = re.findall(r"[\d.]+%?|[-+*/()]", expression.replace(",", ""))[::-1]
    try:
        value = _sum(tokens)
    except (IndexError, ValueError, ZeroDivisionError, RecursionError):
        return None
    return None if tokens else value


def _edits(sentence: Sentence, draws: Draws) -> Iterator[Edit]:
    text = sentence.masked
    if not re.search("=|equals|等于", text) or _OTHER_RULES.search(text):
        return
    for found in _CALCULATION.finditer(text):
        before = re.sub(r"\A\s*\0+", "", text[: found.start()])
        if _LONGER_BEFORE.search(before[-12:]) or _LONGER_AFTER.match(text, found.end()):
            continue
        result = Fraction(found["result"].replace(",", "")) / (100 if found["percent"] else 1)
        if _evaluate(found["left"]) == result and (options := other_numbers(found["result"])):
            start, end = (sentence.offset + at for at in found.span("result"))
            evidence = f"{found['left']} = {found['result']}{found['percent']}"
            yield Edit(start, end, draws.pick(options), evidence)


class Calculation(InPlaceKind):
    name, labelled_by = "calculation", "computation"

    def edits(self, answer: str, passages: Sequence[str], draws: Draws) -> list[Edit]:
        firsts = (next(_edits(sentence, draws), None) for sentence in sentences(answer))
        return [edit for edit in firsts if edit]
