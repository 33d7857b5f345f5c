"""Finds identity, account and card numbers. python-stdnum knows their forms and check digits."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from stdnum import iban, luhn

# stdnum's schemes whose letters or punctuation tell them from other numbers.
_DISTINCT = """
    be.nn br.cpf ch.ssn cl.rut es.dni es.nie fi.hetu fr.nir ie.pps in_.pan it.codicefiscale kr.rrn
    mx.curp pk.cnic se.personnummer us.itin us.ssn
"""
# One in ten of all numbers of their length passes as these, so the text has to name the scheme.
_PLAIN = "au.tfn ca.sin de.idnr dk.cpr gb.nhs gb.utr in_.aadhaar nl.bsn pl.pesel ro.cnp"
# Numbers that go by their initials, which are a label only in capitals.
_INITIALS = "SIN|TFN|TIN|ITIN|UTR|BSN|PESEL|CPF|DNI|CURP|NRIC|HKID|IRD|USCIS|ИНН|СНИЛС"
_REACH = 40  # characters on either side of a number that can say what it is

# From the first of four or more digits, over capitals and digits in groups. It is no decimal.
_NUMBER = re.compile(
    r"\d(?<!\d\d)(?<!\d\.\d)(?=(?:[A-Z ./-]{0,6}\d){3})(?!\d*\.\d+(?![./-]?\d))"
    r"[A-Z\d]{0,33}(?:[ ./-][A-Z\d]{1,30}){0,8}(?![A-Za-z\d])"
)
_PREFIX = re.compile(r"(?<![A-Za-z\d])(?:[A-Z]{0,6}|[a-z]{2})\Z")
_LABEL = re.compile(
    r"(?<![a-z])(?:(?P<identity>social[ _](?:security|insurance)|national[ _](?:insurance|id)|ssn"
    r"|nino|passport|driv(?:er['’]?s?|ing)[ _]licen[cs]e|id(?:entity)?[ _]card|medica(?:re|id)|mrn"
    r"|aadhaar|(?:tax(?:payer)?|steuer|patient|member|student|employee|voter|government)[ _-]id"
    rf"|(?-i:{_INITIALS})|my (?-i:[A-Z]\w+ )?id|pas+[ae]port[eo]?|reisepass"
    r"|\w*ausweis|身份证|护照"
    r"|(?:id|identity|identification|ni|nhs|tax|insurance|policy|licen[cs]e|record)(?=[ _]?n))"
    r"|(?P<account>iban|(?P<short>sort[ _]code)|account|acct|a/c|routing|clabe|konto|cuenta"
    r"|compte|账[号户])|(?P<card>card|卡号))"
    r"(?P<numbered>[ _]?(?:number|nummer|num|no|nr|id)\b"
    r"(?: (?:at|for|with|on)(?: \w+){1,3} is)?| ?#)?"
    r"(?:[\s:=#*\"'’(,.：号码是为-]|\b(?:i?s|was|it|card|number|ist|lautet|est?|[èé])\b){0,8}"
    r"(?P<prefix>(?-i:[A-Z]{1,5})[ -]?)?\Z",
    re.IGNORECASE,
)
# The issuers' first digits, and the groups in which a card is printed.
_CARD = re.compile(
    r"(?=4|5[1-5]|2[2-7]|3[4-7]|6[025])\d{4}([ -]?)(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{5})"
)
_AMOUNT = re.compile(r"\d{4}([./-])\d\d\1\d\d|\d\d?([./-])\d\d?\2\d{4}|\d{4}-\d{4}")
_CURRENCY = re.compile(r" ?(?:dollars|euros|pounds|rupees|[$€£])")
_SIGN_BEFORE = re.compile(
    r"(?:[\d)}] ?(?:[+*×÷·^=≈]|\\times|\\cdot|x )"
    r"|(?:[Cc]alculate|[Cc]ompute|[Ee]valuate|[Ss]ubtract):?|(?:product|difference) is) ?[(-]?\Z"
)
_SIGN_AFTER = re.compile(r"\.\d|\)? ?(?:[+*×÷·^=≈]|\\times|\\cdot| x) ?[(-]?\d| ?= ?[?<$-]")
_MATHS = re.compile(
    r"[×÷≈^\\]|\d ?[-+*/] \d|\b(?:answer|calculate|compute|digits|divi[ds]\w+|equals?"
    r"|factor\w*|minus|mod(?:ulo)?|multipl\w+|plus|prime|remainder|result|root|squared?|sum|times)\b",
    re.IGNORECASE,
)
_PAYMENT = re.compile(r"card|visa|amex|charg|pay|paid|bill|bank|cvv|expir", re.IGNORECASE)


def is_arithmetic(text: str, start: int, end: int) -> bool:
    """Whether a sign joins this span to another number. A dash or a slash may only separate two."""
    return bool(
        _SIGN_BEFORE.search(text, max(start - 16, 0), start) or _SIGN_AFTER.match(text, end)
    )


@cache
def _schemes(names: str) -> dict[str, Any]:
    """Loads stdnum's modules, by what people call their numbers."""
    return {name.partition(".")[2]: import_module(f"stdnum.{name}") for name in names.split()}


