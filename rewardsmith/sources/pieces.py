"""Cuts inputs into pieces that any worker can read on its own."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.errors import InputError, RunInterrupted
from rewardsmith.schemas.source import HUB_PREFIX
from rewardsmith.sources import json_lines, streams
from rewardsmith.sources.changes import Version
from rewardsmith.sources.extract import Extractor
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import MAX_ROW_BYTES, arrow_rows, too_large
from rewardsmith.sources.reader import BATCH_BYTES, BATCH_ROWS, Input
from rewardsmith.storage import files, sealed
from rewardsmith.text.hashing import digest

# Goes up when the same file would be read differently, so that stored results are not reused.
READER_VERSION = 8
_BLOCK_BYTES = BATCH_BYTES // 4
_STAGED = "rows.json"
_BLANK = b" \t\r\n\x1a"


@dataclass(frozen=True)
class Piece:
    """Whole lines of a JSON Lines file, row groups of a Parquet file, or a staged table."""

    kind: Literal["lines", "row_groups", "staged"]
    url: str
    extractor: Extractor
    rows: int
    first_row: int = 0
    start: int = 0
    stop: int = 0
    first_line: int = 1
    checksum: int | None = None
    """Of a staged table."""
    version: Version | None = None
    """Of a file that is read in place."""

    def read(self) -> pa.Table:
        if not self.version:
            return self._read_staged()
        try:
            return self._read_in_place()
        finally:  # a change explains any error too
            self.version.require_same()

    def _read_staged(self) -> pa.Table:
        if (table := sealed.read_table(self.url, self.checksum)) is None:
            files.remove(files.join(files.parent(self.url), _STAGED))
            raise RunInterrupted(
                f"The work folder's copy of {self.extractor.location.name} is damaged. "
                "Run the command again to remake it."
            )
        return table

    def _read_in_place(self) -> pa.Table:
        location = self.extractor.location
        with streams.open_bytes(location) as file:
            if self.kind == "row_groups":
                groups = range(self.start, self.stop)
                table = pq.ParquetFile(file).read_row_groups(groups, use_threads=False)
                return self.extractor.table(arrow_rows(table), [None] * len(table), self.first_row)
            file.seek(self.start)
            lines = file.read(self.stop - self.start).split(b"\n")
        numbers: Any = pa.arange(self.first_line, self.first_line + self.rows)
        rows = lines[:-1]
        if len(rows) != self.rows or lines[-1]:
            numbers = [n for n, line in enumerate(lines, self.first_line) if is_row(line)]
            rows = list(filter(is_row, lines))
        values = json_lines.parse_all(rows)
        if is_row(lines[-1]):
            json_lines.check_last_line(values[-1], location.name, numbers[-1])
        return self.extractor.table(values, numbers, self.first_row)


def is_row(line: bytes) -> bool:
    return line[:1] == b"{" or bool(line.removeprefix(b"\xef\xbb\xbf").strip(_BLANK))


@dataclass(frozen=True)
class Plan:
    """An input with the pieces that it was cut into."""

    input: Input
    digest: str
    """The file's SHA-256, or a data set's commit."""
    pieces: list[Piece]
    version: Version
    limit: int | None = None

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def fingerprint(self) -> str:
        return _fingerprint(self.input, self.digest, self.limit)


def _fingerprint(given: Input, content: str, limit: int | None) -> str:
    extractor, location = given.extractor, given.location
    reading = location.source.model_dump(exclude={"path", "license", "credit", "redistribute"})
    reading |= {"label": location.source.label, "file": location.name}
    return digest(READER_VERSION, content, reading, extractor.date_field, extractor.wanted, limit)


def plan(given: Input, staging: str, *, in_place: bool, limit: int | None = None) -> Plan:
    """Cuts an input into pieces.

    A file that cannot be entered in the middle, or that the workers cannot reach (`in_place` is
    false), is streamed once here, and its listed fields are staged under `staging`.
    """
    version = Version.of(given.location)
    try:
        # A log's rows depend on those before them, which say whether a conversation has begun.
        is_cut = limit is None and given.extractor.shape.kind != "message"
        is_plain_file = not (given.layout.compression or given.location.snapshot)
        in_place = in_place and is_cut and is_plain_file
        if in_place and given.layout.newline == "\n" and given.layout.encoding.startswith("utf-8"):
            return _plan_lines(given, version)
        content = content_digest(given.location)
        is_parquet = in_place and given.layout.container == "parquet"
        if is_parquet and (pieces := _plan_row_groups(given, version)):
            return Plan(given, content, pieces, version)
        folder = files.join(staging, _fingerprint(given, content, limit)[:24])
        return Plan(given, content, _staged(given, version, folder, limit), version, limit)
    finally:
        version.require_same()


def _staged(given: Input, version: Version, folder: str, limit: int | None) -> list[Piece]:
    def url(number: int) -> str:
        return files.join(folder, f"{number:05}.parquet")

    if not (tables := (sealed.read(files.join(folder, _STAGED)) or {}).get("tables")):
        tables = [
            (len(table), sealed.write_table(url(number), table))
            for number, table in enumerate(given.tables(limit))
        ]
        if not tables:
            raise InputError(f"{given.location.name} has no rows. Check the step that wrote it.")
        version.require_same()
        sealed.write(files.join(folder, _STAGED), {"tables": tables})
    return [
        Piece("staged", url(number), given.extractor, rows, checksum=checksum)
        for number, (rows, checksum) in enumerate(tables)
    ]


def content_digest(location: Location) -> str:
    """Returns the SHA-256 of an input, or a Hub data set's commit."""
    if location.snapshot:
        return location.snapshot.digest
    if not location.source.on_hub:
        return files.sha256(location.url)
    if location.source.revision:
        return location.source.revision
    return files.folder_sha256(location.url.removeprefix(HUB_PREFIX))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(MAX_ROW_BYTES)


