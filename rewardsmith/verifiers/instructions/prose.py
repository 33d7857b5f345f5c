"""Splits a reply into words, sentences and paragraphs, under each sensible reading.

One way of splitting a reply is called a cut. Most functions here return a list of cuts.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from rewardsmith.text.sentences import sentence_spans

LIST_MARKER = re.compile(r"^[ \t]*(?:\d{1,3}[.)]|[*•+-])[ \t]+", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_ALPHANUMERIC = re.compile(r"[^\W_]")
# The marks that join a word's parts: "don't" and "1,000" always, "well-known" and "U.S." arguably.
_HYPHENATED = re.compile(r"[^\W_]+(?:(?:['.‑-]|(?<=\d)[,:](?=\d))[^\W_]+)*")
_UNHYPHENATED = re.compile(r"[^\W_]+(?:(?:'|(?<=\d)[.,:](?=\d))[^\W_]+)*")
_TRIMMED = re.compile(r"[^\W_](?:.*[^\W_])?")

_CLOSERS = "\"'”’)]*_"
_STOP = re.compile(r"""(?:[.?!…]["'”’)\]*_]{0,4}\s|[。？！।؟])""")
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e)$", re.IGNORECASE)
_NEXT_WORD = re.compile(r"\W{0,8}(\w)")
# spaCy's tokenizer takes quadratic time on a long run without a space.
_UNBROKEN = re.compile(r"(?<!\S)\S{100,}")

_HEADING = re.compile(r"#{1,6}\s.*|<<.*>>|\*\*[^*]*[^*.]\*\*:?")
_RUN_IN_LABEL = re.compile(r"\*\*[^*\n]{1,60}(?::\*\*|\*\*:)")
_TITLE_WORDS = 8
_PREAMBLE = re.compile(
    r"(?:sure|certainly|of course|absolutely|okay|great question)[!.]"
    r"|[^\n]{0,200}:[ \t]*\n"
    r"|(?:sure|certainly|of course|absolutely|okay|here)\b[^\n]{0,200}\n",
    re.IGNORECASE,
)
_AFTERWORD = re.compile(
    r"[*_]*(?:\(|note\b|let me know|i hope|hope this|feel free|would you like)", re.IGNORECASE
)


class Segment(NamedTuple):
    """A sentence or a paragraph, with its words in lower case."""

    text: str
    words: list[str]


def has_words(text: str) -> bool:
    return bool(_ALPHANUMERIC.search(text))


def _split_at_spaces(text: str) -> list[str]:
    return [found[0] for part in text.split() if (found := _TRIMMED.search(part))]


def _segments(cuts: Iterable[Iterable[str]]) -> list[list[Segment]]:
    distinct = dict.fromkeys(tuple(text.strip() for text in cut if has_words(text)) for cut in cuts)
    splitters: tuple[Callable[[str], list[str]], ...] = (
        _HYPHENATED.findall,
        _UNHYPHENATED.findall,
        _split_at_spaces,
    )
    return [
        [Segment(text, split(text.lower().replace("’", "'"))) for text in cut]
        for cut in distinct
        for split in splitters
    ]


def split_words(texts: Iterable[str]) -> list[list[Segment]]:
    """Splits each text that has words into them, once for each reading of what a word is."""
    return _segments([texts])


@lru_cache(maxsize=256)  # the readings of one reply share most of their lines
def split_by_spacy(text: str) -> tuple[str, ...]:
    text = _UNBROKEN.sub(lambda run: f"{run[0][:50]}{run[0][-50:]}", text)
    text = text.encode(errors="replace").decode()
    return tuple(text[start:end] for start, end in sentence_spans(text))


def split_at_stops(text: str, *, before_lowercase: bool = False) -> list[str]:
    """Splits sentences by a plain rule.

    Unlike spaCy, it ends a sentence at "vitamin C." and runs on after '"Why?" she asked'.
    """
    found, start = [], 0
    for stop in _STOP.finditer(text):
        following = _NEXT_WORD.match(text, stop.end())
        if following and following[1].islower() and not before_lowercase:
            continue
        if not _ABBREVIATION.search(text[max(0, stop.start() - 6) : stop.start()]):
            found.append(text[start : stop.end()])
            start = stop.end()
    return [sentence for sentence in (*found, text[start:]) if has_words(sentence)]


def _without_headings(text: str) -> str:
    lines = ("" if _HEADING.fullmatch(line.strip()) else line for line in text.split("\n"))
    return _RUN_IN_LABEL.sub("", "\n".join(lines))


def _is_fragment(line: str) -> bool:
    """Whether a line is like a plain title, a greeting or a signature."""
    ends_sentence = line.rstrip().rstrip(_CLOSERS).endswith(tuple(".?!…"))
    return has_words(line) and not ends_sentence and len(line.split()) <= _TITLE_WORDS


def without_titles(text: str) -> str:
    """Blanks short, marked headings, which nobody counts as sentences or paragraphs.

    Otherwise no reply with a heading could be right, which a reward model could exploit.
    """
    lines = text.split("\n")
    return "\n".join("" if _HEADING.fullmatch(s.strip()) and _is_fragment(s) else s for s in lines)


def bodies(response: str) -> list[str]:
    """Returns the reply with and without its headings and the chat around it."""
    whole = response.strip().replace("\r\n", "\n")
    starts = [whole, whole[found.end() :]] if (found := _PREAMBLE.match(whole)) else [whole]
    texts = list(starts)
    for text in starts:
        before, _, last = text.rpartition("\n")
        if _AFTERWORD.match(last):
            texts.append(before)
    bare = [_without_headings(text) for text in texts]
    full = ["\n".join("" if _is_fragment(s) else s for s in text.split("\n")) for text in bare]
    return [whole, *(t for t in dict.fromkeys(texts + bare + full) if t != whole and has_words(t))]


def sentences(response: str) -> list[list[Segment]]:
    """Returns a reply's sentences under each reading."""
    cuts = []
    for body in bodies(without_titles(response)):
        text = LIST_MARKER.sub("", body)
        lines = [line for line in text.split("\n") if has_words(line)]
        cuts += [
            [s for line in lines for s in split_at_stops(line)],
            [s for line in lines for s in split_by_spacy(line)],
            [s for block in blocks(text) for s in split_at_stops(block)],
        ]
    return _segments(cuts)


def blocks(text: str) -> list[str]:
    """Returns the stretches of text between blank lines."""
    return [block for block in _BLANK_LINE.split(text) if has_words(block)]


def _with_lists_attached(parts: list[str]) -> list[str]:
    groups: list[list[str]] = []
    for block in parts:
        if groups and LIST_MARKER.match(block.lstrip("\n")):
            groups[-1].append(block)
        else:
            groups.append([block])
    return ["\n".join(group) for group in groups]


def paragraphs(response: str) -> list[list[Segment]]:
    """Returns a reply's paragraphs under each reading. A list may join the one before it."""
    cuts = []
    for body in bodies(without_titles(response)):
        parts = blocks(body)
        cuts += [parts, _with_lists_attached(parts)]
        if len(parts) == 1:  # single line breaks are all that the reply has
            cuts.append(body.split("\n"))
    return _segments([LIST_MARKER.sub("", text) for text in cut] for cut in cuts)
