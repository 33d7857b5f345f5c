"""Finding email addresses, phone numbers, card numbers and credentials."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import phonenumbers

# Every repeat is bounded, so that a megabyte of one character takes linear time.
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b")
_TOKEN = re.compile(
    r"\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}"
    r"|github_pat_\w{30,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,}|xox[abprs]-[\w-]{10,}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{10,2000}\.[\w-]{10,8000}\.[\w-]{10,}|\d{8,10}:AA[\w-]{30,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}KEY-----|\Z)"
    r"|(?<=://)[^\s:/@]{1,64}:[^\s/@]{3,128}(?=@)"
    r"|(?<=Bearer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}"
)
_LABELLED = re.compile(
    r"(?:pass(?:word|wd|phrase)|pwd|secret(?:[_ ]?(?:access[_ ]?)?key)?|api[_ -]?key"
    r"|access[_ ]?token"
    r"|auth[_ ]?token)[\"']?\s{0,3}(?:[:=]|\bis\b:?)\s{0,3}[\"']?([^\s\"',;]{6,200})",
    re.IGNORECASE,
)
# A name or a call after `password =` is code, and a word after "the secret is" is prose.
_NOT_A_SECRET = re.compile(r"[A-Za-z_.-]+[.!?)]*|.*[(\[<{].*|\$.*|[*x.]+")
_LONG_NUMBER = re.compile(r"\d(?:[ ().\xa0/-]{0,2}\d){6}")
_CARD = re.compile(
    r"(?<!\d)(?<!\d\.)(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|3[47]\d\d|6[025]\d\d)(?:[ -]?\d){11,15}"
)
_SHORTEST_CARD = 15
_INTRODUCED_PHONE = re.compile(
    r"\b(?:(?:tele)?phone|tel|mobile|cell|whatsapp|fax|(?:call|text|reach|contact) (?:me|us|him"
    r"|her))\b"
    r"(?: (?:number|no|is|at|on)\b)*[ .:#-]{0,4}(\+?\(?\d(?:[ ().-]{0,2}\d){6,14})(?!\d)",
    re.IGNORECASE,
)
_WRITTEN_AS_PHONE = re.compile(r"\+.*|(1[ .-])?\(?\d{3}(\) ?|[ .-])\d{3}[ .-]\d{4}.*")


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _cards(text: str) -> Iterator[Finding]:
    """An expiry date or a security code may follow, so the number can end at any separator."""
    for found in _CARD.finditer(text):
        start = found.start()
        for end in range(found.end(), start + _SHORTEST_CARD - 1, -1):
            digits = re.sub(r"\D", "", text[start:end])
            ends_here = text[end - 1].isdigit() and not text[end : end + 1].isdigit()
            if ends_here and len(digits) >= _SHORTEST_CARD and _passes_luhn(digits):
                yield Finding(start, end, "card")
                break


def _numbers(text: str) -> Iterator[Finding]:
    yield from _cards(text)
    yield from (Finding(*m.span(1), "phone") for m in _INTRODUCED_PHONE.finditer(text))
    # Ten bare digits are more often a sum or an id, so a number must also look like a phone's.
    for found in phonenumbers.PhoneNumberMatcher(text, "US", phonenumbers.Leniency.POSSIBLE):
        if _WRITTEN_AS_PHONE.fullmatch(found.raw_string):
            yield Finding(found.start, found.end, "phone")


def find(text: str) -> list[Finding]:
    """In order of position."""
    found = [Finding(*m.span(), "credential") for m in _TOKEN.finditer(text)]
    labelled = (m for m in _LABELLED.finditer(text) if not _NOT_A_SECRET.fullmatch(m[1]))
    found += (Finding(*m.span(1), "credential") for m in labelled)
    if "@" in text:
        found += (Finding(*m.span(), "email") for m in _EMAIL.finditer(text))
    if _LONG_NUMBER.search(text):
        found += _numbers(text)
    return sorted(found)


def mask(text: str, found: list[Finding]) -> str:
    parts, done = [], 0
    for start, end, kind in found:
        if start >= done:
            parts += [text[done:start], f"[{kind.upper()}]"]
        done = max(done, end)
    return "".join(parts) + text[done:]
