"""Detects the language of a text, with CLD2."""

import re
from functools import cache

import pycld2
from spellchecker import SpellChecker

UNKNOWN = "und"
OTHER = "mis"
"""Some language other than English."""
# CLD2 refuses control characters and non-characters.
_REFUSED = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef"
    + "".join(chr(plane << 16 | 0xFFFE) + chr(plane << 16 | 0xFFFF) for plane in range(17))
    + "]"
)
_RENAMED = {"un": UNKNOWN, "xx": UNKNOWN, "iw": "he", "jw": "jv"}
_ENGLISH_WORD = re.compile(
    r"\b(the|and|of|to|for|with|what|how|why|who|which|you|write|give|explain|list|about)\b",
    re.IGNORECASE,
)
# Code, TeX, and the names of functions and of variables belong to no language.
_NOTATION = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$(?!\d)|\\\(.*?\\\)|\\\[.*?\\\]|\\[A-Za-z]+"
    r"|(?<![A-Za-z])[A-Za-z]+(?=[(\d_^²³])|(?<=[\d_^])[A-Za-z]+"
    r"|\b(?:[A-Za-zΑ-ω]|d[txyz]|sin|cos|tan|log|ln|exp|lim|mod(?:ulo)?|gcd|lcm|sqrt)\b(?!')",
    re.DOTALL,
)
_WORD = re.compile(r"[^\W\d_²³¹¼½¾]+(?:'[a-z]+)?")
_PROSE = re.compile(r"(?:(?<!\S)[(\"'¿¡]*[A-Za-z]+(?:['’-][A-Za-z]+)*[)\"'.,:;?!]*(?:\s+|$)){3,}")
_ACCENTED = re.compile("[ß-öø-ɏ]")
_LOWER_CASE_WORD = re.compile(r"(?<![^\s'’¿¡])[a-zß-öø-ɏ]{2,}(?=[.,:;?!]?(?!\S))")
_LEAST_STRANGE, _STRANGE_SHARE = 3, 0.35
_ENGLISH_SHARE = 0.9  # of the letters; the rest allows for slips and for jargon


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker("en")


def _detect(text: str, **options: bool) -> str:
    _, _, found = pycld2.detect(_REFUSED.sub(" ", text), isPlainText=True, **options)
    code = str(found[0][1]).partition("-")[0]
    return _RENAMED.get(code, code)


def language_of(text: str) -> str:
    """Returns an ISO 639 code, or `und` for a text too short or too full of symbols to tell."""
    code = _detect(text)
    if code == UNKNOWN and not text.isascii():  # the script alone says a good deal
        letters = [character for character in text[:500] if character.isalpha()]
        if sum(not letter.isascii() for letter in letters) > len(letters) / 20:
            return _detect(text, bestEffort=True)
    return code


def prose_language(text: str) -> str:
    """Returns a language as `language_of` does, but with a dictionary's second opinion.

    CLD2 names a language for identifiers among numbers, and for English in capitals. So a text in
    ASCII must have words that are not English, and be mostly runs of plain words or have two such.
    Names and formulas also make it miss a language, which is then `OTHER`.
    """
    if (code := language_of(text)) in ("en", UNKNOWN):
        is_doubtful = code == UNKNOWN or (not text.isascii() and _ACCENTED.search(text))
        words = _LOWER_CASE_WORD.findall(text) if is_doubtful else []
        strange = sum(word not in _dictionary() for word in words)
        return OTHER if strange >= max(_LEAST_STRANGE, _STRANGE_SHARE * len(words)) else code
    if not (letters := "".join(_WORD.findall(text))).isascii():
        return code
    plain = _WORD.findall(" ".join(_PROSE.findall(text)))
    needed = 1 if 2 * len("".join(plain)) > len(letters) else 2
    return code if len(_dictionary().unknown(plain)) >= needed else UNKNOWN


def is_foreign(text: str) -> bool:
    """Whether the text is surely in another language than English."""
    return language_of(text) not in ("en", UNKNOWN)


def likely_language(text: str) -> str:
    """Returns a language as `language_of` does, but guesses where a text is too short to tell."""
    if (sure := language_of(text)) != UNKNOWN:
        return sure
    if _ENGLISH_WORD.search(text):
        return "en"
    return _detect(text, bestEffort=True)


def prompt_language(text: str) -> str | None:
    """Returns a prompt's language, or None for one that has no words, such as a bare sum.

    CLD2 goes by runs of letters, which mislead it in a few words beside a formula or a name. So a
    dictionary gives a second opinion on what it does not take for English.
    """
    if (guess := likely_language(text)) == "en":
        return guess
    prose = _NOTATION.sub(" ", text.replace("’", "'"))
    if not (words := _WORD.findall(prose)):
        return None
    known = [word for word in words if word.isascii() and word in _dictionary()]
    return "en" if len("".join(known)) >= _ENGLISH_SHARE * len("".join(words)) else guess
