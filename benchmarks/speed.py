"""Speed, each time as a ratio to a peer that is timed in the same run."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

import yaml

from benchmarks import leak_exam
from benchmarks.common import OUT, exam, fresh, read_cases
from rewardsmith import Detector
from rewardsmith.models import encoders
from rewardsmith.text.language import UNKNOWN, language_of

POOL_ROWS = 1_000_000
# The loop only slows down as its index grows, so timing its first rows favours it.
LOOP_ROWS = 200_000


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def pool(rows):
    path = OUT / f"pool-{rows}.jsonl"
    if not path.exists():
        leak_exam.pool(path.with_suffix(".part"), rows, 0)
        path.with_suffix(".part").rename(path)
    return path


def _process(module, *arguments):
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{module} {arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def _compared(ours, rows, peer, peer_rows):
    return {
        "prompts_per_second": rows / ours.seconds,
        "peer_prompts_per_second": peer_rows / peer.seconds,
        "ratio": rows / ours.seconds / (peer_rows / peer.seconds),
        "ratio_by_cpu_time": rows / ours.cpu_seconds / (peer_rows / peer.cpu_seconds),
        "peak_gb": ours.peak_gb,
    }


def audit(rows, mode="lexical", workers=1, evals=None):
    options = ["--against", evals or exam() / "evals", "--out", fresh("pool-audit"), "--mode", mode]
    return _process("rewardsmith", "audit", pool(rows), *options, "--workers", workers)


def build(rows, until, workers=1, source=None):
    folder = fresh("pool-build")
    recipe = {
        "name": "pool",
        "version": "1.0.0",
        "sources": [str(source or pool(rows))],
        "evals": [str(exam() / "evals" / ("gsm8k.jsonl" if until == "deduplicate" else ""))],
        "decontamination": {"mode": "lexical"},
        "generators": ["hf:HuggingFaceTB/SmolLM2-135M-Instruct"],
        "subsets": {"Precise IF": {"prompts": 1}},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    options = ["--out", folder, "--until", until, "--workers", workers]
    return _process("rewardsmith", "build", folder / "recipe.yaml", *options)


def lexical():
    """Whole processes with one worker. Ours also writes the report and the clean copy."""
    audit(1000)  # compiles the kernels, which happens once per installation
    janitor = _process("benchmarks.peers", "janitor", exam() / "evals", pool(POOL_ROWS))
    return _compared(audit(POOL_ROWS), POOL_ROWS, janitor, POOL_ROWS)


def dedupe():
    """Whole processes with one worker. Ours also reads the pool into shards and keeps a ledger."""
    build(1000, "deduplicate")
    loop = _process("benchmarks.peers", "dedupe", pool(POOL_ROWS), LOOP_ROWS)
    return _compared(build(POOL_ROWS, "deduplicate"), POOL_ROWS, loop, LOOP_ROWS)


def _seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def full():
    """On the exam's real prompts, with models loaded and the references' vectors cached.

    A prompt in another language than the evals is always embedded, so those are timed apart.
    """
    references, cases = read_cases(exam())
    detector, encoder = Detector(references), encoders.encoder(encoders.ENGLISH)
    groups = {"english": [], "other": []}
    for prompt in (case.text for case in cases if case.kind == "real"):
        groups["english" if language_of(prompt) in ("en", UNKNOWN) else "other"].append(prompt)
    timed = {}
    for name, prompts in groups.items():
        detector.match(prompts)  # a Detector keeps references' vectors, and none of a prompt
        seconds = _seconds(detector.match, prompts), _seconds(encoder.encode, prompts)
        timed[name] = (len(prompts), *seconds)
    timed["all"] = tuple(map(sum, zip(*timed.values(), strict=True)))
    return {
        name: {"prompts": count, "prompts_per_second": count / ours, "ratio": everything / ours}
        for name, (count, ours, everything) in timed.items()
    }
