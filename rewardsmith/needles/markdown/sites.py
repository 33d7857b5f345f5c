"""Finds where a sentence can go in a Markdown answer, or the answer end, and break nothing."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from rewardsmith.needles.markdown.blocks import Line, read_lines
from rewardsmith.needles.markdown.spans import Cover, Span, unbreakable
from rewardsmith.text.sentences import sentence_spans

# It takes in the markers that people read as a list and a renderer does not.
_LIST_MARKER = re.compile(
    r"\s*+(?:(?:[-*+–]|\d+[.)]|[A-Za-z][.)]|[IVXivx]+[.)])(?:\s+|\Z)|[•·●①-⑳]"
    r"|[\d一二三四五六七八九十]+(?:[、．）]|\.(?!\d))|[（(][\da-z一二三四五六七八九十]+[）)])"
)
_STOP = re.compile(
    r"(?P<wide>[。！？][。！？”’」』）》】\")]*+)"
    r"|(?<=[\w\"”’')\]*_%`$])[.!?][\"”’')]?(?=\s|\Z)"
)
_WORD = re.compile(r"[^\W\d]{2}")
_HAN = re.compile(r"[\u3400-\u9fff]")
# spaCy's rules end a sentence after some abbreviations, initials and numbers in a run of text.
_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b(?:al|vs|etc|approx|no|fig|eq|pp?|vol|dr|mrs?|ms|st)|\w\.\w|[:;]\s*\d+)\.\Z",
    re.IGNORECASE,
)
_SPEECH = re.compile(r"[?!][\"”’']\Z")
# A short clause that names the speaker: “走吧。”他说。
_SPEAKER = re.compile(r"[^。！？，“\"「]{0,16}[说问道答喊叫想][着]?[。，]")
_ATTACHED = re.compile(r"\[\^?\d|[，、；：,;:…—]")
_NEXT = re.compile(r"\s*+(.{0,20})")
_LONG_WORD = re.compile(r"\S{41,}")
_LABEL = re.compile(r"\[([^\[\]^\r\n]+)\](:?)")
# Anything shorter is more often a label than a sentence.
_MIN_WORDS = 4
_MIN_HAN = 6


class Site(NamedTuple):
    offset: int
    before: str
    after: str
    """The white space that sets the needle off on each side."""


class Outline(NamedTuple):
    sites: list[Site]
    endings: list[int]
    """Offsets at which a paragraph of prose ends."""


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yields, with its offset, each line that is no code, formula, table, heading or quote."""
    return ((line.offset, line.text.rstrip()) for line in read_lines(text) if line.is_prose)


def _may_go_on(ending: str, follows: str) -> bool:
    """Whether a sentence may continue, as it can before a capital in: "Why?" I asked."""
    if _ATTACHED.match(follows):
        return True
    if ending[-1] in "。！？":
        return False
    if not set(ending[-3:]).isdisjoint("。！？"):
        # A quotation that ends in 。 is a whole sentence. One in ！ or ？ may be a mere phrase.
        return "。" not in ending[-3:] or bool(_SPEAKER.match(follows))
    return bool(_SPEECH.search(ending) or follows[0].islower())


def _spacy_ends(line: str, pipeline: str | None) -> list[int]:
    # spaCy takes quadratic time over a long run without spaces, of which only the end matters.
    short = _LONG_WORD.sub(lambda found: found[0][-20:].rjust(len(found[0])), line)
    return [end for _, end in sentence_spans(short, pipeline)]