@lru_cache(4096)
def _schemes_printed_as(shape: str) -> list[Any]:
    """Returns the schemes that punctuate a number of this length in this way."""
    schemes = (scheme for scheme in _schemes(_DISTINCT).values() if hasattr(scheme, "format"))
    digits = re.sub(r"\D", "", shape)
    return [scheme for scheme in schemes if digits != shape and scheme.format(digits) == shape]


def _is_valid(number: str, schemes: Iterable[Any]) -> bool:
    try:
        return any(scheme.is_valid(number) for scheme in schemes)
    except KeyError:  # from cn.ric, for a county that does not exist
        return False


def _labelled(text: str, start: int, number: str) -> tuple[int, str] | None:
    """Returns the start and kind of a labelled number. A mistyped one is just as private."""
    label = _LABEL.search(text, max(start - _REACH - 10, 0), start)
    if not label or _AMOUNT.fullmatch(number) or _CURRENCY.match(text, start + len(number)):
        return None
    kind = next(name for name in ("identity", "account", "card") if label[name])
    # "Her account is 2500000" gives a balance.
    is_plain = label["numbered"] or label["short"] or kind == "identity"
    fewest = 6 if is_plain else 8 if kind == "account" else 13
    if sum(map(str.isalnum, number)) < fewest:
        return None
    return label.start("prefix") if label["prefix"] else start, kind


def _is_identity(number: str, near: str) -> bool:
    known = _schemes(_DISTINCT + _PLAIN)
    # A short name counts only in capitals, as "sin" and "pan" are words.
    words = {word.lower() for word in re.findall("[A-Za-z]{4,}|[A-Z]{3}", near)}
    if _is_valid(number, (known[name] for name in words & known.keys())):
        return True
    if re.fullmatch(r"\d{17}[\dX]", number):  # it has a place and a birth date to check, too
        return _is_valid(number, _schemes("cn.ric").values())
    if number.isupper() and " " not in number:
        return _is_valid(number, _schemes(_DISTINCT).values())
    return _is_valid(number, _schemes_printed_as(re.sub(r"\d", "1", number)))


def _kind(number: str, near: str) -> str | None:
    if number[:2].isalpha() and iban.is_valid(number, check_country=False):
        return "account"
    is_card = _CARD.fullmatch(number) and luhn.is_valid(re.sub(r"\D", "", number))
    kind = "card" if is_card else "identity" if _is_identity(number, near) else None
    # Check digits fit by chance, so a number that could be an amount or a difference needs more.
    is_doubtful = kind and re.fullmatch(r"\d+-?\d+", number) and not _PAYMENT.search(near)
    return None if is_doubtful and _MATHS.search(near) else kind


def find(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields the start, end and kind of each personal number."""
    position = 0
    while found := _NUMBER.search(text, position):
        position = found.start() + len(found[0].partition(" ")[0])
        head = _PREFIX.search(text, max(found.start() - 6, 0), found.start())
        if not head or sum(map(str.isalnum, run := head[0] + found[0])) < 6:
            continue
        start, near = head.start(), text[max(head.start() - _REACH, 0) : found.end() + _REACH]
        # An expiry date or another number may follow, so it can end at any space.
        ends = [len(run), *(i for i in reversed(range(len(run))) if run[i] == " ")]
        for end in ends:
            is_candidate = end >= 8 and not is_arithmetic(text, start, start + end)
            if is_candidate and (kind := _kind(run[:end], near)):
                yield start, (position := start + end), kind
                break
        else:
            if label := _labelled(text, start, run):
                yield label[0], (position := found.end()), label[1]
