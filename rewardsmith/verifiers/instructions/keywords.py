"""Finds a given word or phrase in a reply, under each sensible reading."""

import html
import re
import unicodedata

# Thai, Lao, Burmese, Khmer, kana and Chinese characters, which put no space between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Hebrew, Arabic and Korean join particles to a word, so there too it has no sure edge.
_EDGELESS = f"{UNSPACED}\u0590-\u06ff\uac00-\ud7af"
# Unlike \w, this takes in the vowel signs of Indian scripts, and leaves out Markdown's underscore.
_LETTER = r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff])"
_SPACED_LETTER = rf"(?![{_EDGELESS}]){_LETTER}"
_ENDINGS = r"(?:e|e?s|e?d|ing|y|ie[sd]|i?est|i?ly)"
_LOOKALIKES = str.maketrans("‘’ʼ‐‑", "'''--")


def as_seen(text: str) -> str:
    """Removes accents, invisible characters, HTML entities and variant forms of signs."""
    text = re.sub(r"&#?\w{2,8};", lambda entity: html.unescape(entity[0]), text)
    text = unicodedata.normalize("NFKD", text).translate(_LOOKALIKES).replace("\r\n", "\n")
    text = re.sub("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFC", text)


def _loose_pattern(word: str) -> str:
    """Returns a pattern that allows emphasis inside a word, and any joint between words."""
    parts = (
        r"[*_~`\\]{0,3}".join(map(re.escape, part)) for part in re.split(r"[\s-]+", word) if part
    )
    return r"[\s*_~`>-]{0,8}".join(parts) or re.escape(word)


def word_patterns(word: str) -> list[re.Pattern[str]]:
    """Returns three patterns: the whole word, the same outside compounds, and any regular form."""
    literal = re.escape(word)
    start = "" if re.match(f"[{_EDGELESS}]", word) else f"(?<!{_SPACED_LETTER})"
    end = "" if re.match(f"[{_EDGELESS}]", word[-1]) else f"(?!{_SPACED_LETTER})"
    stem = re.sub(r"(?i)(?<=\w{3})(?:ies|e?s|ed|ing|e|y)$", "", word)
    forms = {word, word.casefold(), word.replace("ss", "ß")}
    whole = "|".join(sorted(map(_loose_pattern, forms)))
    inflected = rf"(?:{whole}|{_loose_pattern(stem)}){re.escape(stem[-1])}?{_ENDINGS}"
    # The singular of a plural counts, but the "car" of "care" is another word.
    singular = f"|{_loose_pattern(word[:-1])}" if len(word) > 3 and word[-1] in "sS" else ""
    return [
        re.compile(pattern, re.IGNORECASE)
        for pattern in (
            rf"{start}{literal}{end}",
            rf"{start}(?<!\w[-'’/.]){literal}{end}(?![-'’]\w|\.[a-z])",
            rf"{start}(?:{inflected}|{whole}{singular}){end}",
        )
    ]
