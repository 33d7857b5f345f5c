"""How time and memory grow with prompts, references and workers. Each run is a whole process."""

import random
from collections import deque
from datetime import date
from string import ascii_lowercase

from benchmarks import leak_exam
from benchmarks.common import OUT, exam, read_cases
from benchmarks.speed import audit, build

_REFERENCES, _MOST_INDEX_GB = 1_000_000, 4
_MOST_GROWTH, _MOST_GB, _MOST_SWELLING, _LEAST_SPEEDUP = 11, 1.5, 1.3, 1.7
_MOST_DEDUPE_SWELLING = 1.25


def _tenfold(run, rows):
    run(1000)  # compiles the kernels and embeds the references, which happens once
    small, large = run(rows), run(10 * rows)
    growth = large.seconds / small.seconds
    figures = {
        f"{rows:,} prompts": small._asdict(),
        f"{10 * rows:,} prompts": large._asdict(),
        "time grows": growth,
        f"at most {_MOST_GROWTH}-fold": growth <= _MOST_GROWTH,
    }
    return small, large, figures


def _two_workers(one, two):
    speedup = one.seconds / two.seconds
    return {
        "two workers": two._asdict(),
        "times one worker": speedup,
        f"at least {_LEAST_SPEEDUP}": speedup >= _LEAST_SPEEDUP,
    }


def lexical():
    small, large, figures = _tenfold(audit, 200_000)
    swelling = large.peak_gb / small.peak_gb
    figures |= {
        "memory grows": swelling,
        f"at most {_MOST_SWELLING}-fold": swelling <= _MOST_SWELLING,
        f"under {_MOST_GB} GB": large.peak_gb < _MOST_GB,
    }
    figures |= _two_workers(large, audit(2_000_000, workers=2))
    one, two = (audit(2_000_000, workers=count, files=5) for count in (1, 2))
    return figures | {"five such files": {"one worker": one._asdict()} | _two_workers(one, two)}


def building():
    _, large, figures = _tenfold(lambda rows: build(rows, "decontaminate"), 200_000)
    return figures | _two_workers(large, build(2_000_000, "decontaminate", workers=2))


def dedupe():
    """A build up to `deduplicate` with one worker, judged by CPU time and peak memory."""
    build(1000, "deduplicate")  # compiles the kernels
    small, large = (build(rows, "deduplicate") for rows in (400_000, 4_000_000))
    growth, swelling = large.cpu_seconds / small.cpu_seconds, large.peak_gb / small.peak_gb
    return {
        "400,000 prompts": small._asdict(),
        "4,000,000 prompts": large._asdict(),
        "CPU time grows": growth,
        f"at most {_MOST_GROWTH}-fold": growth <= _MOST_GROWTH,
        "memory grows": swelling,
        f"at most {_MOST_DEDUPE_SWELLING}-fold": swelling <= _MOST_DEDUPE_SWELLING,
    }


def skewed_pool(kind, rows):
    """Prompts of 60 made-up words, a day apart.

    In a `template` the first 50 words are the same, which leaves any two just under the threshold.
    A `chain` moves on by a word at a time, so all its prompts are one component of near-copies.
    """
    path, rng = OUT / f"{kind}-{rows}.jsonl", random.Random(0)
    vocabulary = ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(50_000)]
    words = deque(rng.choices(vocabulary, k=60), 60)

    def prompt():
        for _ in range(10 * (kind == "template")):
            words.pop()
        words.extend(rng.choices(vocabulary, k={"copies": 0, "template": 10, "chain": 1}[kind]))
        return " ".join(words)

    days = (date.fromordinal(day).isoformat() for day in range(400_000, 400_000 + rows))
    leak_exam.write(path, ({"prompt": prompt(), "date": day} for day in days))
    return path


def dedupe_skew():
    """The same build, on pools that are all copies, all one template, or all one chain."""
    build(1000, "deduplicate")
    return {
        f"{kind}, {rows:,} prompts": build(
            rows, "deduplicate", source=skewed_pool(kind, rows)
        )._asdict()
        for kind, most in {"copies": 1_000_000, "template": 500_000, "chain": 500_000}.items()
        for rows in (100_000, most)
    }


def full():
    return _tenfold(lambda rows: audit(rows, mode="full"), 10_000)[2]


def _many_references():
    """Items as long as the exam's, of words drawn from those. Nearly every shingle is new."""
    path, rng = OUT / f"references-{_REFERENCES}.jsonl", random.Random(0)
    if not path.exists():
        split = [reference.text.split() for reference in read_cases(exam())[0]]
        words = [word for own in split for word in own]
        texts = (" ".join(rng.choices(words, k=len(rng.choice(split)))) for _ in range(_REFERENCES))
        leak_exam.write(path, ({"id": i, "question": text} for i, text in enumerate(texts)))
    return path


def references():
    """Each audit builds the index anew. Two workers should need little more memory than one."""
    audit(1000)
    runs = {n: audit(200_000, workers=n, evals=_many_references()) for n in (1, 2)}
    figures = {f"{_REFERENCES:,} references, --workers {n}": runs[n]._asdict() for n in runs}
    return figures | {f"under {_MOST_INDEX_GB} GB": runs[1].peak_gb < _MOST_INDEX_GB}
