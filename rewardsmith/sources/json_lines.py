"""JSON Lines, and plain text with a prompt a line."""

import json
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import orjson

from rewardsmith.sources import streams
from rewardsmith.sources.raw import MAX_NESTING, TOO_DEEP, RawRow, Unreadable, cut_off, too_deep

_NOT_TEXT = Unreadable("holds bytes that are not valid in the file's encoding")
# Editors and `cat` leave these behind: a byte-order mark, and the DOS end-of-file byte.
BLANK = " \t\r\n\ufeff\x1a"


def parse(line: bytes) -> Any:
    """The line's value, or `Unreadable`."""
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        value = _parse_leniently(line)
    nested = len(line) > 2 * MAX_NESTING and line.count(b"[") + line.count(b"{") > MAX_NESTING
    return TOO_DEEP if nested and too_deep(value) else value


def parse_regular(block: bytes) -> list[Any] | None:
    """The fast path: every line's value, or None if some line needs `parse`'s closer look."""
    lines = block.removesuffix(b"\n").split(b"\n")
    try:
        values = list(map(orjson.loads, lines))
    except orjson.JSONDecodeError:
        return None
    openers = np.flatnonzero(np.frombuffer(block, np.uint8) | 0x20 == ord("{"))  # and "["
    ends = np.cumsum(np.fromiter(map(len, lines), np.int64, len(lines)) + 1)
    nested = np.flatnonzero(np.diff(np.searchsorted(openers, ends), prepend=0) > MAX_NESTING)
    return None if any(too_deep(values[i]) for i in nested) else values


def _parse_leniently(line: bytes) -> Any:
    """Python's own writer emits NaN and lone surrogates, which the fast parser refuses."""
    try:
        return json.loads(line.decode().strip(BLANK), strict=False)
    except UnicodeDecodeError:
        return _NOT_TEXT
    except RecursionError:
        return TOO_DEEP
    except ValueError as error:
        return Unreadable(f"not valid JSON ({getattr(error, 'msg', error)})".replace(" at)", ")"))


def check_last_line(value: Any, name: str, number: int) -> None:
    """A last line with no line end that does not parse is the mark of a cut-off file."""
    if isinstance(value, Unreadable) and value is not TOO_DEEP:
        raise cut_off(name, f"it ends in the middle of line {number}")


def json_rows(text: IO[str], name: str) -> Iterator[RawRow]:
    for number, line in streams.lines(text, name):
        if line.strip(BLANK):
            value = parse(line.encode("utf-8", "surrogatepass"))
            if not line.endswith(("\n", "\r")):
                check_last_line(value, name, number)
            yield RawRow(number, value, range(number, number + 1))


def text_rows(text: IO[str], name: str) -> Iterator[RawRow]:
    for number, line in streams.lines(text, name):
        if line.strip(BLANK):
            value = _NOT_TEXT if streams.UNDECODED.search(line) else line.rstrip("\r\n")
            yield RawRow(number, value, range(number, number + 1))
