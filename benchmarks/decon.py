"""Ai2's decon as a peer. Its wheel, `decontaminate`, needs Python 3.12 and so its own environment.

It is made for questions with answers, and gets only the questions here, as every other peer does.
"""

import json
import subprocess

from benchmarks import leak_exam
from benchmarks.common import OUT, exam, fresh, read_cases

_DETECT = """
import sys, decon
decon.detect(decon.Config(*sys.argv[1:], content_key="prompt", worker_threads=1))
"""


def _python():
    folder = OUT / "decon-environment"
    if not (folder / "installed").exists():
        try:
            subprocess.run(["python3.12", "-m", "venv", folder], check=True)
        except (OSError, subprocess.CalledProcessError):
            raise SystemExit("decon needs Python 3.12. Put `python3.12` on your path.") from None
        install = [folder / "bin/pip", "install", "--quiet", "decontaminate==0.3.0.post4"]
        subprocess.run(install, check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def command(prompts):
    """Lays out the exam's items and a file of prompts, and gives the command that checks them."""
    folder = fresh("decon")
    training, evals, report = (folder / name for name in ("training", "evals", "report"))
    for each in (training, evals):
        each.mkdir()
    (training / "prompts.jsonl").hardlink_to(prompts)
    items = (
        {"eval_key": item.eval, "split": "test", "question": item.text, "fingerprint": item.id}
        | dict.fromkeys(("eval_instance_index", "doc_id"), number)
        for number, item in enumerate(read_cases(exam())[0])
    )
    leak_exam.write(evals / "items.jsonl", items)
    return [_python(), "-c", _DETECT, training, evals, report]


def flagged(prompts):
    """Gives the numbers of the lines that it calls contaminated, from 0."""
    *_, report = words = command(prompts)
    subprocess.run(words, check=True, capture_output=True)
    lines = (line for path in report.rglob("*.jsonl") for line in path.read_text().splitlines())
    return {json.loads(line)["training_line"] for line in lines}
