"""Cuts an input into pieces that any worker can read on its own."""

import hashlib
import io
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.errors import RunInterrupted
from rewardsmith.sources.formats import json_lines
from rewardsmith.sources.raw import MAX_ROW_BYTES, arrow_rows, no_rows, too_large
from rewardsmith.sources.reader import BATCH_BYTES, BATCH_ROWS, Input
from rewardsmith.storage import files, sealed

BLOCK_BYTES = BATCH_BYTES // 4
_READ_AHEAD = 1 << 16  # s3fs would fetch 50 MB past each piece
_STAGED = "rows.json"


@dataclass(frozen=True)
class Span:
    """Bytes of a JSON Lines file, or row groups of a Parquet file, which are read in place."""

    input: Input
    rows: int
    first_row: int
    start: int
    stop: int
    first_line: int = 1

    def read(self) -> pa.Table:
        try:
            with self.input.file.open_bytes(_READ_AHEAD) as stream:
                is_parquet = self.input.file.container == "parquet"
                values, lines = self._row_groups(stream) if is_parquet else self._lines(stream)
            return self.input.table(values, lines, self.first_row)
        finally:  # a change explains any error too
            self.input.file.require_unchanged()

    def _row_groups(self, stream: IO[bytes]) -> tuple[list[Any], Any]:
        groups = range(self.start, self.stop)
        table = pq.ParquetFile(stream).read_row_groups(groups, use_threads=False)
        return arrow_rows(table), [None] * len(table)

    def _lines(self, stream: IO[bytes]) -> tuple[list[Any], Any]:
        rows = lines = io.BytesIO(self.block(stream)).readlines()  # twice as fast as `split`
        numbers: Any = pa.arange(self.first_line, self.first_line + self.rows)
        if len(lines) != self.rows:
            numbers = [n for n, line in enumerate(lines, self.first_line) if _is_row(line)]
            rows = list(filter(_is_row, lines))
        values = json_lines.parse_all(rows)
        if _is_row(lines[-1]) and not lines[-1].endswith(b"\n"):
            json_lines.check_last_line(values[-1], self.input.file.name, numbers[-1])
        return values, numbers

    def block(self, stream: IO[bytes]) -> bytes:
        stream.seek(self.start)
        return stream.read(self.stop - self.start)


@dataclass(frozen=True)
class Staged:
    """Rows that were read once, and whose listed fields lie in the work folder."""

    name: str
    url: str
    rows: int
    checksum: int

    def read(self) -> pa.Table:
        if (table := sealed.read_table(self.url, self.checksum)) is None:
            files.remove(files.join(files.parent(self.url), _STAGED))
            raise RunInterrupted(
                f"The work folder's copy of {self.name} is damaged. Run the command again to "
                "remake it."
            )
        return table


def _is_row(line: bytes) -> bool:
    return line[:1] == b"{" or bool(line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\x1a"))


def cut_lines(given: Input) -> tuple[list[Span], str]:
    """Cuts JSON Lines at line ends. Also returns the file's SHA-256, to spare a second pass."""
    state, spans = hashlib.sha256(), []
    offset, line, row = 0, 1, 0
    with given.file.open_bytes() as stream:
        while block := stream.read(BLOCK_BYTES):
            state.update(block := block + stream.readline(MAX_ROW_BYTES))
            codes = np.frombuffer(block, np.uint8)
            breaks = np.flatnonzero(codes == ord("\n"))
            if len(block) - block.rfind(b"\n", 0, BLOCK_BYTES) > MAX_ROW_BYTES:
                raise too_large(f"{given.file.name}, line {line + (breaks < BLOCK_BYTES).sum()}")
            # Lines that all open an object need no closer look to be counted.
            rows = int((codes[breaks[:-1] + 1] == ord("{")).sum()) + 1
            if rows != len(breaks) or block[:1] != b"{" or block[-1:] != b"\n":
                rows = sum(map(_is_row, block.split(b"\n")))
            spans.append(Span(given, rows, row, offset, offset + len(block), line))
            offset, line, row = offset + len(block), line + len(breaks), row + rows
    return [span for span in spans if span.rows], state.hexdigest()


def copy_lines(spans: Iterable[Span], stream: IO[bytes], gone: Set[int], out: IO[bytes]) -> None:
    """Copies what `cut_lines` cut, and looks only into the spans that lose a row."""
    ordered = np.array(sorted(gone))
    for span in spans:
        block = span.block(stream)
        low, high = np.searchsorted(ordered, [span.first_row, span.first_row + span.rows])
        if low < high:
            lines = io.BytesIO(block).readlines()
            lines = lines if len(lines) == span.rows else list(filter(_is_row, lines))
            for row in ordered[low:high]:
                lines[row - span.first_row] = b""
            block = b"".join(lines)
        out.write(block)


def cut_row_groups(given: Input) -> list[Span]:
    """Joins Parquet's row groups into pieces. Returns none if one is too large to be a piece."""
    with given.file.open_bytes() as stream:
        metadata = pq.ParquetFile(stream).metadata
    spans = []
    start = first_row = rows = size = 0
    for i in range(metadata.num_row_groups):
        group = metadata.row_group(i)
        if group.num_rows > 2 * BATCH_ROWS or group.total_byte_size > 4 * BATCH_BYTES:
            return []
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if rows >= BATCH_ROWS or size >= BATCH_BYTES or i == metadata.num_row_groups - 1:
            spans.append(Span(given, rows, first_row, start, i + 1))
            start, first_row, rows, size = i + 1, first_row + rows, 0, 0
    return [span for span in spans if span.rows]


def stage(given: Input, folder: str, limit: int | None) -> list[Staged]:
    """Streams an input into tables under `folder`, unless an earlier run did."""

    def url(number: int) -> str:
        return files.join(folder, f"{number:05}.parquet")

    if not (tables := (sealed.read(files.join(folder, _STAGED)) or {}).get("tables")):
        tables = [
            (len(table), sealed.write_table(url(number), table))
            for number, table in enumerate(given.tables(limit))
        ]
        if not tables:
            raise no_rows(given.file.name)
        given.file.require_unchanged()
        sealed.write(files.join(folder, _STAGED), {"tables": tables})
    return [Staged(given.file.name, url(number), *about) for number, about in enumerate(tables)]
