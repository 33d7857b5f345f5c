"""What the benchmarks share: where their files go, and the exam's cases."""

import shutil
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


def fresh(name):
    """An empty folder, so that no run resumes an earlier one."""
    shutil.rmtree(OUT / name, ignore_errors=True)
    (OUT / name).mkdir(parents=True)
    return OUT / name


def exam():
    folder = OUT / "exam"
    if not (folder / "key.jsonl").exists():
        if not leak_exam.DATA.is_dir():
            raise SystemExit("Set REWARDSMITH_DATA to the folder of docs/public-data.md.")
        evals = leak_exam.load_evals()
        rewrites, real = leak_exam.load_rewrites(evals), leak_exam.load_real_prompts()
        leak_exam.make(folder, 0, evals, rewrites, real)
    return folder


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
