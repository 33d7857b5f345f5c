"""Speed, each time as a ratio to a peer that is timed in the same run."""

import os
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil
import yaml

from benchmarks import decon, leak_exam
from benchmarks.common import OUT, exam, fresh, read_cases
from rewardsmith import Detector
from rewardsmith.models import encoders
from rewardsmith.text.language import UNKNOWN, language_of

POOL_ROWS = 1_000_000
# The loop only slows down as its index grows, so timing its first rows favours it.
LOOP_ROWS = 200_000
DECON_ROWS = 100_000  # it takes many minutes for the whole pool
FIRST_ROWS = 2000
_BATCH, _SAMPLED = 16, 6


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float
    """Of the largest process."""
    total_gb: float


def pool(rows):
    path = OUT / f"pool-{rows}.jsonl"
    if not path.exists():
        leak_exam.pool(path.with_suffix(".part"), rows, 0)
        path.with_suffix(".part").rename(path)
    return path


def _total_memory(process):
    """Adds up a process and its children, with a page that they share counted once."""
    with suppress(psutil.Error):
        uses = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
        return sum(getattr(use, "pss", use.rss) for use in uses)  # only Linux has `pss`
    return 0


def _cost(*command, **variables):
    start, total, environment = time.perf_counter(), [0], os.environ | variables
    with subprocess.Popen(
        [*map(str, command)], env=environment, stdout=subprocess.DEVNULL
    ) as child:
        process, ended = psutil.Process(child.pid), threading.Event()

        def sample():
            while not ended.wait(1):
                total.append(_total_memory(process))

        threading.Thread(target=sample).start()
        _, status, usage = os.wait4(child.pid, 0)
        ended.set()
    if status:
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak, max(total) / 1e9)


def _process(module, *arguments, **variables):
    return _cost(sys.executable, "-m", module, *arguments, **variables)


def _compared(ours, rows, peer, peer_rows):
    return {
        "prompts_per_second": rows / ours.seconds,
        "peer_prompts_per_second": peer_rows / peer.seconds,
        "ratio": rows / ours.seconds / (peer_rows / peer.seconds),
        "ratio_by_cpu_time": rows / ours.cpu_seconds / (peer_rows / peer.cpu_seconds),
        "peak_gb": ours.peak_gb,
    }


def audit(rows, mode="lexical", workers=1, evals=None, files=1):
    """A lexical audit starts with an empty cache, so that its time includes indexing."""
    options = ["--against", evals or exam() / "evals", "--out", fresh("pool-audit"), "--mode", mode]
    cache = {"REWARDSMITH_CACHE": str(fresh("cache"))} if mode == "lexical" else {}
    folder = fresh("pool-files")
    for number in range(files):
        os.link(pool(rows), folder / f"{number}.jsonl")
    return _process("rewardsmith", "audit", folder, *options, "--workers", workers, **cache)


def recipe(source, until):
    return {
        "name": "pool",
        "version": "1.0.0",
        "sources": [str(source)],
        "evals": [str(exam() / "evals" / ("gsm8k.jsonl" if until == "deduplicate" else ""))],
        "decontamination": {"mode": "lexical"},
        "generators": ["hf:HuggingFaceTB/SmolLM2-135M-Instruct"],
        "subsets": {"Precise IF": {"prompts": 1}},
    }


def build(rows, until, workers=1, source=None):
    folder = fresh("pool-build")
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe(source or pool(rows), until)))
    options = ["--out", folder, "--until", until, "--workers", workers]
    return _process("rewardsmith", "build", folder / "recipe.yaml", *options)


