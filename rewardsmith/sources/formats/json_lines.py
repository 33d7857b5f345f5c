"""Reads JSON Lines, and plain text with a prompt a line."""

import gc
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from rewardsmith.sources.formats.streams import UNDECODED, DataFile
from rewardsmith.sources.raw import (
    BLANK,
    MAX_NESTING,
    NOT_TEXT,
    TOO_DEEP,
    RawRow,
    Unreadable,
    cut_off,
    too_deep,
)


def parse(line: bytes) -> Any:
    """Gives the line's value, or `Unreadable`."""
    try:
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError:  # Python writes NaN and lone surrogates, which it refuses
            value = json.loads(line.decode().strip(BLANK), strict=False)
    except UnicodeDecodeError:
        return NOT_TEXT
    except RecursionError:
        return TOO_DEEP
    except ValueError as error:
        return Unreadable(f"not valid JSON ({getattr(error, 'msg', error)})".replace(" at)", ")"))
    nested = len(line) > 2 * MAX_NESTING and line.count(b"[") + line.count(b"{") > MAX_NESTING
    return TOO_DEEP if nested and too_deep(value) else value


def parse_all(lines: list[bytes]) -> list[Any]:
    """Gives what `parse` would, faster where all lines are valid and none could be too deep."""
    with suppress(orjson.JSONDecodeError):
        values = list(map(orjson.loads, lines))
        # The collector tracks only a dictionary that holds a container, and any list.
        if not too_deep(list(filter(gc.is_tracked, values))):
            return values
    return list(map(parse, lines))


def check_last_line(value: Any, name: str, number: int) -> None:
    """Refuses a last line with no line end that does not parse: the mark of a cut-off file."""
    if isinstance(value, Unreadable) and value is not TOO_DEEP:
        raise cut_off(name, f"it ends in the middle of line {number}")


def rows(file: DataFile) -> Iterator[RawRow]:
    for number, line in file.lines():
        if not line.strip(BLANK):
            continue
        if file.container == "text":
            value = NOT_TEXT if UNDECODED.search(line) else line.rstrip("\r\n")
        else:
            value = parse(line.encode("utf-8", "surrogatepass"))
            if not line.endswith(("\n", "\r")):
                check_last_line(value, file.name, number)
        # An object has no lines, so messages name its rows by position.
        yield RawRow(None if file.snapshot else number, value, range(number, number + 1))
