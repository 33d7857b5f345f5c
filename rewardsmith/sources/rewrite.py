"""Copies an input without some of its rows, in its own format and with all its columns."""

import io
import shutil
from collections.abc import Set
from typing import IO

import numpy as np

from rewardsmith.sources import columnar, json_document, pieces, streams, workbook
from rewardsmith.sources.pieces import Plan
from rewardsmith.sources.reader import Input
from rewardsmith.storage import files


def copy_without(plan: Plan, rows: Set[int], target: str) -> None:
    location, layout = plan.input.location, plan.input.layout
    is_whole = not (rows or layout.container == "hub" or layout.unread_sheets)
    codec = streams.CODECS[None if is_whole else layout.compression]
    with files.open_write(target) as file:
        out = codec(file, "wb")
        try:
            if is_whole:
                with streams.open_bytes(location) as original:
                    shutil.copyfileobj(original, out)
            elif plan.pieces[0].kind == "lines":
                _copy_pieces(plan, rows, out)
            elif layout.container in ("parquet", "arrow", "hub"):
                columnar.copy_without(location, layout, rows, out)
            elif layout.container == "xlsx":
                workbook.copy_without(location, layout, rows, out)
            else:
                _copy_text(plan.input, rows, out)
        finally:  # rows that were never checked must not pass as clean
            plan.version.require_same()
        if out is not file:
            out.close()


def _copy_pieces(plan: Plan, rows: Set[int], out: IO[bytes]) -> None:
    """Copies JSON Lines a piece at a time, and looks only into those that lose a row."""
    ordered = np.array(sorted(rows))
    with streams.open_bytes(plan.input.location) as file:
        for piece in plan.pieces:
            file.seek(piece.start)
            block = file.read(piece.stop - piece.start)
            low, high = np.searchsorted(ordered, [piece.first_row, piece.first_row + piece.rows])
            if low < high:
                lines = io.BytesIO(block).readlines()
                lines = lines if len(lines) == piece.rows else list(filter(pieces.is_row, lines))
                for row in ordered[low:high]:
                    lines[row - piece.first_row] = b""
                block = b"".join(lines)
            out.write(block)


def _copy_text(given: Input, rows: Set[int], out: IO[bytes]) -> None:
    location, layout = given.location, given.layout
    if layout.container == "json":  # this handler writes a lone surrogate as JSON escapes it
        writer = io.TextIOWrapper(out, layout.encoding, "backslashreplace", "")
        json_document.copy_without(location, layout, rows, writer)
    else:
        writer = io.TextIOWrapper(out, layout.encoding, "surrogateescape", "")
        gone = {line for n, row in enumerate(given.raw_rows()) if n in rows for line in row.extent}
        with streams.open_text(location, layout) as text:
            writer.writelines(line for n, line in enumerate(text, 1) if n not in gone)
    writer.detach()
