"""Reads CSV and TSV, and finds their dialect."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.sources.formats import tables
from rewardsmith.sources.formats.streams import UNDECODED, DataFile
from rewardsmith.sources.formats.tables import Grid, are_names, header_at
from rewardsmith.sources.raw import MAX_ROW_BYTES, NOT_TEXT, RawRow, cut_off, too_large

_DECLARED = re.compile(r"\"?sep=(.)\"?[\r\n]", re.IGNORECASE)  # Excel's own first line
_ONE_COLUMN = "\ufdd0"  # splits nothing, as text does not hold it


def _reader(lines: Any, delimiter: str | None, file: DataFile, **dialect: Any) -> Any:
    csv.field_size_limit(MAX_ROW_BYTES)
    quote = None if file.source.quotes is False else '"'
    return csv.reader(lines, delimiter=delimiter or _ONE_COLUMN, quotechar=quote, **dialect)


def _share_of_usual_width(grid: Grid) -> float:
    widths = Counter(len(row) for row in grid if tables.filled(row))
    return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)


def _is_padded(cells: list[str]) -> bool:
    """Says whether a space follows each delimiter, as it does in prose."""
    return {cell[0] for cell in cells[1:] if cell} == {" "}


def sniff(head: str, extension: str, file: DataFile) -> DataFile | None:
    """Finds a table's dialect. Gives None for text with a prompt a line."""
    source, declared = file.source, _DECLARED.match(head)

    def grid(delimiter: str | None) -> Grid:
        rows = _reader(io.StringIO(head, newline=""), delimiter, file)
        return list(islice(islice(rows, source.skip_rows, None), tables.HEAD_ROWS))

    given = source.delimiter or (declared and declared[1])
    grids = {delimiter: grid(delimiter) for delimiter in given or ",;\t|"}
    tops = {d: rows[at] for d, rows in grids.items() if (at := header_at(rows, source)) is not None}
    even = [d for d, rows in grids.items() if _share_of_usual_width(rows) >= 0.9]
    headed = [d for d, top in tops.items() if len(top) > 1]
    if extension == "txt":  # a table only beyond doubt, as when Excel saved it
        headed = [d for d in headed if d in even and are_names(tops[d]) and not _is_padded(tops[d])]
    has_header = headed or (extension != "txt" and header_at(grid(None), source) is not None)
    is_table = given or source.header is not None or extension in ("csv", "tsv", "tab")
    if not (is_table or has_header or (even and (source.field or "").isdigit())):
        return None
    if not (found := list(given or (headed if has_header else even))):
        return replace(file, container="csv")
    top = tops.get(found[0]) or next(filter(None, grids[found[0]]), [])
    if len(found) > 1 or (_is_padded(top) and not (given or has_header or are_names(top))):
        raise InputError(
            f"{file.name} could be split into columns at {' or '.join(map(repr, found))}, or "
            f"not at all. Add #delimiter={found[0]}, or #format=text for a prompt a line."
        )
    return replace(file, container="csv", delimiter=found[0], is_padded=_is_padded(top))


def rows(file: DataFile) -> Iterator[RawRow]:
    return tables.named_rows(_records(file), file)


def _records(file: DataFile) -> Iterator[RawRow]:
    name, taken, width = file.name, list[str](), 0

    def feed() -> Iterator[str]:
        for _, line in file.lines():
            taken.append(line)
            yield line

    reader = _reader(feed(), file.delimiter, file, strict=True, skipinitialspace=file.is_padded)
    while True:
        first, is_closed = reader.line_num + 1, True
        taken.clear()
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_large(f"{name}, line {first}") from None
            # A cell such as `"Hamlet" in one line` comes from a writer that quotes nothing.
            cells = taken[0].rstrip("\r\n").split(file.delimiter or _ONE_COLUMN)
            is_closed = len(taken) == 1 and "unexpected end" not in str(error)
        is_unsure = file.delimiter == "\t" and file.source.quotes is None
        if not is_closed or (is_unsure and _are_rows(taken, len(cells))):
            raise InputError(
                f"{name}, line {first}: a quote opens, and may run over the rows after it. Add "
                "#quotes=no if quotes are plain text, or #quotes=yes if they enclose cells. Else "
                "close it, or check that the file is not cut off."
            )
        if file.delimiter in (",", ";") and any(cell.startswith(' "') for cell in cells[1:]):
            cells = next(_reader(taken, file.delimiter, file, skipinitialspace=True))
        if 1 < len(cells) < width and not taken[-1].endswith(("\n", "\r")):
            raise cut_off(name, f"it ends in the middle of line {reader.line_num}")
        width = width or (len(cells) if len(cells) > 1 else 0)
        cells = [] if first == 1 and _DECLARED.match(taken[0]) else cells
        value = NOT_TEXT if any(map(UNDECODED.search, taken)) else cells
        yield RawRow(first, value, range(first, reader.line_num + 1))


def _are_rows(lines: list[str], width: int) -> bool:
    """Says whether the lines of one TSV record would each be a whole row without quoting."""
    are_complete = (
        line.count("\t") == width - 1 and line[0] != "\t" and '""' not in line for line in lines
    )
    return len(lines) > 1 and width > 1 and all(are_complete)