def _plan_lines(given: Input, version: Version) -> Plan:
    url, name = given.location.url, given.location.name
    state = hashlib.sha256()
    pieces: list[Piece] = []
    offset, line, row = 0, 1, 0
    with streams.open_bytes(given.location) as file:
        for block in _blocks(file):
            state.update(block)
            codes = np.frombuffer(block, np.uint8)
            breaks = np.flatnonzero(codes == ord("\n"))
            ends = len(breaks)
            if len(block) - block.rfind(b"\n", 0, _BLOCK_BYTES) > MAX_ROW_BYTES:
                raise too_large(f"{name}, line {line + int((breaks < _BLOCK_BYTES).sum())}")
            # Lines that all open an object need no closer look to be counted.
            rows = int((codes[breaks[:-1] + 1] == ord("{")).sum()) + 1
            if rows != ends or block[:1] != b"{" or block[-1:] != b"\n":
                rows = sum(map(is_row, block.split(b"\n")))
            span = offset, offset + len(block), line
            pieces.append(Piece("lines", url, given.extractor, rows, row, *span, version=version))
            offset, line, row = offset + len(block), line + ends, row + rows
    return Plan(given, state.hexdigest(), [piece for piece in pieces if piece.rows], version)


def _plan_row_groups(given: Input, version: Version) -> list[Piece] | None:
    """Joins row groups into pieces. Returns None if one is too large to be a piece."""
    url = given.location.url
    with streams.open_bytes(given.location) as file:
        metadata = pq.ParquetFile(file).metadata
    pieces: list[Piece] = []
    start = first_row = rows = size = 0
    for i in range(metadata.num_row_groups):
        group = metadata.row_group(i)
        if group.num_rows > 2 * BATCH_ROWS or group.total_byte_size > 4 * BATCH_BYTES:
            return None
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if rows >= BATCH_ROWS or size >= BATCH_BYTES or i == metadata.num_row_groups - 1:
            span = first_row, start, i + 1
            pieces.append(Piece("row_groups", url, given.extractor, rows, *span, version=version))
            start, first_row, rows, size = i + 1, first_row + rows, 0, 0
    return [piece for piece in pieces if piece.rows]
