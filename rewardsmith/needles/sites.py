"""Where in a Markdown answer a sentence can go, or the answer can end, and break nothing."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from rewardsmith.text.sentences import sentence_spans

_FENCED = re.compile(
    r"^[ \t>]*(?:[-*+] |\d+[.)] )?(`{3,}|~{3,})[^\n`]*\n(?:.*?^[ \t>]*\1[`~]*[ \t\r]*$|.*)"
    r"|\$\$.*?(?:\$\$|\Z)|\\\[.*?(?:\\\]|\Z)|\\begin\{(\w+\*?)\}.*?(?:\\end\{\2\}|\Z)"
    r"|<(pre|code|table|script|style|html)\b.*?(?:</\3>|\Z)|<!--.*?(?:-->|\Z)",
    re.MULTILINE | re.DOTALL,
)
_LIST_MARKER = re.compile(r"\s*(?:[-*+•]|\d+[.)]|[A-Za-z][.)]|[IVX]+\.)\s+")
_NOT_PROSE = re.compile(
    r"\s*(?:#|>|\[\^?\w+\]:)|.*\||.*[{};]\s*$|(?: {4}|\t)(?!\s*(?:[-*+•]|\d+[.)]) )"
)
_FINISHED = re.compile(r"(?:\w[\"”’')\]*_%]*[.!?]|[.!?][\"”’')])\Z")
# spaCy's rules end a sentence after some abbreviations, initials and numbers in a run of text.
_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b(?:al|vs|etc|approx|no|fig|eq|pp?|vol|dr|mrs?|ms|st)|\w\.\w|:\s*\d+)\.\Z",
    re.IGNORECASE,
)
_PAIRS = (("(", ")"), ("[", "]"), ("“", "”"), ("{", "}"))
_MIN_WORDS = 4


class Site(NamedTuple):
    offset: int
    before: str
    after: str
    """The white space that sets the needle off on each side."""


class Outline(NamedTuple):
    sites: list[Site]
    endings: list[int]
    """Offsets at which a paragraph of prose ends."""


def _is_closed(text: str) -> bool:
    """Whether every quote, bracket, emphasis and formula that opens in the text also closes."""
    dollars = len(re.findall(r"\$(?!\d[\d,.]*[\s\w])", text))
    marks = (
        text.count('"'),
        text.count("`"),
        text.count("**"),
        text.replace("**", "").count("*"),
        dollars,
    )
    return not any(count % 2 for count in marks) and all(
        text.count(a) <= text.count(b) for a, b in _PAIRS
    )


def _lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line's offset and content, and whether it touches a code block or a formula."""
    blocks = [found.span() for found in _FENCED.finditer(text)]
    starts = [start for start, _ in blocks]
    for found in re.finditer(r"[^\n]*\n?", text):
        latest = bisect_right(starts, found.end() - 1) - 1
        yield found.start(), found[0].rstrip(), latest >= 0 and blocks[latest][1] > found.start()


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The offset and content of each line that is no code, formula, table, heading or quote."""
    for offset, line, fenced in _lines(text):
        if line and not fenced and not _NOT_PROSE.match(line):
            yield offset, line


def _may_go_on(ending: str, follows: str) -> bool:
    """After speech, even a capital can belong to the sentence: "Why?" I asked."""
    is_speech = re.search(r"[?!][\"”’']\Z", ending)
    return bool(is_speech or _ABBREVIATION.search(ending) or follows[0].islower())


def _sentence_ends(line: str, pipeline: str | None) -> Iterator[int]:
    marker = _LIST_MARKER.match(line)
    skip = marker.end() if marker else 0
    for start, end in sentence_spans(line[skip:], pipeline):
        # spaCy hands an opening quote or asterisk to the sentence before it.
        sentence = re.sub(r"\s+[\"“‘*_(\[-]+\Z", "", line[skip + start : skip + end])
        end = skip + start + len(sentence)
        follows = line[end:].lstrip()
        if (
            len(sentence.split()) >= _MIN_WORDS
            and _FINISHED.search(sentence[-12:])
            and not (follows and _may_go_on(sentence[-12:], follows))
            and line[end : end + 1] in ("", " ")
            and _is_closed(line[skip:end])
        ):
            yield end


def outline(text: str, pipeline: str | None = None) -> Outline:
    sites, endings = [Site(0, "", "\n\n")], []
    lines = list(_lines(text))
    before = ""  # the last line with anything on it
    for i, (offset, line, fenced) in enumerate(lines):
        if not line:
            continue
        opens = i > 0 and not lines[i - 1][1]
        closes = i + 1 == len(lines) or not lines[i + 1][1]
        is_prose = not fenced and not _NOT_PROSE.match(line)
        # A paragraph of its own must not split a list, nor part a lead-in from what it announces.
        starts_afresh = not fenced and not line[0].isspace() and not _LIST_MARKER.match(line)
        if opens and before and starts_afresh and not before.rstrip("*_ ").endswith((":", ",")):
            sites.append(Site(offset, "", "\n\n"))
        ends = list(_sentence_ends(line, pipeline)) if is_prose else []
        sites += (Site(offset + end, " ", "") for end in ends)
        if closes and ends and ends[-1] == len(line):
            endings.append(offset + len(line))
        before = line
    return Outline(sites, endings)
