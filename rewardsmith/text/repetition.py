"""Detects a model that has fallen into a loop."""

import re
import zlib

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_RUN, _LONG = 8, 400
# Lyrics and forms repeat a good deal, and loops go on until little else is left.
_MOST_REPEATED = 0.4


def words_of(text: str) -> list[str]:
    """Returns a text's words in lower case. A Chinese or Japanese character counts as one."""
    return _WORD.findall(text.lower())


def loops(text: str) -> bool:
    """Whether over 40% of the text's eight-word runs are repeats, or it packs to almost nothing."""
    if len(text) >= _LONG and len(zlib.compress(text.encode("utf-8", "replace"))) < len(text) / 16:
        return True
    words = words_of(text)
    runs = list(zip(*(words[i:] for i in range(_RUN)), strict=False))
    return len(runs) >= _RUN and 1 - len(set(runs)) / len(runs) > _MOST_REPEATED
