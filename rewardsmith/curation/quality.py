"""Computes the built-in quality score, which tells a request from noise."""

import re
import unicodedata

from rewardsmith.text.repetition import words_of

_ENOUGH_WORDS = 8
_LONGEST_WORD = 40  # letters; German compounds pass 30
# A whole request says enough for the default `minimum` of 0.5, however few its words.
_WHOLE_REQUEST = 0.6
_FORMULA = re.compile(r"[\w)}] ?[-+−*×·/÷^=<>] ?[-−( ]*\d|\\[a-z]{2,}|(?:\d{1,9}, -?){3}")
_SIGNS = frozenset("+-−*×·/÷^=<>()[]{}$\\")
_ASKS = re.compile(
    r"\w\W+\w.*[?？؟]\Z|\A\W*(?:wh(?:at|o|y|en|ere|ich)|how|define|explain|describe|summari[sz]e"
    r"|compare|name|list|write|draft|compose|create|make|give|tell|suggest|recommend|translate|spell"
    r"|solve|calculate|compute|evaluate|simplify|factor\w*|expand|integrate|differentiate|derive"
    r"|prove|find|convert|estimate|implement|analy[sz]e|discuss|outline|plan|design"
    r"|complete|determine|(?:is|are|does|can)\W+\w+)\b\W+\w",
    re.IGNORECASE | re.DOTALL,
)
_THREE_WORDS = re.compile(r"[^\W\d]{2},? [^\W\d]{2,},? [^\W\d]{2}")


def _score(text: str) -> float:
    words = words_of(text)[:200]
    if not words:
        return 0.0
    has_formula = bool(_FORMULA.search(text))
    substance = min(len(words) / _ENOUGH_WORDS, 1)
    if substance < _WHOLE_REQUEST and (has_formula or _ASKS.search(text.strip()[:200])):
        substance = _WHOLE_REQUEST
    # Ordinary prose of this length has over half its words distinct, and code over a third.
    # Formulas and Indic scripts fall into a few letters that recur, so count by spaces too.
    spaced = text.lower().split()[:200]
    distinct = max(len(set(words)) / len(words), len(set(spaced)) / max(len(spaced), 50))
    variety = min(distinct / 0.35, 1)
    visible = "".join(text.split())
    # Letters, digits, and the marks that are the vowels of Indic scripts.
    meaningful = sum(unicodedata.category(character)[0] in "LNM" for character in visible)
    if has_formula:  # which has up to two signs for each number
        meaningful += min(sum(character in _SIGNS for character in visible), 2 * meaningful)
    legible = min(meaningful / len(visible) / 0.5, 1)
    unbroken = sum(len(word) for word in words if len(word) <= _LONGEST_WORD) / sum(map(len, words))
    return substance * variety**2 * legible * unbroken


def plain_quality(text: str) -> float:
    """Scores from 0 to 1 whether a prompt says enough, in varied words and not just symbols.

    A grid, a table or a drawing takes nothing from the sentences that come with it.
    """
    if (score := _score(text)) == 1:
        return score
    prose = "\n".join(filter(_THREE_WORDS.search, text.splitlines()))
    return round(max(score, _score(prose)), 3)
