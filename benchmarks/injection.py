"""How fast needles are planted on one core, beside merely tokenizing and splitting the answers."""

import os
import time

import pyarrow.parquet as pq

import rewardsmith
from benchmarks import leak_exam
from benchmarks.common import fresh
from rewardsmith.models.tokenizer import token_starts
from rewardsmith.needles.settings import NeedleGrid
from rewardsmith.text.sentences import sentence_spans

_FOLDERS = ("hellobench_chat", "hellobench_writing")


class _Clock(rewardsmith.Progress):
    """When each stage was first and last heard of."""

    def __init__(self):
        self.began, self.ended = {}, {}

    def update(self, stage, done, total, detail=""):
        self.began.setdefault(stage, time.perf_counter())
        self.ended[stage] = time.perf_counter()


def speed():
    """A source answer's tokens count once, however many pairs are cut from it."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        folder, clock, tokenizer = fresh("needle-speed"), _Clock(), NeedleGrid().tokenizer
        places = [leak_exam.DATA / "longform" / name for name in _FOLDERS]
        start = time.perf_counter()
        result = rewardsmith.inject(places, folder / "needles", workers=1, progress=clock)
        whole = time.perf_counter() - start
        (stage,) = folder.glob(".work/needles/stages/inject-*")
        rows = (pq.read_table(path, columns=["completions"]) for path in stage.glob("*.parquet"))
        texts = [row["completions"][0]["text"] for table in rows for row in table.to_pylist()]
        start = time.perf_counter()
        tokens = sum(len(token_starts(tokenizer, text)) for text in texts if sentence_spans(text))
        peer = time.perf_counter() - start
    finally:
        os.sched_setaffinity(0, cores)
    injecting = clock.ended["inject"] - clock.began["inject"]
    return {
        "answers": len(texts),
        "tokens": tokens,
        "pairs": result.rows,
        "tokens_a_minute": round(60 * tokens / injecting),
        "tokens_a_minute_whole_command": round(60 * tokens / whole),
        "ratio_to_tokenizing_and_splitting": round(peer / injecting, 2),
    }
