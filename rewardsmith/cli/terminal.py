"""Prints users' text on a terminal as text."""

import re
import sys

# Control characters could move the cursor or recolour the screen, and bidi marks reorder a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def safe(text: str) -> str:
    """Spells out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def excerpt(text: str, width: int = 90) -> str:
    line = " ".join(text[: 4 * width].split())
    return safe(line if len(line) <= width else f"{line[: width - 3]}...")


def show(text: str = "") -> None:
    print(safe(text))


def say(message: str) -> None:
    print(safe(message), file=sys.stderr, flush=True)


def table(rows: list[list[str]], right: range) -> None:
    """Prints aligned columns. Those in `right` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = ((c.rjust if i in right else c.ljust)(widths[i]) for i, c in enumerate(row))
        show("  ".join(cells).rstrip())
