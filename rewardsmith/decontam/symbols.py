"""Tells a short item from a text with the same words, whose symbols make it another question."""

import re
from collections import Counter

from rewardsmith.text import spelling
from rewardsmith.text import tokens as tk

# In a longer item the words prove the leak, as they do when its numbers are changed.
_MOST_CHARACTERS = 120
# Markdown, the delimiters of formulas, brackets and quotes differ between copies of one text.
_MARKUP = re.compile(r"\*\*|[_`$\\]")
_SENTENCE_MARKS = re.compile(r"(?<!\s)[.?!]+(?![=\w])")
_SYMBOL = re.compile(r"[-+*/%^=<>&|~@#?!.]")
_SUFFIX = re.compile(r"\+\+|#(?!#)|♯")  # as in C++ and F#
_PUNCTUATION = re.compile(r"[^\w\s]")


def _gaps(text: str, span: tuple[int, int]) -> tuple[list[int], list[str]]:
    """Returns the words of a span, and what follows each of them."""
    suffix = _SUFFIX.match(text, span[1])
    text = spelling.respelled(text[span[0] : suffix.end() if suffix else span[1]]).text
    tokens = tk.tokenize([text]).all
    ends = zip(tokens["end"].tolist(), [*tokens["start"][1:].tolist(), len(text)], strict=False)
    return tokens["word"].tolist(), [text[start:end] for start, end in ends]


def _symbols(gap: str) -> Counter[str]:
    """Lists the symbols between two words. Those at the start of a line are bullets."""
    bare = _SENTENCE_MARKS.sub("", _MARKUP.sub("", gap.partition("\n")[0]))
    return Counter(_SYMBOL.findall(bare))


def differ(text: str, span: tuple[int, int], item: str, item_span: tuple[int, int]) -> bool:
    """Says whether the spans have the same words, and one symbol stands in the place of another.

    A symbol that is merely missing proves nothing, as copies lose punctuation. The exception is
    one that ends a name, in a text that has kept other punctuation.
    """
    if item_span[1] - item_span[0] > _MOST_CHARACTERS:
        return False
    (ours, our_gaps), (theirs, their_gaps) = _gaps(text, span), _gaps(item, item_span)
    if ours != theirs:
        return False
    is_punctuated = bool(_PUNCTUATION.search(text))
    for gaps in zip(our_gaps, their_gaps, strict=True):
        first, second = map(_symbols, gaps)
        suffixes = {found and found[0] for found in map(_SUFFIX.match, gaps)}
        if (first - second and second - first) or (is_punctuated and len(suffixes) > 1):
            return True
    return False
