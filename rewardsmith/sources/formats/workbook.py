"""Reads and copies Excel workbooks."""

import datetime
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from rewardsmith.errors import InputError
from rewardsmith.sources.formats import tables
from rewardsmith.sources.formats.streams import DataFile
from rewardsmith.sources.raw import RawRow
from rewardsmith.text.numbers import Stored


def _open(file: DataFile) -> Any:
    import openpyxl

    with file.open_bytes() as stream:
        try:
            return openpyxl.load_workbook(io.BytesIO(stream.read()), read_only=True, data_only=True)
        except KeyError:
            raise InputError(f"{file.name} is a zip archive. Unpack it first.") from None


def sniff(file: DataFile) -> DataFile:
    """Chooses the sheets to read: those with a prompt column, or else the first that has cells."""
    grids = {
        sheet.title: [row.value for row in islice(_records(sheet), tables.HEAD_ROWS)]
        for sheet in _open(file).worksheets
    }
    filled = [title for title, grid in grids.items() if any(map(tables.filled, grid))]
    headed = [t for t in filled if tables.header_at(grids[t], file.source) is not None]
    read = tuple(headed or filled[:1])
    return replace(file, sheets=read, unread_sheets=tuple(t for t in filled if t not in read))


def rows(file: DataFile) -> Iterator[RawRow]:
    book = _open(file)
    for title in file.sheets:
        yield from tables.named_rows(_records(book[title]), file)


def copy_without(file: DataFile, gone: Set[int], out: IO[bytes]) -> None:
    """Writes the other rows' values to a new workbook. Formulas would point at other rows."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    places = {row.extent for number, row in enumerate(rows(file)) if number in gone}
    original, book = _open(file), openpyxl.Workbook(write_only=True)
    for title in file.sheets:
        copy = book.create_sheet(title)
        for line, cells in _cells(original[title]):
            if (title, line) not in places:
                # openpyxl would round a float to 16 digits
                values = (repr(c.value) if type(c.value) is float else c.value for c in cells)
                written = [WriteOnlyCell(copy, value) for value in values]
                for new, old in zip(written, cells, strict=True):
                    new.data_type, new.number_format = old.data_type, old.number_format or "General"
                copy.append(written)
    book.save(content := io.BytesIO())
    out.write(content.getvalue())


def _cells(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """Gives each row's cells. A cell that is merged over several rows belongs to each."""
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.utils import range_boundaries

    merged: dict[int, dict[int, int]] = defaultdict(dict)
    with sheet._get_source() as xml:  # the streaming reader does not list merged cells
        for span in re.findall(rb'mergeCell ref="(\w+:\w+)"', xml.read()):
            left, top, _, bottom = range_boundaries(span.decode())
            merged[top][left - 1] = bottom
    sheet.reset_dimensions()  # some writers store a size that is too small
    carried: dict[int, tuple[int, Any]] = {}
    for line, row in enumerate(sheet.iter_rows(), 1):
        cells = dict(enumerate(row)) | {i: c for i, (last, c) in carried.items() if line <= last}
        carried |= {i: (last, cells.get(i, EMPTY_CELL)) for i, last in merged.get(line, {}).items()}
        yield line, [cells.get(i, EMPTY_CELL) for i in range(max(cells, default=-1) + 1)]


def _records(sheet: Any) -> Iterator[RawRow]:
    width = 0
    for line, cells in _cells(sheet):
        width = max(width, len(cells))
        texts = [_text(cell.value) for cell in cells] + [""] * (width - len(cells))
        yield RawRow(line, texts, (sheet.title, line))


def _text(value: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return Stored(value)
    return "" if value is None else str(unescape(str(value)))
