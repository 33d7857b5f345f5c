"""Finds the values that a sentence implies without writing them as numbers.

These are too loose to make a reply right. They only keep it from being called wrong.
"""

import re
from math import factorial

from rewardsmith.verifiers.maths.notation import plain
from rewardsmith.verifiers.maths.number_words import ORDINALS, in_digits

_AMOUNTS = {
    "0": r"no|none|nothing|nobody|neither|nil|never|empty|impossible|for free|is free|unchanged|"
    r"(?:all|are|is) gone|r[au]ns? out|br(?:eaks?|oke) even|(?:not|\w+n't)(?: \w+){0,2} any\w*|"
    r"(?:not|\w+n't) change|(?:stays?|remains?) the same",
    "1": r"once|a single|certain|unique",
    "2": r"twice|doubl(?:e[sd]?|ing)|two-?fold|both|a couple",
    "3": r"thrice|tr(?:ip|eb)l(?:e[sd]?|ing)|three-?fold",
    "4": r"quadrupl(?:e[sd]?|ing)|four-?fold",
    "50%": r"half|halve[sd]|fifty-fifty",
    "1/3": r"a third",
    "25%": r"a (?:quarter|fourth)",
}
_PROPORTION = re.compile(
    r"(\d+)(?: [a-z]+)?(?:[ -](?:in|out of|of|to|over|per|for|every)[ -](?:every |the )?|:)(\d+)"
)
_LOSS = re.compile(
    r"(?i)\b(?:los[est]\w*|below|decreas\w+|drop\w*|f[ae]ll\w*|owes?|debt|deficit|down\w*|"
    r"negative|declin\w+|reduc(?:ed|tion)|shr[aiu]nk\w*|overdra\w+)\b"
)
# Too common to suggest a missing minus sign, but enough to explain one that is there.
_SHORTFALL = re.compile(
    r"(?i)%|\b(?:percent|change[sd]?|difference|discount|sav(?:es|ed|ings?)|less|fewer|short|"
    r"behind|cheaper|\w+er (?:by|than))\b"
)


def amounts_in_words(sentence: str) -> list[str]:
    """Returns amounts such as the 0 of "no apples" and the 2 of "it doubles"."""
    return [n for n, words in _AMOUNTS.items() if re.search(rf"(?i)\b(?:{words})\b", sentence)]


def implied_values(sentence: str) -> list[str]:
    """Returns amounts in words, ordinals, proportions such as "1 in 4", and factorials."""
    found = amounts_in_words(sentence)
    words = set(re.findall(r"[a-z]+", sentence.lower()))
    found += [str(n) for word, n in ORDINALS.items() if n <= 20 and word in words]
    found += [str(factorial(int(n))) for n in re.findall(r"(?<![\d.,])(\d\d?)!", sentence)]
    found += re.findall(r"\bor (\d[\d.]*%)", sentence)  # "0.1, or 10%" may answer 10.
    text = re.sub(r"(?i)\btwice\b", "2", re.sub(r"(?i)\bonce\b", "1", sentence[-400:]))
    for a, b in _PROPORTION.findall(in_digits(plain(text))):
        total = int(a) + int(b)
        shares = [(a, b), (a, total), (b, total)] if "odds" in words else [(a, b)]
        found += [a, *(f"{part}/{whole}" for part, whole in shares if int(whole))]
    return found


def opposites(sentence: str, values: list[str]) -> list[str]:
    """Returns the values with their signs changed, if the sentence speaks of a loss or change.

    A "loss of $5" may answer -5, and a change of -20% may answer "by how much did it fall?".
    """
    if not _LOSS.search(sentence):
        return [text[1:] for text in values if text[0] == "-" and _SHORTFALL.search(sentence)]
    return [text[1:] if text[0] == "-" else f"-{text}" for text in values]
