"""Reads a table of PPO results: a row for each reward model, and a column for each result."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.schemas.correlation import Downstream
from rewardsmith.schemas.source import Given, Source
from rewardsmith.scoring.benchmarks import rows
from rewardsmith.scoring.benchmarks.rows import Row, quote
from rewardsmith.sources import fields
from rewardsmith.text.numbers import Stored

_MODEL = ("reward_model", "scorer", "model", "model_name", "name")
_SETTINGS = ("", "id", "index", "seed", "step", "steps", "run", "lr", "learning_rate", "date")
_BLANK = ("", "-", "na", "n/a", "nan", "none", "null")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?\s*(%|±.*|\+/?-.*)?", re.I)


def read(path: Given, names: Mapping[str, Collection[str]]) -> tuple[list[Downstream], list[str]]:
    """Returns the results, and notes. `names` has all that the table may call each model."""
    source = Source.parse(path)
    file, table = source.path, list(rows.read(source, "model"))
    matched: dict[str, Row] = {}
    strangers = []
    for row in table:
        row.need(*_MODEL)
        given = row.label(*_MODEL) or ""
        if (model := _model(row, given, names)) is None:
            strangers.append(quote(given))
        elif model in matched:
            raise row.error(
                f"{model} has a row already, at {matched[model].where}. Keep one for each model, "
                "such as the mean of its runs."
            )
        else:
            matched[model] = row
    if not matched:
        raise InputError(
            f"{file} names none of the models, but {', '.join(strangers[:3])}. "
            f"Write them as: {', '.join(names)}."
        )
    columns = dict.fromkeys(name for row in table for name in row.cells)
    results, unused = [], []
    for column in (name for name in columns if fields.plain(name) not in _MODEL):
        cells = {model: _text(row.cells.get(column)) for model, row in matched.items()}
        if fields.plain(column) in _SETTINGS or not any(map(_NUMERIC.fullmatch, cells.values())):
            unused += [column] if column else []
            continue
        values = _values(column, {m: cells[m] for m in names if cells.get(m)}, matched)
        results.append(Downstream(kind="ppo", name=column, values=values))
    if not results:
        raise InputError(f"{file} has no column of results. Add one with numbers, such as 'score'.")
    listed = {
        "Rows of the PPO table that match no folder": strangers,
        "Models that the PPO table lacks": [model for model in names if model not in matched],
        "Columns of the PPO table that are not results": unused,
    }
    return results, [f"{what}: {', '.join(which)}." for what, which in listed.items() if which]


def _model(row: Row, given: str, names: Mapping[str, Collection[str]]) -> str | None:
    """Finds a model by its name, or else in any letter case and with or without its owner."""
    if given in names:
        return given

    def is_like(known: str) -> bool:
        short, long = sorted((n.casefold().removeprefix("hf:") for n in (given, known)), key=len)
        return f"/{long}".endswith(f"/{short}")

    found = [model for model, known in names.items() if any(map(is_like, known))]
    if len(found) > 1:
        raise row.error(f"{quote(given)} fits {' and '.join(found)}. Write one of those names.")
    return found[0] if found else None


def _text(cell: Any) -> str:
    text = cell if isinstance(cell, Stored) else str(cell).strip()
    return "" if text.lower() in _BLANK else text


def _values(column: str, cells: Mapping[str, str], row_of: Mapping[str, Row]) -> dict[str, float]:
    values = {}
    for model, text in cells.items():
        if text.endswith("%") != next(iter(cells.values())).endswith("%"):
            raise row_of[model].error(f"only some of '{column}' has a % sign. Use one scale.")
        values[model] = row_of[model].number(text[:-1] if text[-1] == "%" else text, f"'{column}'")
    return values
