"""Finds email addresses and phone numbers, other than those of public helplines."""

import re
from collections.abc import Iterator

import phonenumbers
from phonenumbers import PhoneNumberType

from rewardsmith.curation.privacy.personal_numbers import is_arithmetic

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b")
_DIGITS = re.compile(r"(?:\+ ?)?\(?\d(?:[ ().-]{0,2}\d){6,14}(?!\d)")
_LONG = re.compile(r"\d(?:[ ().-]{0,2}\d){6}")
_INTRODUCTION = re.compile(
    r"\b(?:(?P<personal>my (?:\w+ )?(?:phone|mobile|cell)|(?:call|ring|text|reach|contact)"
    r" (?:me|him|her))|(?P<any>my number)|(?:tele)?phone|tel|mobile|cell|whatsapp|fax"
    r"|(?:call|text|reach|contact) us)"
    r"(?:[ _](?:number|no|is|at|on|back)\b){0,4}[ .:#*\"'=-]{0,6}\Z",
    re.IGNORECASE,
)
# Ten bare digits are more often a sum or an id, so a number must also look like a phone's.
_NORTH_AMERICAN = re.compile(
    r"(?<![\d.-])(?:\+?1[ .-]?)?(?:\([1-9]\d\d\)[ -]?|[1-9]\d\d[ .-])\d{3}[ .-]\d{4}(?![.-]?\d)"
)
_GROUPED = re.compile(r"\+ ?\d{1,3}(?:[ -]\(?\d+\)?|(?<=\))\d+){2,}")
_TERM_BEFORE = re.compile(r"(?:[\d)}\]=²³]|\b\d*[a-z]) ?\Z")
_HELPLINE = re.compile(
    r"(?:(?:help|hot|life|warm|crisis|advice) ?line|crisis (?:cent|supp|serv|text)|samaritans"
    r"|suicid|poison (?:control|cent))"
    # Once a person is mentioned, the number may be theirs.
    r"(?!.*(?:\b(?:I|my|me|his|him|her|caller|customer|client|patient)\b|['’]s (?:num|pho|mob)))",
    re.IGNORECASE | re.DOTALL,
)
_APPOSITION = re.compile(r"(?:, an? | \()[\w/ -]{0,30}(?:help|hot|life|crisis) ?line")
_HELPLINE_REACH = 120  # characters: a list gives a helpline's name, then a line about it
_SERVICES = (PhoneNumberType.TOLL_FREE, PhoneNumberType.SHARED_COST, PhoneNumberType.UAN)
# Where a number with no country code is looked up.
_REGIONS = ("US", "GB", "AU")


def emails(text: str) -> Iterator[tuple[int, int]]:
    for found in _EMAIL.finditer(text) if "@" in text else ():
        if not (found[0].startswith("git@") or _HELPLINE.search(found[0])):
            yield found.span()


def _is_service(number: str) -> bool:
    """Whether it is of a kind that only organisations have, such as toll-free."""
    found = (m for region in _REGIONS for m in phonenumbers.PhoneNumberMatcher(number, region))
    return any(phonenumbers.number_type(match.number) in _SERVICES for match in found)


def _international(text: str, found: re.Match[str]) -> Iterator[tuple[int, int]]:
    """Finds numbers after a plus sign. As that also adds, each must be valid or well grouped."""
    at = found.start()
    is_sum = _TERM_BEFORE.search(text, max(at - 8, 0), at) or is_arithmetic(text, *found.span())
    is_grouped = _GROUPED.fullmatch(found[0]) and not is_arithmetic(text, *found.span())
    if (is_grouped or not is_sum) and not re.fullmatch("[A-Za-z]", text[at - 1 : at]):
        leniency = phonenumbers.Leniency.POSSIBLE if is_grouped else phonenumbers.Leniency.VALID
        for match in phonenumbers.PhoneNumberMatcher(found[0], None, leniency):
            if match.raw_string.count(".") != 1:
                yield at + match.start, at + match.end


def phones(text: str) -> Iterator[tuple[int, int]]:
    if not _LONG.search(text):
        return
    spans = [m.span() for m in _NORTH_AMERICAN.finditer(text) if not is_arithmetic(text, *m.span())]
    for found in _DIGITS.finditer(text):
        label = _INTRODUCTION.search(text, max(found.start() - 40, 0), found.start())
        if label and label["any"] and found[0][0] != "0":  # "my number" also opens a riddle
            label = None
        if label and label["personal"]:
            yield found.span()
        elif label and found[0].count(".") != 1 and not is_arithmetic(text, *found.span()):
            spans.append(found.span())
        elif found[0][0] == "+":
            spans += _international(text, found)
    for start, end in spans:
        is_helpline = _HELPLINE.search(text, max(start - _HELPLINE_REACH, 0), start)
        if not (is_helpline or _APPOSITION.match(text, end) or _is_service(text[start:end])):
            yield start, end
