"""Finds and masks private data: credentials, contact details, and a person's numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rewardsmith.curation.privacy import addresses, contacts, personal_numbers

# Every repeat is bounded, so that a megabyte of one character takes linear time.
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
_NOT_A_SECRET = re.compile(r"[A-Za-z_.-]+[.!?)}*`]*|.*[(\[<{].*|(?:\$|```).*|[*x.]+")
# Substring tests are many times faster than the two patterns, and spare most texts both.
_LABEL_PARTS = ("pass", "pwd", "secret", "key", "token")
_TOKEN_PARTS = ("-", "_", "://", "Bearer ", "AKIA", "ASIA", "AIza", "eyJ", ":AA")
# Word processors and models put these between digits.
_TYPOGRAPHIC = re.compile("[\xa0\u2009\u202f\u2010-\u2013]")
_DIGIT = re.compile(r"\d")


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


def credentials(text: str) -> Iterator[Finding]:
    """Finds keys of known shapes, and whatever follows a label such as `password:`."""
    if any(map(text.__contains__, _TOKEN_PARTS)):
        yield from (Finding(*m.span(), "credential") for m in _TOKEN.finditer(text))
    if any(map(text.lower().__contains__, _LABEL_PARTS)):
        labelled = (m for m in _LABELLED.finditer(text) if not _NOT_A_SECRET.fullmatch(m[1]))
        yield from (Finding(*m.span(1), "credential") for m in labelled)


def find(text: str) -> list[Finding]:
    """Returns all private data in a text, in order of position."""
    found = [*credentials(text), *(Finding(*span, "email") for span in contacts.emails(text))]
    if _DIGIT.search(text):
        text = _TYPOGRAPHIC.sub(lambda sign: " " if sign[0].isspace() else "-", text)
        found += (Finding(*number) for number in personal_numbers.find(text))
        found += (Finding(*span, "phone") for span in contacts.phones(text))
        found += (Finding(*span, "address") for span in addresses.find(text))
    return sorted(found)


def mask(text: str, found: list[Finding]) -> str:
    parts, done = [], 0
    for start, end, kind in found:
        if start >= done:
            parts += [text[done:start], f"[{kind.upper()}]"]
        done = max(done, end)
    return "".join(parts) + text[done:]
