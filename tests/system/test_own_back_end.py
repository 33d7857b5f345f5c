"""The manual's toy back end is saved and run as its page says, in a process of its own."""

import json
import shlex
import subprocess
import sys

from tests.support.judged import bench
from tests.system.test_docs import examples


def test_the_toy_judge_scores_a_benchmark_from_the_current_folder(tmp_path):
    (tmp_path / "toy_judge.py").write_text(examples("models", "python")[0])
    command = examples("models", "sh")[-1]
    command = command.replace("releases/sample/1.0.0 --config default", str(bench(tmp_path)))
    arguments = shlex.split(command.replace("\\\n", ""))

    # -P leaves the current folder off the path, as the installed command does.
    subprocess.run([sys.executable, "-P", "-m", *arguments], cwd=tmp_path, check=True)

    stored = [json.loads(path.read_text()) for path in tmp_path.rglob("calls-v1/??/*.json")]
    assert {record["reply"]["text"][-5:] for record in stored} == {"[[B]]"}
