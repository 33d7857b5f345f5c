"""Finds what must stay whole in a paragraph: code, formulas, links, emphasis and quotes."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise

Span = tuple[int, int]

_TICKS = re.compile(r"(\\*+)(`*)")
_ESCAPE = re.compile(r"\\[!-/:-@\[-`{-~]")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*+)[^<>]*+>")
_DOLLAR = re.compile(r"(?<!\\)\$")
_RUN = re.compile(r"\*+|_+|~~+")
_OPENERS = {
    closer: opener
    for opener, closer in ("()", "[]", "{}", "“”", "‘’", "«»", "「」", "『』", "《》", "【】")
}
_MARK = re.compile("[" + re.escape("".join([*_OPENERS, *_OPENERS.values()]) + "（）\"'") + "]")
_WIDE = {"（": "(", "）": ")"}
_BREAK = re.compile(r"[\r\n]|\Z")


class Cover:
    """The union of some spans."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        for start, end in sorted(spans):
            if self.ends and start < self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            else:
                self.starts.append(start)
                self.ends.append(end)

    def touches(self, start: int, end: int) -> bool:
        latest = bisect_left(self.starts, end) - 1
        return latest >= 0 and self.ends[latest] > start

    def holds(self, offset: int) -> bool:
        """Whether a span has characters on both sides of the offset."""
        return self.touches(offset, offset)


def blanked(text: str, spans: Iterable[Span]) -> str:
    """Overwrites the spans with punctuation that means nothing in Markdown."""
    cover, pieces, done = Cover(spans), [], 0
    for start, end in zip(cover.starts, cover.ends, strict=True):
        pieces += [text[done:start], "·" * (min(end, len(text)) - start)]
        done = end
    return "".join(pieces) + text[done:]


def code_spans(text: str) -> Iterator[Span]:
    if "`" not in text:
        return
    runs = [(*found.span(2), len(found[1]) % 2) for found in _TICKS.finditer(text) if found[2]]
    by_width: dict[int, list[int]] = {}
    for start, end, _ in runs:
        by_width.setdefault(end - start, []).append(start)
    done = 0
    for start, end, escaped in runs:
        # A backslash takes one tick from an opening run, and none from a closing run.
        width = end - start - escaped
        closers = by_width.get(width, [])
        if start >= done and (i := bisect_left(closers, end)) < len(closers):
            done = closers[i] + width
            yield start + escaped, done


def _formulas(text: str) -> Iterator[Span]:
    opened = None
    for found in re.finditer(r"\\[()]", text):
        if opened is None and found[0] == "\\(":
            opened = found.start()
        elif opened is not None and found[0] == "\\)":
            yield opened, found.end()
            opened = None
    if opened is not None:
        yield opened, len(text) + 1
    done = 0
    for start, end in pairwise(found.start() for found in _DOLLAR.finditer(text)):
        follows = text[end + 1 : end + 2]
        opens_another = follows.isdigit() or (text[end - 1].isspace() and follows.strip())
        is_price = text[start + 1].isdigit() and opens_another
        if start >= done and not is_price:
            done = end + 1
            yield start, done


def _elements(text: str) -> Iterator[Span]:
    waiting: dict[str, int] = {}
    for found in _TAG.finditer(text):
        yield (waiting.pop(found[2], found.start()) if found[1] else found.start()), found.end()
        if not found[1]:
            waiting.setdefault(found[2], found.start())


def _around(text: str, found: re.Match[str]) -> tuple[str, str]:
    start, end = found.span()
    return text[start - 1] if start else " ", text[end : end + 1] or " "


def _flanks(inner: str, outer: str) -> bool:
    def is_word(char: str) -> bool:
        return not char.isspace() and unicodedata.category(char)[0] not in "PS"

    return not inner.isspace() and (is_word(inner) or not is_word(outer))


def _emphasis_as_rendered(text: str) -> Iterator[Span]:
    waiting: dict[str, list[int]] = {"*": [], "_": [], "~": []}
    for found in _RUN.finditer(text):
        (before, after), starts, left = _around(text, found), waiting[found[0][0]], len(found[0])
        if found[0][0] == "_" and before.isalnum() and after.isalnum():
            continue
        while left and starts and _flanks(before, after):
            yield starts.pop(), found.end()
            left -= 1
        if _flanks(after, before):
            starts += [found.start()] * left


def _emphasis_as_meant(text: str) -> Iterator[Span]:
    """Pairs marks in turn. A renderer ignores the second pair in `**注意：**正文`."""
    waiting: dict[str, int] = {}
    for found in re.finditer(r"\*\*|\*", text):
        before, after = _around(text, found)
        if found[0] in waiting and not (before.isspace() and found[0] == "*"):
            yield waiting.pop(found[0]), found.end()
        elif not after.isspace() or (found[0] == "**" and before.isspace()):
            waiting[found[0]] = found.start()
    yield from _to_line_ends(text, waiting.values())


def _to_line_ends(text: str, starts: Iterable[int]) -> Iterator[Span]:
    """Extends each mark that never closes to the end of its line."""
    done = 0
    for start in sorted(starts):
        if start >= done and (found := _BREAK.search(text, start)):
            done = found.start() + 1
            yield start, done


def _brackets_and_quotes(text: str) -> Iterator[Span]:
    waiting: dict[str, list[int]] = {}
    for found in _MARK.finditer(text):
        mark, (before, after) = _WIDE.get(found[0], found[0]), _around(text, found)
        starts = waiting.setdefault(_OPENERS.get(mark, mark), [])
        if mark in "'’" and after.isascii() and after.isalnum() and before.isalnum():
            continue
        if mark == '"':
            closes = bool(starts) and not (before.isspace() and not after.isspace())
            opens = not after.isspace() and not before.isdigit()
        elif mark == "'":
            opens = before.isspace() and after.isalpha()
            closes = not opens
        else:
            closes = mark in _OPENERS
            opens = not closes
        if closes and starts:
            yield starts.pop(), found.end()
        elif opens:
            starts.append(found.start())
    waiting.pop("'", None)  # 'tis, 'em
    yield from _to_line_ends(text, (start for starts in waiting.values() for start in starts))


def unbreakable(paragraph: str) -> Cover:
    code = list(code_spans(paragraph))
    text = blanked(paragraph, code)
    formulas, elements = list(_formulas(text)), list(_elements(text))
    text = _ESCAPE.sub("··", text)
    # A renderer that knows no formulas pairs the asterisks inside them too.
    rendered = list(_emphasis_as_rendered(text))
    text = blanked(text, formulas)
    meant = [*_emphasis_as_meant(text), *_brackets_and_quotes(text)]
    return Cover([*code, *formulas, *elements, *rendered, *meant])