def lexical():
    """Whole processes with one worker. Ours also writes the report and the clean copy."""
    audit(1000)  # compiles the kernels, which happens once per installation
    start, ours = audit(1000), audit(POOL_ROWS)
    its_start, janitor = (
        _process("benchmarks.peers", "janitor", exam() / "evals", pool(rows))
        for rows in (1000, POOL_ROWS)
    )
    others = {
        "lm-eval janitor": (janitor, POOL_ROWS),
        "Ai2 decon": (_cost(*decon.command(pool(DECON_ROWS))), DECON_ROWS),
    }
    figures = {name: _compared(ours, POOL_ROWS, *peer) for name, peer in others.items()}
    further = (janitor.seconds - its_start.seconds) / (ours.seconds - start.seconds)
    figures["lm-eval janitor"]["ratio_once_started"] = further
    return figures | {"seconds_for_1000_prompts": start.seconds}


def dedupe():
    """Whole processes with one worker. Ours also reads the pool into shards and keeps a ledger."""
    build(1000, "deduplicate")
    loop = _process("benchmarks.peers", "dedupe", pool(POOL_ROWS), LOOP_ROWS)
    return _compared(build(POOL_ROWS, "deduplicate"), POOL_ROWS, loop, LOOP_ROWS)


def first_audit():
    """Whole processes with empty caches, on English prompts. The peer embeds them and the items."""
    audit(1000)
    real = (case.text for case in read_cases(exam())[1] if case.kind == "real")
    english = [text for text in real if language_of(text) == "en"]
    code = leak_exam.column("contamination/mbxp.jsonl.gz", "prompt")
    figures = {}
    for name, texts in {"chat": english, "code": code}.items():
        folder = fresh("first-audit")
        chosen = random.Random(0).sample(texts, FIRST_ROWS)
        leak_exam.write(prompts := OUT / f"{name}.jsonl", ({"prompt": text} for text in chosen))
        options = ["--against", exam() / "evals", "--out", folder / "out"]
        cost = _process("rewardsmith", "audit", prompts, *options, REWARDSMITH_CACHE=str(folder))
        figures[name] = {"cpu_seconds": cost.cpu_seconds}
    items = _peer_seconds([item.text for item in read_cases(exam())[0]])
    for name, own in figures.items():
        own["peer_cpu_seconds"] = items + _peer_seconds(
            leak_exam.column(OUT / f"{name}.jsonl", "prompt")
        )
        own["share"] = own["cpu_seconds"] / own["peer_cpu_seconds"]
    return figures


def _peer_seconds(texts):
    """Estimates sentence-transformers' CPU time, once loaded, from runs of texts of all lengths.

    The runs are whole batches of texts that are neighbours in length, as they would be in full.
    """
    from sentence_transformers import SentenceTransformer

    encode, ranked = SentenceTransformer(encoders.ENGLISH).encode, sorted(set(texts), key=len)
    runs = [ranked[at : at + _BATCH] for at in range(0, len(ranked), _BATCH)]
    sample = runs[_SAMPLED // 2 :: _SAMPLED] if len(runs) > 4 * _SAMPLED else runs
    encode(["Loading the model is not counted."])
    return sum(_seconds(encode, run) for run in sample) * len(runs) / len(sample)


def _seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def full():
    """CPU time on the exam's real prompts, with models loaded and the items' vectors cached.

    The timed detector has seen none of the prompts, so it has glossed none of their words.
    """
    references, cases = read_cases(exam())
    real = [case.text for case in cases if case.kind == "real"]
    Detector(references).match(real)
    detector, groups = Detector(references), {"english": [], "other": []}
    detector.match(["Dieser Satz dient nur dazu, die Tabellen der Aufgaben aufzubauen."])
    for prompt in real:
        groups["english" if language_of(prompt) in ("en", UNKNOWN) else "other"].append(prompt)
    timed = {
        name: (len(prompts), _seconds(detector.match, prompts), _peer_seconds(prompts))
        for name, prompts in groups.items()
    }
    timed["all"] = tuple(map(sum, zip(*timed.values(), strict=True)))
    return {
        name: {"prompts": count, "prompts_per_second": count / ours, "ratio": everything / ours}
        for name, (count, ours, everything) in timed.items()
    }
