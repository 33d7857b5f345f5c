"""Every published rewrite in the data, by eval and language, and scenes made from them.

A scene is an exam of `leak_exam`'s making. None holds a prompt of the exam itself.
"""

import random
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from benchmarks import leak_exam
from benchmarks.common import OUT, exam, read_cases
from benchmarks.leak_exam import column, rows

# About what the smallest families have, so that no eval or language outweighs the others.
_PER_FAMILY = 70
_PER_SOURCE = 1000
# Users also bring evals of a few dozen items, where nothing has close neighbours.
_SMALL_INDEXES = (20, 20, 60, 300)
_REAL_PROMPTS = [
    ("prompts/nq_open_dev.jsonl", "question"),
    ("prompts/self_instruct_user_oriented.jsonl", "instruction"),
    ("prompts/self_instruct_seed_tasks.jsonl", "instruction"),
    ("evals/arena_hard_v0.1_question.jsonl", "prompt"),
    ("evals/IFBench_test.jsonl", "prompt"),
    ("longform/hellobench_chat/claude35.jsonl", "instruction"),
    ("longform/longbench_write_prompts.jsonl", "prompt"),
    ("labelled/writingpreferencebench_zh.jsonl.gz", "prompt"),
]
# Some of these translate IFEval's items, and nothing says which. So IFEval is never indexed.
_FOREIGN_PROMPTS = [(f"prompts/m_ifeval_{code}.jsonl", "prompt") for code in ("es", "fr", "ja")]


class Family(NamedTuple):
    kind: str
    eval: str
    language: str

    def __str__(self):
        return " ".join(self)


def family_of(case):
    """Returns the family of a rewrite, or None for a copy or a real prompt."""
    return Family(*case.kind.split()) if " " in case.kind else None


def _mt_bench(path):
    return [row["turns"][0] for row in sorted(rows(path), key=lambda row: row["question_id"])]


def _mbxp():
    """Pairs each port's row with the text of the MBPP item that it ports."""
    texts = {row["task_id"]: row["text"] for row in rows("evals/mbpp.jsonl")}
    ports = rows("contamination/mbxp.jsonl.gz")
    return [(texts[int(row["task_id"].split("/")[1])], row) for row in ports]


def _english():
    """Returns the English evals, and each family's pairs of original and rewrite."""
    evals = leak_exam.load_evals() | {"mt_bench": _mt_bench("evals/mt_bench_question.jsonl")}
    del evals["ifeval"]
    published, gsm8k, found = leak_exam.load_rewrites(evals), set(evals["gsm8k"]), defaultdict(list)
    for pair in published["paraphrased"]:
        found[Family("paraphrased", "gsm8k" if pair[0] in gsm8k else "mmlu", "en")].append(pair)
    found[Family("translated", "mmlu", "zh")] = [
        p for p in published["translated"] if p[0] not in gsm8k
    ]
    for code in ("de", "es", "fr", "zh", "bn", "sw"):
        found[Family("translated", "gsm8k", code)] += zip(
            evals["gsm8k"], leak_exam.mgsm(code), strict=False
        )
    for code in ("de", "fr", "zh"):
        texts = _mt_bench(f"contamination/mt_bench/{code}.jsonl")
        found[Family("translated", "mt_bench", code)] += zip(evals["mt_bench"], texts, strict=True)
    for code in ("python", "js", "c"):
        ports = column(f"contamination/rephrase_humaneval_{code}.jsonl", "text")
        found[Family("ported", "humaneval", code)] += zip(evals["humaneval"], ports, strict=True)
    found[Family("ported", "mbpp", "text")] = [(text, row["prompt"]) for text, row in _mbxp()]
    return evals, found, published["numbers"]


def _foreign(english):
    """Returns evals in other languages, whose English originals now count as the rewrites."""
    found = {}
    for name, code in (("gsm8k", "bn"), ("mt_bench", "de"), ("mmlu", "zh")):
        pairs = english[Family("translated", name, code)]
        found[Family("translated_back", name, code)] = [pair[::-1] for pair in pairs]
    return {family.eval: [item for item, _ in pairs] for family, pairs in found.items()}, found


def _scene(name, seed, evals, families, real, numbers=()):
    folder = OUT / f"scene-{name}"
    if not (folder / "key.jsonl").exists():
        taken = [case.text for case in read_cases(exam())[1]]
        rng, seen = random.Random(f"rewrites {seed}"), "\n".join(taken)
        filler = [prompt for prompt in real if 30 <= len(prompt.split()) <= 120]
        kinds, amid = {"numbers": [p for p in numbers if p[1] not in seen]}, defaultdict(list)
        for family, pairs in families.items():
            fresh = [pair for pair in rng.sample(pairs, len(pairs))[:600] if pair[1] not in seen]
            kinds[str(family)] = fresh[: 2 * _PER_FAMILY]
            amid[family.kind] += ((family, pair) for pair in fresh[-_PER_FAMILY // 3 :])
        for family, (item, text) in (*amid["paraphrased"], *amid["translated"]):
            kinds[str(family)].append((item, leak_exam.embed(text, rng, filler)))
        leak_exam.make(folder, seed, evals, kinds, real, avoid=set(taken))
    return read_cases(folder)


def _as_programs(references, cases):
    """Gives MBPP's items as Java programs, so that one port is checked against another."""
    java = {text: row["prompt"] for text, row in _mbxp() if row["language"] == "java"}
    changed = {item.id for item in references if item.text in java}
    return [replace(item, text=java.get(item.text, item.text)) for item in references], [
        case._replace(kind=case.kind.replace("mbpp text", "mbpp java"))
        for case in cases
        if case.text not in java.values() and (case.leaks not in changed or family_of(case))
    ]


def _small(references, cases, size, rng):
    """Keeps a few items, half of them with rewrites, and a third of the clean prompts."""
    rewritten = {case.leaks for case in cases if family_of(case)}
    sources = [item for item in references if item.id in rewritten]
    chosen = [*dict.fromkeys(rng.sample(sources, size // 2) + rng.sample(references, size // 2))]
    ids = {item.id for item in chosen}
    clean = [case for case in cases if not case.leaks and (case.kind == "real" or family_of(case))]
    return chosen, [case for case in cases if case.leaks in ids] + clean[::3]


def scenes():
    """Yields each scene's group, items and cases."""
    evals, families, numbers = _english()
    places = _REAL_PROMPTS + _FOREIGN_PROMPTS
    real = [text for place in places for text in [*dict.fromkeys(column(*place))][:_PER_SOURCE]]
    first, second = (_scene(seed, seed, evals, families, real, numbers) for seed in (1, 2))
    yield "large", *first
    yield "large", *_as_programs(*second)
    yield "foreign", *_scene("foreign", 0, *_foreign(families), real[::4])
    rng = random.Random(0)
    for size in _SMALL_INDEXES:
        yield "small", *_small(*first, size, rng)
