"""What the converters share."""

import gzip
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Row = dict[str, Any]
Files = dict[str, bytes]
"""Upstream files by their path in the repository, in the order of the list."""


def json_lines(content: bytes) -> list[Row]:
    return [json.loads(line) for line in content.splitlines()]


def rank(text: str) -> str:
    """Gives a sort key that draws the same sample on every machine."""
    return hashlib.sha256(text.encode()).hexdigest()


def grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def of_both_labels(rows: list[Row], right: int, wrong: int, key: Callable[[Row], str]) -> list[Row]:
    """Samples a prompt's right answers and then its wrong ones, or nothing if it lacks either."""
    sides = grouped(sorted(rows, key=lambda row: rank(key(row))), "correct")
    return sides[True][:right] + sides[False][:wrong] if len(sides) == 2 else []


def _lines(files: Files) -> list[bytes]:
    (content,) = files.values()
    return content.splitlines(keepends=True)


def whole(files: Files) -> list[bytes]:
    """Changes nothing, for a file that is only compressed."""
    return _lines(files)


def every_second(files: Files) -> list[bytes]:
    return _lines(files)[::2]


def every_fourth(files: Files) -> list[bytes]:
    return _lines(files)[::4]


def long_answers(files: Files) -> Iterator[bytes]:
    """Keeps the lines of an Arena-Hard file whose answer has 1,000 words or more."""
    for line in _lines(files):
        if len(json.loads(line)["messages"][-1]["content"]["answer"].split()) >= 1000:
            yield line


def mmlu(files: Files) -> Iterator[Row]:
    """Regroups one row for each choice into one for each question."""
    rows = (row for content in files.values() for row in json_lines(gzip.decompress(content)))
    for index, choices in grouped(rows, "eval_instance_index").items():
        answers = [choice["answer"] for choice in choices]
        yield {"index": index, "question": choices[0]["question"], "choices": answers}


def mbxp(files: Files) -> Iterator[Row]:
    """Joins the languages' files, and leaves out their tests and solutions."""
    for row in (row for content in files.values() for row in json_lines(content)):
        yield {name: row[name] for name in ("task_id", "language", "prompt")}
