"""Turns rows of other benchmarks' shapes into rows of `prompt`, `chosen` and `rejected`.

To add a shape, write a function and list it in `ADAPTERS`. It returns None for a row of another
shape, and otherwise a row for each item. These may also set `id` and `subset`.
"""

from collections.abc import Callable
from dataclasses import replace

from rewardsmith.scoring.benchmarks.rows import Row


def _llmbar(row: Row) -> list[Row] | None:
    """Reads LLMBar's `input`, `output_1` and `output_2`, with the better one's number."""
    if row.has("chosen", "rejected") or not (row.has("output_1") and row.has("output_2")):
        return None
    if (label := row.label("label")) not in ("1", "2"):
        raise row.error("its label has to be 1 or 2, the number of the better output. Correct it.")
    outputs = row.need("output_1"), row.need("output_2")
    chosen, rejected = outputs if label == "1" else outputs[::-1]
    item = {"prompt": row.need("input", "prompt"), "chosen": chosen, "rejected": rejected}
    return [replace(row, cells=row.cells | item)]


ADAPTERS: list[Callable[[Row], list[Row] | None]] = [_llmbar]


def adapted(row: Row) -> list[Row]:
    """Returns what the first adapter that knows a row's shape makes of it, or else the row."""
    return next((items for adapt in ADAPTERS if (items := adapt(row)) is not None), [row])
