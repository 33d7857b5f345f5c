"""How a caller names inputs, and how a message names a row."""

import os
from collections.abc import Mapping
from typing import Any

from rewardsmith.schemas.in_memory import InMemory, holds_rows, table_kind
from rewardsmith.schemas.records import Prompt
from rewardsmith.schemas.source import Given as Given
from rewardsmith.schemas.source import Source, is_source_keys
from rewardsmith.sources import chats


def as_list(given: Given) -> list[Given]:
    """Returns the inputs that an argument names, each ready for `Source.parse`.

    A list of dictionaries or of conversations is one input. Any other list holds several, so its
    strings are paths. Several objects are numbered by their place in it.
    """
    if table_kind(given) or not holds_rows(given):
        return [given]
    listed: list[Any] = list(given)  # type: ignore[arg-type]
    if any(map(_is_row, listed)) and not any(map(_is_input, listed)):
        return [listed]
    if sum(map(holds_rows, listed)) < 2:
        return listed
    return [InMemory(part, n) if holds_rows(part) else part for n, part in enumerate(listed, 1)]


def _is_row(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not _is_input(value)
    is_sequence = isinstance(value, list | tuple) or hasattr(value, "dtype")
    return is_sequence and not table_kind(value) and chats.is_turn_list(list(value[:1]))


def _is_input(value: Any) -> bool:
    is_path = isinstance(value, str | os.PathLike | Source)
    return is_path or is_source_keys(value) or table_kind(value) is not None


def place_of(file: str, line: int | None, row: int | None) -> str:
    """Says where a row is, for a message."""
    return f"{file}, line {line}" if line else f"{file}, row {row}"


def place(prompt: Prompt) -> str:
    return place_of(prompt.file, prompt.line, prompt.row)
