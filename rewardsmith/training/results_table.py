"""Adds a policy's accuracy to the CSV file that `correlate --ppo` reads."""

import csv
import io
from pathlib import Path

from filelock import FileLock

from rewardsmith.errors import InputError
from rewardsmith.release.reader import Place, require_outside_releases
from rewardsmith.storage import files

MODEL, RESULT = "reward_model", "rloo_accuracy"


def read(table: Place) -> tuple[list[str], list[dict[str, str]]]:
    """Returns the columns and rows, and refuses a file that could not be written back whole."""
    require_outside_releases(table)
    path = Path(table).expanduser()
    if path.suffix.lower() == ".csv" and files.is_local(str(table)) and not path.is_dir():
        text = path.read_text("utf-8-sig", "surrogateescape") if path.exists() else ""
        reader = csv.DictReader(io.StringIO(text or MODEL))
        rows, columns = list(reader), list(reader.fieldnames or ())
        if (
            MODEL in columns
            and len(set(columns)) == len(columns)
            and not any(None in r for r in rows)
        ):
            return columns, rows
    raise InputError(
        f"Cannot add to {table}. Give --ppo a new local .csv file, or one with commas whose first "
        f"line names each column once, and has the column {MODEL}."
    )


def add(table: Place, reward_model: str, accuracy: float) -> None:
    """Fills in a reward model's cell, in percent. A different result is never overwritten."""
    path, result = Path(table).expanduser(), f"{100 * accuracy:.2f}"
    # `correlate` reads past the prefix, which stops a spreadsheet from running the name.
    name = reward_model if reward_model[:1].isalnum() else f"hf:{reward_model}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        columns, rows = read(path)
        if not (row := next((row for row in rows if row[MODEL] == name), None)):
            rows.append(row := {MODEL: name})
        if row.get(RESULT) not in (None, "", result):
            raise InputError(
                f"The policy is saved, but {table} has another result for {name}. Remove that or "
                "give another --name, and run the command again."
            )
        row[RESULT] = result
        writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys([*columns, RESULT])))
        writer.writeheader()
        writer.writerows(rows)
        files.write_bytes(str(path), text.getvalue().encode("utf-8", "surrogateescape"))
