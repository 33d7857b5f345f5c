"""Tells a file's format from its content, and reads or copies its rows.

A format is a module with a function `rows`. It also has `copy_without`, unless each row is whole
lines of text. The extension only breaks ties.
"""

import codecs
import io
import re
from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import islice
from typing import IO

import filetype

from rewardsmith.errors import InputError
from rewardsmith.sources.formats import columnar, delimited, json_document, json_lines, workbook
from rewardsmith.sources.formats.streams import CODECS, Container, DataFile, encoding_of
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import BLANK, MAX_ROW_BYTES, RawRow
from rewardsmith.sources.shapes import row_test
from rewardsmith.storage.files import GLANCE

_MODULES = {
    "jsonl": json_lines,
    "text": json_lines,
    "json": json_document,
    "csv": delimited,
    "xlsx": workbook,
    "parquet": columnar,
    "arrow": columnar,
    "hub": columnar,
}
_BINARY: dict[bytes, Container] = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\x03\x04": "xlsx",
}
_REFUSED = {
    rb"version https://git-lfs": "is a Git LFS pointer, not the data. Run `git lfs pull`.",
    rb"/annex/objects/": "is a git-annex pointer, not the data. Run `git annex get`.",
    rb"\xd0\xcf\x11\xe0": "is an old or encrypted Excel file. Save it as .xlsx or CSV.",
    rb"(?s).{257}ustar(\x00|  \x00)": "is a tar archive. Unpack it first.",
    rb"%PDF": "is a PDF. Export its prompts as text, CSV or JSON Lines.",
    rb"(?i)\s*<(!doctype html|html)": "is a web page, not data. Download the raw file.",
}
_HEAD_CHARACTERS = 1 << 18


def rows(file: DataFile) -> Iterator[RawRow]:
    yield from _MODULES[file.container].rows(file)


def copy_without(file: DataFile, gone: Set[int], out: IO[bytes]) -> None:
    """Writes the file's other rows to `out` in its own format, with all their columns."""
    getattr(_MODULES[file.container], "copy_without", _copy_lines)(file, gone, out)


def _copy_lines(file: DataFile, gone: Set[int], out: IO[bytes]) -> None:
    numbers = {line for n, row in enumerate(rows(file)) if n in gone for line in row.extent}
    kept = (line for number, line in file.lines() if number not in numbers)
    out.writelines(codecs.iterencode(kept, file.encoding, "surrogateescape"))


def sniff(location: Location) -> DataFile:
    """Finds out how a file is stored."""
    file = DataFile(**vars(location), stamp=location.current_stamp(), container="text")
    if file.source.on_hub:
        return replace(file, container="hub")
    if file.snapshot and file.snapshot.extension == "jsonl":
        return replace(file, container="jsonl", newline="\n")
    kind = re.sub("^application/(x-)?", "", filetype.guess_mime(_start(file)) or "")
    file = replace(file, compression=kind if kind in CODECS else None)
    start = _start(file)
    for magic, container in _BINARY.items():
        if start.startswith(magic):
            file = replace(file, container=container)
            return workbook.sniff(file) if container == "xlsx" else file
    for pattern, message in _REFUSED.items():
        if re.match(pattern, start) and not file.source.format:
            raise InputError(f"{file.name} {message}")
    with file.open_bytes() as stream:
        encoding = codecs.lookup(file.source.encoding or encoding_of(stream)).name
    return _sniff_text(replace(file, encoding=encoding))


def _start(file: DataFile) -> bytes:
    with file.open_bytes(GLANCE) as stream:
        return stream.read(512)


def _sniff_text(file: DataFile) -> DataFile:
    with file.open_text(GLANCE) as text:
        head = "".join([text.read(_HEAD_CHARACTERS), *map(text.readline, [MAX_ROW_BYTES] * 2)])
    if not head.strip(BLANK):
        raise InputError(f"{file.name} is empty. Check the step that wrote it.")
    if head.count("\0") > len(head) / 100:
        raise InputError(f"{file.name} is binary data. Convert it to JSON Lines.")
    found = re.search(r"\.(\w+)(\.(gz|zstd?|bz2|xz))?$", file.relative.lower())
    extension = found[1] if found else ""
    container = file.source.format or _json_container(head, extension, file)
    if container == "jsonl":  # JSON may hold a bare carriage return as white space
        return replace(file, container=container, newline="\n" if "\n" in head else "\r")
    if container in ("json", "text"):
        return replace(file, container=container)
    if table := delimited.sniff(head, container or extension, file):
        return table
    if extension in ("json", "jsonl", "ndjson", "parquet", "arrow", "xlsx"):
        raise InputError(
            f"{file.name} does not hold what its extension says: it starts with "
            f"{head[:40]!r}. If it is plain text with a prompt a line, add #format=text."
        )
    return file


def _json_container(head: str, extension: str, file: DataFile) -> Container | None:
    says_json = extension in ("json", "jsonl", "ndjson")
    every = io.StringIO(head, newline="\n" if "\n" in head else "")
    lines = list(islice((line for line in every if line.strip(BLANK)), 5))
    values = [json_lines.parse(line.encode("utf-8", "replace")) for line in lines]
    # Indented lines are parts of a larger value, however well they parse alone.
    complete = sum(
        isinstance(value, (dict, list, str) if says_json else (dict, list))
        and (line is lines[0] or not line[0].isspace())
        for line, value in zip(lines, values, strict=True)
    )
    first = lines[0].strip(BLANK)
    if complete == len(lines) == 1:
        is_row = says_json and extension != "json" and row_test(file.source)(values[0])
        return "jsonl" if is_row else "json"
    if first[-1] in "[{," and re.match(r"\[\s*[\[{\"\]]|\{\s*\"", head.lstrip(BLANK)):
        return "json"
    if complete and (says_json or (first[0] in "[{" and complete > len(lines) / 2)):
        return "jsonl"
    return "json" if says_json and first[0] in "[{" else None
