"""A labelled decontamination exam, made from the public data in $REWARDSMITH_DATA.

    leak_exam.py make DIR [--seed N]     DIR/evals/*.jsonl, DIR/prompts.jsonl, DIR/key.jsonl
    leak_exam.py score DIR MATCHES       recall and false alarms by kind, then F1
    leak_exam.py pool FILE --rows N      N prompts recombined from real ones, for speed runs

The exam is seed 0. Each eval is split in two by the seed. One half becomes the references. Leaks
are made from that half and look-alikes, by the same recipes, from the other, so no topic, language
or style tells them apart. A clean prompt that shares 60% of its vocabulary with one
reference is left out, because its label would be arguable. Some label noise remains.
"""

import argparse
import csv
import gzip
import json
import os
import random
import re
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

DATA = Path(os.environ.get("REWARDSMITH_DATA", "../shared/data")).resolve()
PER_KIND = 200
COPIES = ["verbatim", "short", "reformatted", "embedded", "numbers", "edited"]
REWRITES = ["paraphrased", "paraphrased_embedded", "translated", "code_rewritten"]


def rows(path):
    opener = gzip.open if str(path).endswith(".gz") else open
    with opener(DATA / path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def column(path, name):
    return [row[name] for row in rows(path)]


def table(path, **dialect):
    with open(DATA / path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


def load_evals():
    bbh = sorted((DATA / "evals/bbh").glob("*.json"))
    return {
        "gsm8k": column("evals/gsm8k_test.jsonl", "question"),
        "math": column("evals/math_test_sample.json", "problem"),
        "humaneval": column("evals/HumanEval.jsonl.gz", "prompt"),
        "mbpp": column("evals/mbpp.jsonl", "text"),
        "ifeval": column("evals/ifeval_input_data.jsonl", "prompt"),
        "truthfulqa": [row[2] for row in table("evals/TruthfulQA.csv")[1:]],
        "bbh": [e["input"] for f in bbh for e in json.loads(f.read_text())["examples"]],
        "mmlu": column("evals/mmlu_test.jsonl.gz", "question"),
    }


def load_real_prompts():
    oasst = rows("prompts/oasst1_en_validation_messages.jsonl")
    return (
        column("prompts/wildchat_1k.jsonl", "original_prompt")
        + [m["text"] for m in oasst if not m.get("parent_id")]
        + rows("prompts/oasst_prompt_lottery_en_250_text.jsonl")
        + column("prompts/koala_test_set.jsonl", "prompt")
        + column("prompts/expertqa_questions.jsonl", "question")
        + [p for p in column("prompts/arena_hard_v2.0_question.jsonl", "prompt") if len(p) < 6000]
    )


def mgsm(language):
    path = f"contamination/mgsm/mgsm_{language}.tsv"
    return [line[0] for line in table(path, delimiter="\t", quoting=csv.QUOTE_NONE)]


def load_rewrites(evals):
    """Published rewrites of eval items, as kind -> [(original, rewrite)]."""
    gsm, found = evals["gsm8k"], defaultdict(list)
    for original, text in zip(
        gsm, column("contamination/rephrase_gsm8k.jsonl", "text"), strict=False
    ):
        found["paraphrased"].append(
            (original, text.removeprefix("Question: ").split("\nAnswer:")[0])
        )
    for language in ("de", "es", "fr", "zh"):
        found["translated"] += zip(gsm, mgsm(language), strict=False)
    for subject in ("abstract_algebra", "sociology"):
        questions = [row[0] for row in table(f"evals/mmlu/{subject}_test.csv")]
        for kind, suffix in (("paraphrased", "rephrase_english"), ("translated", "chinese")):
            texts = column(f"contamination/mmlu/{subject}_{suffix}.jsonl", "text")
            found[kind] += [
                (q, t) for q, t in zip(questions, texts, strict=False) if t and len(q.split()) >= 10
            ]
    for language in ("python", "js", "c"):
        ports = column(f"contamination/rephrase_humaneval_{language}.jsonl", "text")
        found["code_rewritten"] += zip(evals["humaneval"], ports, strict=False)
    by_letters = {letters(q): q for q in gsm}
    for text in column("contamination/gsm_hard.json", "input"):
        original = by_letters.get(letters(text))
        if original and original != text:
            found["numbers"].append((original, text))
    return found


def letters(text):
    return re.sub(r"[^a-z]", "", text.lower())


def vocabulary(text):
    return frozenset(re.findall(r"\w+", re.sub(r"\d+", "0", text.lower())))


class Neighbours:
    """Says whether a text shares most of its vocabulary with one reference."""

    def __init__(self, references):
        self.sets = [vocabulary(text) for text in references]
        self.postings = defaultdict(list)
        for i, words in enumerate(self.sets):
            for word in words:
                self.postings[word].append(i)

    def is_close(self, text):
        words = vocabulary(text)
        # Any set with Jaccard >= 0.6 must hold one of the rarest 40% of the words.
        rarest = sorted(words, key=lambda w: len(self.postings.get(w, ())))[
            : int(0.4 * len(words)) + 1
        ]
        near = {i for word in rarest for i in self.postings.get(word, ())}
        return any(len(words & self.sets[i]) >= 0.6 * len(words | self.sets[i]) for i in near)


def reformat(text, rng):
    wide = {c: c + 0xFEE0 for c in range(0x21, 0x7F)}
    steps = [
        lambda t: t.upper(),
        lambda t: "\r\n".join("> " + line for line in textwrap.wrap(t, 32)),
        lambda t: t.replace("'", "\u2019").replace(" ", "\u00a0"),
        lambda t: re.sub(r"(?<=[a-z]{4})(?=[a-z]{3})", "\u00ad", t),
        lambda t: re.sub(r"\b([A-Za-z]{6,})\b", r"**\1**", t),
        lambda t: t.translate(wide),
    ]
    for step in rng.sample(steps, 2):
        text = step(text)
    return text


def edit(text, rng):
    """Retype a text carelessly: about one word in eight dropped, misspelt or padded."""
    words = text.split()
    for i in rng.sample(range(len(words)), len(words) // 8):
        word = words[i]
        words[i] = rng.choice(["", word[:-2] + word[-2:][::-1], "just " + word])
    return " ".join(filter(None, words))


def embed(text, rng, filler):
    parts = rng.sample(filler, 8)
    parts.insert(rng.randrange(9), text)
    return "\n\n".join(parts)


def make(folder, seed, evals, rewrites, real, avoid=()):
    rng = random.Random(seed)
    inside, outside = {}, {}
    (folder / "evals").mkdir(parents=True, exist_ok=True)
    for name, items in evals.items():
        items = list(dict.fromkeys(items))
        rng.shuffle(items)
        cut = max(len(items) // 2, len(items) - 1000)
        references = [{"id": f"{name}-{i}", "question": text} for i, text in enumerate(items[:cut])]
        write(folder / "evals" / f"{name}.jsonl", references)
        inside |= {r["question"]: (name, r["id"]) for r in references}
        outside |= dict.fromkeys(items[cut:], (name, None))
    neighbours = Neighbours(inside)
    outside = {text: origin for text, origin in outside.items() if not neighbours.is_close(text)}
    real = [p for p in dict.fromkeys(real) if p.strip() and not neighbours.is_close(p)]
    filler = [p for p in real if 30 <= len(p.split()) <= 120]

    cases = [("real", None, prompt) for prompt in real]
    for origins in (inside, outside):

        def originals(low, high=300, names=evals, origins=origins):
            by_eval = defaultdict(list)
            for text, (name, _) in origins.items():
                if name in names and low <= len(text.split()) <= high:
                    by_eval[name].append(text)
            share = -(-PER_KIND // max(len(by_eval), 1))
            return [
                t for texts in by_eval.values() for t in rng.sample(texts, min(share, len(texts)))
            ]

        def published(kind, origins=origins):
            pairs = [pair for pair in rewrites.get(kind, ()) if pair[0] in origins]
            return rng.sample(pairs, min(PER_KIND, len(pairs)))

        short = originals(6, 12, {"truthfulqa", "mbpp"})
        kinds = {
            "verbatim": [(t, t) for t in originals(13)],
            "short": [(t, "quick one: " + t.lower().rstrip("?.")) for t in short],
            "reformatted": [(t, reformat(t, rng)) for t in originals(13)],
            "embedded": [(t, embed(t, rng, filler)) for t in originals(13)],
            "edited": [(t, edit(t, rng)) for t in originals(20)],
            "paraphrased_embedded": [
                (t, embed(r, rng, filler)) for t, r in published("paraphrased")
            ],
        } | {kind: published(kind) for kind in rewrites}
        cases += [(kind, origins[t][1], text) for kind, pairs in kinds.items() for t, text in pairs]

    cases = [case for case in cases if case[2] not in avoid]
    rng.shuffle(cases)
    write(folder / "prompts.jsonl", ({"id": f"p{i}", "prompt": c[2]} for i, c in enumerate(cases)))
    write(
        folder / "key.jsonl",
        ({"id": f"p{i}", "kind": c[0], "leaks": c[1]} for i, c in enumerate(cases)),
    )
    print(f"{len(inside)} references, {len(cases)} prompts, {sum(bool(c[1]) for c in cases)} leaks")


def write(path, records):
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_flags(path, verdict="contaminated"):
    """Prompt id -> reference ids, from an audit's matches (Parquet or JSON Lines)."""
    if path.suffix == ".parquet":
        import pyarrow.parquet

        matches = pyarrow.parquet.read_table(path).to_pylist()
    else:
        matches = rows(path.resolve())
    flags = defaultdict(set)
    for match in matches:
        if match["verdict"] == verdict:
            flags[match["source_id"]].add(match["reference_id"])
    return flags


def score(folder, flags, verbose=True):
    total, flagged, sourced = Counter(), Counter(), 0
    for case in rows((folder / "key.jsonl").resolve()):
        cell = case["kind"], bool(case["leaks"])
        total[cell] += 1
        flagged[cell] += case["id"] in flags
        sourced += bool(case["leaks"]) and case["leaks"] in flags.get(case["id"], ())
    kinds = sorted({kind for kind, _ in total} - {"real"}, key=lambda k: (k not in COPIES, k))

    def share(names, leak):
        return sum(flagged[k, leak] for k in names) / max(sum(total[k, leak] for k in names), 1)

    if verbose:
        print(f"{'kind':24}{'leaks found':>12}{'look-alikes flagged':>22}")
        for kind in kinds:
            print(f"{kind:24}{share([kind], True):12.1%}{share([kind], False):22.1%}")
    found = sum(flagged[k, True] for k in kinds)
    figures = {
        "copies": share(COPIES, True),
        "rewrites": share([k for k in kinds if k not in COPIES], True),
        "lookalikes_flagged": share(kinds, False),
        "real_flagged": share(["real"], False),
        "right_source": sourced / max(found, 1),
        "f1": 2 * found / (sum(flagged.values()) + sum(total[k, True] for k in kinds)),
    }
    print(" ".join(f"{name}={value:.3f}" for name, value in figures.items()))
    return figures


def pool(path, count, seed, first=0):
    rng = random.Random(seed)
    sentences = [
        s for p in load_real_prompts() for s in re.split(r"(?<=[.?!])\s+", p) if 20 < len(s) < 400
    ]
    texts = (
        " ".join(rng.choices(sentences, k=rng.choice([2, 2, 3, 4, 6, 12]))) for _ in range(count)
    )
    write(path, ({"id": f"q{i}", "prompt": f"{text} ({i})"} for i, text in enumerate(texts, first)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=["make", "score", "pool"])
    parser.add_argument("path", type=Path)
    parser.add_argument("matches", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    if args.command == "make":
        eval_sets = load_evals()
        make(args.path, args.seed, eval_sets, load_rewrites(eval_sets), load_real_prompts())
    elif args.command == "pool":
        pool(args.path, args.rows, args.seed)
    elif args.matches:
        score(args.path, read_flags(args.matches))
        suspects = read_flags(args.matches, "suspect")
        real_ids = [
            case["id"]
            for case in rows((args.path / "key.jsonl").resolve())
            if case["kind"] == "real"
        ]
        print(f"real_suspect={sum(i in suspects for i in real_ids) / len(real_ids):.3f}")
    else:
        parser.error("score needs the audit's matches file")
