"""A pipeline of a user's own, with all three public transforms."""

import json
import uuid
from pathlib import Path

import apache_beam as beam
import pyarrow as pa

from rewardsmith.transforms import Decontaminate, Deduplicate, InjectNeedles


def _write(element, folder):
    rows = element.to_pylist() if isinstance(element, pa.Table) else [element]
    Path(folder, f"{uuid.uuid4()}.json").write_text(json.dumps(rows))


def _clean(rows, given):
    checking = Decontaminate(against=given["evals"], field="prompt", mode="lexical")
    return rows | Deduplicate(field="prompt", buckets=4) | checking


def run(pipeline, given):
    """`given` holds `rows`, `evals`, `answers` and `out`, a folder for each result's files."""
    rows = given["rows"]
    tables = [pa.Table.from_pylist(rows[at : at + 7]) for at in range(0, len(rows), 7)]
    injecting = InjectNeedles(lengths=[300], positions=3, tolerance=0.05, kinds=["unit"])
    graphs = {
        "rows": lambda start: _clean(start | beam.Create(rows), given),
        "tables": lambda start: _clean(start | beam.Create(tables), given),
        "pairs": lambda start: start | beam.Create(given["answers"]) | injecting,
    }
    for name, graph in graphs.items():
        (folder := Path(given["out"], name)).mkdir(parents=True)
        with pipeline() as start:
            graph(start) | beam.Map(_write, str(folder))


def results(out):
    def rows(folder):
        found = (row for path in folder.iterdir() for row in json.loads(path.read_text()))
        return sorted(found, key=lambda row: row["id"])

    return {folder.name: rows(folder) for folder in Path(out).iterdir()}
