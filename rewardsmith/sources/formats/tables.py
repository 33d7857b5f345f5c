"""Finds the header of a table, and gives its rows as dictionaries."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import median

from rewardsmith.errors import InputError
from rewardsmith.schemas.source import Source
from rewardsmith.sources import fields
from rewardsmith.sources.formats.streams import DataFile
from rewardsmith.sources.raw import BLANK, RawRow, Unreadable

HEAD_ROWS = 40
"""How far down a header is looked for."""
Grid = list[list[str]]
_SENTENCE = re.compile(r"[?.!。？]\s*$")


def filled(cells: list[str]) -> int:
    """Gives the width of a row without its trailing empty cells."""
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip(BLANK)), default=0)


def are_names(cells: list[str], most_words: int = 4) -> bool:
    return not any(
        len(cell.split()) > most_words or _SENTENCE.search(cell) or re.fullmatch(r"-?[\d.]+", cell)
        for cell in cells
    )


def header_at(grid: Grid, source: Source) -> int | None:
    """Finds the first row that names a prompt column, over rows that have that column."""
    field = "" if (source.field or "").isdigit() else source.field
    wanted = {field, re.split(r"[.+\[]", field)[0]} if field else {*fields.PROMPT, *fields.CHAT}
    names = set(map(fields.plain, wanted))

    def is_header(at: int) -> bool:
        below = [row for row in grid[at + 1 :] if filled(row)]
        for column in (i for i, cell in enumerate(grid[at]) if fields.plain(cell) in names):
            cells = [row[column] for row in below if len(row) > column]
            # A row with a sentence in it is data that holds such a word, unless prose follows it.
            is_prose = sum(len(cell) > 20 for cell in cells) > len(cells) / 2
            is_value = cells.count(grid[at][column]) > below.count(grid[at])
            fits = len(cells) >= len(below) / 2 and (len(grid[at]) == 1 or not is_value)
            if fits and (field or is_prose or are_names(grid[at])):
                return True
        return False

    def is_title(at: int) -> bool:
        """Says whether the word stands alone above a wider row."""
        return filled(grid[at]) == 1 < next(filter(None, map(filled, grid[at + 1 :])), 0)

    found = filter(is_header, range(len(grid))) if source.header is not False else ()
    return min(found, key=lambda at: (is_title(at), at), default=None)


def _header(grid: Grid, file: DataFile) -> int | None:
    """Finds the header. What stands above it must be a title, since it is not read."""
    source, widest = file.source, max(grid, key=filled)
    if (at := header_at(grid, source)) is None:
        is_guessed = source.header is None and not (source.field or "").isdigit()
        is_unknown = are_names(widest) and not fields.first_key(widest, fields.PROMPT)
        if not (source.header or (is_guessed and is_unknown)):
            return None
        at = grid.index(widest)
    above, below = ([row for row in part if filled(row)] for part in (grid[:at], grid[at:]))
    width = min(filled(grid[at]), median(map(len, below[1:] or below)))
    could_be_data = (
        row
        for row in above
        if filled(row) >= width or "?" in "".join(row) or len(above) > len(below) + 2
    )
    doubtful = [cell for row in could_be_data if row[0][:1] != "#" for cell in row]
    has_sentence = any(map(_SENTENCE.search, doubtful))
    if has_sentence and len(widest) == 1 and not source.header:
        return None
    is_set_apart = not filled(grid[at - 1]) and len(above) <= 5 and not has_sentence
    groups_columns = width > 1 and are_names(doubtful, most_words=2)
    if not doubtful or is_set_apart or groups_columns:
        return at
    raise InputError(
        f"{file.name} has a header, '{', '.join(grid[at])[:60]}', under rows that could be "
        f"data. If they are a title, add #skip_rows={at}. If it is no header, add #header=no."
    )


def named_rows(records: Iterable[RawRow], file: DataFile) -> Iterator[RawRow]:
    """Keys each row by the header's names or, where there is no header, by position from 0."""
    remaining = islice(records, file.source.skip_rows, None)
    head = list(islice(remaining, HEAD_ROWS))
    grid = [row.value if isinstance(row.value, list) else [] for row in head]
    at = _header(grid, file) if any(map(filled, grid)) else None
    names = [str(i) for i in range(max(map(len, grid), default=0))]
    if at is not None:
        names = _names(grid[at], file)
    for line, cells, extent in chain(head[0 if at is None else at + 1 :], remaining):
        if not isinstance(cells, list):
            yield RawRow(line, cells, extent)
        elif at is not None and len(names) > 1 and sorted(cells) == sorted(grid[at]):
            names = _names(cells, file)  # joined files repeat the header, in any order
        elif filled(cells) > len(names):
            cause = f"{filled(cells)} cells under {len(names)} columns; text may need quotes"
            yield RawRow(line, Unreadable(cause), extent)
        elif filled(cells):
            padded = chain(cells, [""] * (len(names) - len(cells)))
            yield RawRow(line, dict(zip(names, padded, strict=False)), extent)


def _names(header: list[str], file: DataFile) -> list[str]:
    """Names the columns. Refuses a header in which a column that is read appears twice."""
    names = [cell.strip() for cell in header]
    if (file.source.field or "").isdigit():
        return [str(i) for i in range(len(names))]
    given = [value for key, value in file.source if key.endswith("field") and value]
    prompt = None if file.source.field else fields.first_key(names, fields.PROMPT)
    for name in filter(None, [prompt, *given]):
        twins = [i for i, other in enumerate(names) if fields.plain(other) == fields.plain(name)]
        if len(twins) > 1:
            raise InputError(
                f"{file.name} has two columns named '{name}'. Rename one, or give a position, "
                f"as in '{file.name}#field={twins[0]},header=yes'."
            )
    return fields.distinct(names)
