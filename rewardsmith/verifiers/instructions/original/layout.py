"""Verifies the original constraints on lists, tables, headings and other marked parts."""

import re
from itertools import groupby, pairwise

from rewardsmith.verifiers.instructions import prose
from rewardsmith.verifiers.instructions.arguments import Positive
from rewardsmith.verifiers.instructions.registry import Readings, original

_NUMBERED = (
    re.compile(r"^[ \t#*]*(\d{1,3})[.)]\**[ \t]", re.MULTILINE),
    re.compile(
        r"^[^\w\n]*(?:[a-z]+ #?)?(\d{1,3})\** ?[.):–—-](?!\d)", re.MULTILINE | re.IGNORECASE
    ),
)
_BULLETS = (
    re.compile(r"^[ \t]*- (.*)", re.MULTILINE),
    re.compile(r"^- (.*)", re.MULTILINE),
    re.compile(r"^[ \t]*[*•+–-] (.*)", re.MULTILINE),
)
_HEADINGS = (
    re.compile(r"^ {0,3}#{1,6}[ \t](.*)", re.MULTILINE),
    re.compile(r"^[ \t*]*#+(.*)", re.MULTILINE),
)
_ENUMERATOR = re.compile(r"^[ \t*]*(?:\d{1,3}|[a-z])[.)] ", re.MULTILINE)
_BOLD = (
    re.compile(r"\*\*([^*\n]+)\*\*"),
    re.compile(r"(?:\*\*|__|<b>)([^*_\n]+?)(?:\*\*|__|</b>)"),
)
_ASIDE = re.compile(r"\(([^()]*)\)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_RULE_CELL = re.compile(r":?-+:?")


def _each_of_length(texts: list[str], count: int, num_words: int) -> Readings:
    return [
        len(texts) == len(cut) == count and all(len(part.words) == num_words for part in cut)
        for cut in prose.split_words(texts)
    ]


@original("layout:countdown")
def countdown(response: str, *, start: Positive) -> Readings:
    found = ([int(number) for number in pattern.findall(response)] for pattern in _NUMBERED)
    return [len(ns) == start and ns == list(range(start, 0, -1)) for ns in found]


def _tables(response: str) -> list[list[list[str]]]:
    """Returns each table's rows of cells, without the rule under its header."""
    tables = []
    for is_row, lines in groupby(response.splitlines(), key=lambda line: "|" in line):
        trimmed = (line.strip().removeprefix("|").removesuffix("|") for line in lines)
        rows = [[cell.strip() for cell in _CELL_BORDER.split(line)] for line in trimmed]
        if is_row and len(rows) > 1 and all(map(_RULE_CELL.fullmatch, rows[1])):
            tables.append([rows[0], *rows[2:]])
    return tables


@original("layout:table")
def table(
    response: str, *, num_columns: Positive, num_rows: Positive, max_words: Positive
) -> Readings:
    tables = _tables(response)
    if len(tables) != 1:
        return [False]
    rows = tables[0]
    shaped = len(rows) == num_rows + 1 and all(len(row) == num_columns for row in rows)
    return [
        shaped and all(len(cell.words) <= max_words for cell in cut)
        for counted in (rows, rows[1:])
        for cut in prose.split_words(cell for row in counted for cell in row)
    ]


@original("layout:question_headings")
def question_headings(response: str, *, num_headings: Positive, num_words: Positive) -> Readings:
    readings = []
    for pattern in _HEADINGS:
        headings = [heading.strip(" \t\r#*_") for heading in pattern.findall(response)]
        asks = all(heading.endswith("?") for heading in headings)
        for texts in (headings, [_ENUMERATOR.sub("", heading) for heading in headings]):
            readings += [asks and ok for ok in _each_of_length(texts, num_headings, num_words)]
    return readings


@original("layout:equal_bullets")
def equal_bullets(response: str, *, num_bullets: Positive, num_words: Positive) -> Readings:
    return [
        verdict
        for pattern in _BULLETS
        for verdict in _each_of_length(pattern.findall(response), num_bullets, num_words)
    ]


@original("layout:sorted_bold")
def sorted_bold(response: str, *, num_words: Positive) -> Readings:
    return [
        len(cut) == num_words
        and all(len(part.words) == 1 for part in cut)
        and all(a.words > b.words for a, b in pairwise(cut))
        for pattern in _BOLD
        for cut in prose.split_words(pattern.findall(response))
    ]


@original("layout:asides")
def asides(response: str, *, num_asides: Positive, num_words: Positive) -> Readings:
    readings = []
    # The bracket in "1)" is arguably not a parenthesis.
    for text in (response, _ENUMERATOR.sub("", response)):
        alone = text.count("(") == text.count(")") == num_asides
        found = _each_of_length(_ASIDE.findall(text), num_asides, num_words)
        readings += [alone and verdict for verdict in found]
    return readings
