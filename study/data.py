"""Divides Reasoning Gym's prompts between training, the benchmark and the best-of-N pools."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from rewardsmith.storage import files
from rewardsmith.text.hashing import Draws, draw, text_id
from study import design

Row = dict[str, Any]
T = TypeVar("T")
_ANSWER = re.compile(r"<answer>(.*?)</answer>", re.S)
_SMALL_NUMBER = re.compile(r"-?\d{1,2}")
_BRIEF_PROMPT = 250  # characters
_BRIEFLY = "\n\nGive only the answer, in one short sentence."


@dataclass
class Problem:
    """A prompt, with the model that wrote each of its replies."""

    prompt: str = ""
    family: str = ""
    right: dict[str, str] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)


def read(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write(path: Path, rows: Iterable[Row]) -> None:
    files.write_bytes(str(path), "".join(f"{json.dumps(row)}\n" for row in rows).encode())


def _shuffled(things: Iterable[T], identity: str, purpose: str) -> list[T]:
    return Draws(design.SEED, identity, purpose).shuffled(list(things))


def _problems(pairs: Iterable[Row]) -> dict[str, Problem]:
    found = defaultdict[str, Problem](Problem)
    for pair in pairs:
        problem = found[pair["prompt"]]
        problem.prompt, problem.family = pair["prompt"], pair["subset"]
        problem.right[pair["chosen"]] = pair["chosen_model"]
        problem.wrong[pair["rejected"]] = pair["rejected_model"]
    return dict(found)


def _labelled(problems: Iterable[Problem]) -> Iterable[Row]:
    for problem in problems:
        for is_right, replies in ((True, problem.right), (False, problem.wrong)):
            for text, model in replies.items():
                yield {
                    "prompt": problem.prompt,
                    "response": text,
                    "model": model,
                    "correct": is_right,
                }


def _plain(problem: Problem, rejected: int) -> Row:
    """Draws an item at random. Its pair is the start of its best-of-4."""
    right, wrong = (
        _shuffled(side, problem.prompt, "plain") for side in (problem.right, problem.wrong)
    )
    return {"prompt": problem.prompt, "chosen": right[:1], "rejected": wrong[:rejected]}


def _pair(row: Row, noise: int = 0) -> Row:
    sides = [row["chosen"], row["rejected"]]
    is_swapped = (
        100 * draw(design.SEED, text_id(json.dumps([row["prompt"], *sides])), "noise") < noise
    )
    return {"prompt": row["prompt"], "chosen": sides[is_swapped], "rejected": sides[not is_swapped]}


def _one_each(pairs: Iterable[Row], subset: str) -> list[Row]:
    each = {pair["prompt"]: pair for pair in _shuffled(pairs, subset, "test")}
    return [_pair(pair) | {"subset": subset} for pair in each.values()][: design.TEST_PAIRS]


def _with_gold(problems: Iterable[Problem]) -> Iterable[Row]:
    """Yields the short problems whose right replies all give one number of two digits at most."""
    for problem in problems:
        gold, *others = {[*_ANSWER.findall(text), ""][0].strip() for text in problem.right}
        if not others and len(problem.prompt) <= _BRIEF_PROMPT and _SMALL_NUMBER.fullmatch(gold):
            yield {"prompt": problem.prompt.strip() + _BRIEFLY, "gold": gold}


def _is_short(pair: Row) -> bool:
    return max(len(pair["chosen"]), len(pair["rejected"])) <= design.SHORT


def _is_long(pair: Row) -> bool:
    return min(len(pair["chosen"]), len(pair["rejected"])) > design.SHORT


def divide(train: Sequence[Row], test: Sequence[Row], pools: Sequence[Row]) -> dict[str, list[Row]]:
    """Returns the rows of each file that the study reads, by its name."""
    problems, pooled = _problems([*train, *test]), {pool["prompt"] for pool in pools}
    held_out = {pair["prompt"] for pair in test} | pooled
    benchmark = [
        problem
        for prompt, problem in problems.items()
        if len(problem.wrong) >= 3
        and prompt not in pooled
        and (prompt in held_out or draw(design.SEED, prompt, "benchmark") < design.BENCHMARK_SHARE)
    ]
    held_out |= {problem.prompt for problem in benchmark}
    training = [pair for pair in train if pair["prompt"] not in held_out]
    seen = [p for p in (*train, *test) if p["subset"] not in design.UNSEEN]
    unseen = [p for p in (*train, *test) if p["subset"] in design.UNSEEN]
    apart = [pair for pair in seen if pair["prompt"] in held_out]
    made = {
        "labelled": list(_labelled(benchmark)),
        "plain-best-of-4": [_plain(problem, 3) for problem in benchmark],
        "plain-pairs": [_plain(problem, 1) for problem in benchmark],
        # One task, or five prompts about code would count as much as 74 about arithmetic.
        "pools": [pool | {"task": "Reasoning Gym"} for pool in pools],
        "short-pairs": [_pair(p) for p in seen if _is_short(p) and p["prompt"] not in held_out],
        "transfer": [
            *_one_each(filter(_is_short, apart), "Like the training"),
            *_one_each(filter(_is_short, unseen), "Unseen tasks"),
            *_one_each(filter(_is_long, apart), "Longer answers"),
        ],
        "policy-train": list(_with_gold(p for p in problems.values() if p.prompt not in held_out)),
        "policy-test": list(_with_gold(p for p in problems.values() if p.prompt in held_out)),
    }
    # Within a family most prompts are near-copies, and `skill` learns from no copy of a test item.
    for split, subset in (("dev", "Like the training"), ("test", "Unseen tasks")):
        rows = (row for row in made["transfer"] if row["subset"] == subset)
        made[f"skill/{split}"] = [row | {"subset": design.SKILL_SUBSET} for row in rows]
    for model in design.REWARD_MODELS:  # each draws its own, so that they err apart
        drawn = _shuffled(training, model.name, "training")[: model.pairs]
        made[model.name] = [_pair(pair, model.noise) for pair in drawn]
    return made


def prepare(corpus: Path, folder: Path) -> None:
    names = ("pairs_train", "pairs_test", "pools_test")
    parts = (read(corpus / "train" / f"reasoning_gym_{name}.jsonl.gz") for name in names)
    for name, rows in divide(*parts).items():
        write(folder / f"{name}.jsonl", rows)
