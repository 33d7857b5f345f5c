"""Detects the words and signs beside a value that change it, bound it or deny it.

None of them is worked out. "Fewer than 7" and "4 factorial" are simply not read.
"""

import re

_COMPARED = r"more|less|fewer|greater|smaller|larger|bigger|higher|lower"
_FUNCTION = (
    r"multiple|divisor|factor|power|root|square|cube|reciprocal|inverse|opposite|negat\w+|"
    r"complement|conjugate|factorial|log\w*|(?:co)?sine|tangent|half|third|quarter|digit|"
    r"permutation|exception"
)
# The ">" of an arrow, a tag or a quotation compares nothing.
_SIGN = r"<|(?<=[\w)] )>|(?<=\b[a-z])>|\\(?:[lg]e|ne|[lg]t|not\w*|neg)|!="
_DENIED_OR_BOUNDED = (
    r"(?:\bnot|n't|\bnever|\bcannot|\bunlikely|\b(?:reject|discard|ignore)(?: [a-z] ?=)?)"
    r"(?: (?:be|equal|to|have|make))*"
    r"|\b(?:than|between|except(?: for)?|excluding|besides|apart from|instead of|exceeds?|"
    r"at (?:most|least)|(?<!add )(?<!adds )up to|or equal to|(?:ing|s|all) but|"
    r"(?:is|are|be|ha(?:s|ve)|just|well)(?: \w+ly)? (?:over|under|above|below|beyond|within))"
)
_OPERATED_ON = (
    rf"\b(?:(?:{_FUNCTION})s? of|twice|thrice|double|triple|half|root|minus|(?<!the )point|past|"
    r"(?:divisible|divided|multiplied) by|(?:co)?prime to|divides|power|"
    r"(?<!')[b-z] (?:plus|times|over))"
)
_BEFORE = re.compile(rf"(?i)(?:{_DENIED_OR_BOUNDED}|{_OPERATED_ON}|{_SIGN}|(?:\bis|=) -) ?$")
# Such a word changes a number wherever it stands among the nouns that follow.
CHANGES = (
    r"squared|cubed|root|factorial|doubled|tripled|halved|reversed|inverted|negated|excluded|"
    r"onwards?|upwards?|recurring|repeating|choose|mod(?:ulo)?|pie|per mille?|grand|score|[bm]n|"
    r"tens|halves|(?:hundred|thousand|lakh|crore|(?:m|b|tr)illi(?:on|ard))\w*|[十百千万亿]"
)
# "The 8th prime" is 19, whereas "the 8th day" answers 8.
NTH_VALUE = r"(?:st|nd|rd|th) (?:\w+ )?(?:prime|power|root|multiple|number|integer|term|digit)\b"
_AFTER = re.compile(
    rf"(?i) ?(?:{CHANGES}|at (?:most|least)|below (?:zero|0)|(?:negative|exclusive)(?! \w)|"
    rf"{NTH_VALUE}|to the (?:\w+ )?(?:power|\w+th)|"
    r"(?:plus|minus|over|of|times as \w+ as) [b-z]\b(?!-)|"
    r"times (?:the|its|itself|[a-z]\b)|(?:raised|divided|multiplied) (?:to|by)|"
    rf"(?:in )?(?:base|binary|octal|hex\w*)|(?:{_COMPARED}) than (?:[a-z]\b(?! \w)|\d)|"
    rf"(?:[a-z]+ )?(?:or|and) (?:{_COMPARED}|above|below|up|over|under|beyond|so(?! on| \w+ \w)|"
    r"its \w+(?![\w ])|a (?:quarter|third|bit))|"
    r"(?:is|was|does|would be|would|can)(?: ?not|n't| wrong| incorrect| impossible| too)|fails)\b"
)


def is_qualified(before: str, after: str) -> bool:
    """Whether the plain text around a value says something other than that value."""
    return bool(_BEFORE.search(before[-60:]) or _AFTER.match(after))
