"""What the benchmarks share: where their files go, and the exam's cases."""

from pathlib import Path
from typing import NamedTuple

from benchmarks import leak_exam
from rewardsmith.schemas.records import Reference

OUT = Path(__file__).resolve().parent / "out"


class Case(NamedTuple):
    id: str
    text: str
    kind: str
    leaks: str | None


def read_cases(folder):
    references = [
        Reference(eval=path.stem, id=row["id"], text=row["question"])
        for path in sorted((folder / "evals").glob("*.jsonl"))
        for row in leak_exam.rows(path)
    ]
    rows = zip(
        *(leak_exam.rows(folder / name) for name in ("prompts.jsonl", "key.jsonl")), strict=True
    )
    return references, [Case(p["id"], p["prompt"], key["kind"], key["leaks"]) for p, key in rows]