def _sentence_sites(line: Line, next_line: str, pipeline: str | None) -> Iterator[Site]:
    """Finds the end of each sentence of a line, given the paragraph's next line if it has one."""
    text = line.text
    marker = _LIST_MARKER.match(text)
    start = marker.end() if marker else 0
    confirmed, has_begun = None, False
    for stop in _STOP.finditer(text, start):
        end = stop.end()
        if end < len(text) and _ABBREVIATION.search(text, max(start, end - 12), end):
            continue
        sentence, start = text[start:end], end
        is_long = len(sentence.split()) >= _MIN_WORDS or len(_HAN.findall(sentence)) >= _MIN_HAN
        has_begun |= is_long
        # A short sentence is no label if it rounds off a longer passage or speech.
        rounds_off = (end == len(text) or sentence[-1] in '"”」') and _WORD.search(sentence)
        if not (is_long or (has_begun and rounds_off)):
            continue
        rest = _NEXT.match(text, end)
        assert rest
        # A new line that starts with a list marker or a capital starts a new sentence.
        runs_over = next_line[:1].islower() and not _LIST_MARKER.match(next_line)
        if _may_go_on(sentence[-12:], rest[1]) if rest[1] else runs_over:
            continue
        if rest[1] and not stop["wide"]:
            confirmed = _spacy_ends(text, pipeline) if confirmed is None else confirmed
            # spaCy hands an opening quote or asterisk to the sentence before it.
            i = bisect_left(confirmed, end)
            if i == len(confirmed) or confirmed[i] > end + 5:
                continue
        yield Site(line.offset + end, "" if stop["wide"] else " ", "")


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    starts = [i for i, line in enumerate(lines) if not line.continues]
    return (lines[start:end] for start, end in pairwise([*starts, len(lines)]))


def _sites_within(text: str, paragraph: list[Line], pipeline: str | None) -> list[Site]:
    below = [*(line.text.lstrip() for line in paragraph[1:]), ""]
    sites = [
        site
        for line, next_line in zip(paragraph, below, strict=True)
        if line.is_prose
        for site in _sentence_sites(line, next_line, pipeline)
    ]
    if not sites:
        return []
    start = paragraph[0].offset
    cover = unbreakable(text[start : paragraph[-1].end])
    return [site for site in sites if not cover.holds(site.offset - start)]


def _has_room_above(line: Line, above: Line) -> bool:
    """Whether a new paragraph there would split no list, and part no lead-in from its text."""
    # Chinese indents each paragraph with U+3000. Other indents mark a formula or a list.
    first = line.text.lstrip("\u3000")[:1]
    if line.is_enclosed or line.kind == "code" or not first.strip() or first.islower():
        return False
    is_indented = above.text[0] in " \t" and not above.is_listed and not above.is_prose
    if is_indented or above.text.endswith(("{", "}", ";")):
        return False  # probably amid code that has no fence
    if line.is_listed or _LIST_MARKER.match(line.text):
        return above.text.startswith("#") and above.kind == "other"
    if line.kind == "text" and not line.is_prose:
        return False
    return not above.text.rstrip("*_ ").endswith((":", ",", "：", "，"))


def _pending_links(text: str) -> Iterator[Span]:
    """Yields the span from each link's first use to its definition, where no cut may fall."""
    used: dict[str, int] = {}
    for found in _LABEL.finditer(text):
        first = used.setdefault(found[1].casefold(), found.start())
        if found[2] and text[found.start() - 1 : found.start()] in "\r\n":
            yield first, found.end()


def outline(text: str, pipeline: str | None = None) -> Outline:
    """Lists sites and endings in the order of the text. Every ending is also a site."""
    gap = "\r\n\r\n" if "\r\n" in text else "\n\n"
    sites, endings = [Site(0, "", gap)], []
    pending = Cover(_pending_links(text))
    above, is_apart = None, False
    # The last line is always an empty one, so each paragraph has a successor.
    for paragraph, following in pairwise(_paragraphs(read_lines(text))):
        first, last = paragraph[0], paragraph[-1]
        if not first.text:
            is_apart = True
            continue
        if above and is_apart and _has_room_above(first, above):
            sites.append(Site(first.offset, "", gap))
        sites += _sites_within(text, paragraph, pipeline)
        end = last.offset + len(last.text.rstrip())
        if last.is_prose and sites[-1].offset == end and not following[0].text:
            endings.append(end)
        above, is_apart = last, False
    return Outline(sites, [end for end in endings if not pending.holds(end)])
