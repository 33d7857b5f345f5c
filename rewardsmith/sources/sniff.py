"""Tells a file's format from its content. The extension only breaks ties."""

import codecs
import io
import re
from dataclasses import replace
from itertools import islice

import filetype

from rewardsmith.errors import InputError
from rewardsmith.sources import delimited, json_lines, streams, workbook
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import BLANK, MAX_ROW_BYTES, Container, Layout
from rewardsmith.sources.shapes import row_test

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
    rb"%PDF": "is a PDF. Export its prompts as text, CSV or JSON Lines.",
    rb"(?i)\s*<(!doctype html|html)": "is a web page, not data. Download the raw file.",
}
_HEAD_CHARACTERS = 1 << 18


def sniff(location: Location) -> Layout:
    if location.source.on_hub:
        return Layout("hub")
    if location.snapshot and location.snapshot.extension == "jsonl":
        return Layout("jsonl", newline="\n")
    with streams.open_bytes(location) as file:
        kind = re.sub("^application/(x-)?", "", filetype.guess_mime(file.read(512)) or "")
    compression = kind if kind in streams.CODECS else None
    with streams.open_bytes(location, compression) as file:
        start = file.read(64)
    for magic, container in _BINARY.items():
        if start.startswith(magic):
            layout = Layout(container, compression)
            return workbook.sniff(location, layout) if container == "xlsx" else layout
    for pattern, message in _REFUSED.items():
        if re.match(pattern, start) and not location.source.format:
            raise InputError(f"{location.name} {message}")
    with streams.open_bytes(location, compression) as file:
        encoding = codecs.lookup(location.source.encoding or streams.encoding_of(file)).name
    return _sniff_text(location, Layout("text", compression, encoding))


def _sniff_text(location: Location, plain: Layout) -> Layout:
    with streams.open_text(location, plain) as text:
        head = "".join([text.read(_HEAD_CHARACTERS), *map(text.readline, [MAX_ROW_BYTES] * 2)])
    if not head.strip(BLANK):
        raise InputError(f"{location.name} is empty. Check the step that wrote it.")
    if head.count("\0") > len(head) / 100:
        raise InputError(f"{location.name} is binary data. Convert it to JSON Lines.")
    found = re.search(r"\.(\w+)(\.(gz|zstd?|bz2|xz))?$", location.relative.lower())
    extension = found[1] if found else ""
    container = location.source.format or _json_container(head, extension, location)
    if container == "jsonl":  # JSON may hold a bare carriage return as white space
        return replace(plain, container=container, newline="\n" if "\n" in head else "\r")
    if container in ("json", "text"):
        return replace(plain, container=container)
    if table := delimited.sniff(head, container or extension, location, plain):
        return table
    if extension in ("json", "jsonl", "ndjson", "parquet", "arrow", "xlsx"):
        raise InputError(
            f"{location.name} does not hold what its extension says: it starts with "
            f"{head[:40]!r}. If it is plain text with a prompt a line, add #format=text."
        )
    return plain


def _json_container(head: str, extension: str, location: Location) -> Container | None:
    says_json = extension in ("json", "jsonl", "ndjson")
    every = io.StringIO(head, newline="\n" if "\n" in head else "")
    lines = list(islice((line for line in every if line.strip(BLANK)), 5))
    values = [json_lines.parse(line.encode("utf-8", "replace")) for line in lines]
    # Indented lines are parts of a larger value, however well they parse alone.
    whole = sum(
        isinstance(value, (dict, list, str) if says_json else (dict, list))
        and (line is lines[0] or not line[0].isspace())
        for line, value in zip(lines, values, strict=True)
    )
    first = lines[0].strip(BLANK)
    if whole == len(lines) == 1:
        is_row = says_json and extension != "json" and row_test(location.source)(values[0])
        return "jsonl" if is_row else "json"
    if first[-1] in "[{," and re.match(r"\[\s*[\[{\"\]]|\{\s*\"", head.lstrip(BLANK)):
        return "json"
    if whole and (says_json or (first[0] in "[{" and whole > len(lines) / 2)):
        return "jsonl"
    return "json" if says_json and first[0] in "[{" else None
