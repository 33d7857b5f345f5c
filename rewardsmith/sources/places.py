"""How a message names a row."""

from rewardsmith.schemas.records import Prompt


def place_of(file: str, line: int | None, row: int | None) -> str:
    """Says where a row is, for a message."""
    return f"{file}, line {line}" if line else f"{file}, row {row}"


def place(prompt: Prompt) -> str:
    return place_of(prompt.file, prompt.line, prompt.row)
