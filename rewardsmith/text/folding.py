"""Builds a table that folds case, width, accents, invisible marks and look-alike letters."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SEPARATOR, LETTER, DIGIT, IDEOGRAPH = range(4)
# Beyond the table lie rare ideographs, then invisible tags.
TABLE_SIZE = 0x20000
LAST_IDEOGRAPH = 0x3FFFF

# Scripts that put no spaces between words, where each character has to be a token.
_UNSPACED = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x2E80, 0x312F),  # radicals, kana, Bopomofo
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
)
# Accents, Hebrew and Arabic vowel points, kana voicing, variation selectors.
_OPTIONAL_MARKS = (
    (0x300, 0x36F),
    (0x591, 0x5C7),
    (0x64B, 0x65F),
    (0x3099, 0x309A),
    (0xFE00, 0xFE0F),
)
_LOOK_ALIKES = str.maketrans("авекмнорстхуіјѕαβεικνορτχı", "abekmhopctxyijsabeikvoptxi")
_SENTENCE_ENDS = dict.fromkeys(map(ord, "。।؟۔։።။។"), ord("!"))


class Folding(NamedTuple):
    """Character `c` folds to `codes[starts[c]:starts[c + 1]]`, whose classes are in `classes`."""

    starts: NDArray[np.int32]
    codes: NDArray[np.int32]
    classes: NDArray[np.uint8]


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


def _fold(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    if parts != character or category == "Mn":
        parts = "".join(part for part in parts if not _within(part, _OPTIONAL_MARKS))
    return parts.translate(_LOOK_ALIKES).translate(_SENTENCE_ENDS)


@cache
def folding() -> Folding:
    """Builds the table from Python's Unicode data. ASCII folds to one code each, at its index."""
    folded = [chr(code) for code in range(TABLE_SIZE)]
    kinds = np.array([ord(unicodedata.category(character)[0]) for character in folded])
    for code, character in enumerate(folded):
        is_plain = unicodedata.category(character) in ("Lo", "Cn", "Co", "Cs")
        if not is_plain or not unicodedata.is_normalized("NFKD", character):
            folded[code] = _fold(character)
    codes = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), "<i4").copy()
    is_letter = np.isin(kinds, [ord("L"), ord("M"), ord("N")])
    by_code = np.where(is_letter, LETTER, SEPARATOR).astype(np.uint8)
    for low, high in _UNSPACED:
        by_code[low : high + 1][is_letter[low : high + 1]] = IDEOGRAPH
    by_code[ord("0") : ord("9") + 1] = DIGIT
    classes = np.where(codes < TABLE_SIZE, by_code[codes % TABLE_SIZE], IDEOGRAPH)
    starts = np.concatenate([[0], np.cumsum([len(parts) for parts in folded])])
    return Folding(starts.astype(np.int32), codes, classes.astype(np.uint8))
