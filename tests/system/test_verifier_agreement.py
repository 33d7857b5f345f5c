"""The verifiers agree with the labels that public replies were published with."""

import json
import re
from collections import Counter

from rewardsmith.schemas.records import Instruction
from rewardsmith.subsets.precise_if.constraints import original_ids
from rewardsmith.verifiers.instructions.checks import check_instruction, label
from rewardsmith.verifiers.maths.answers import check_answer
from tests.support.files import read_jsonl


def gsm8k(data):
    with (data / "completions/gsm8k_example_model_solutions.jsonl").open() as lines:
        for row in map(json.loads, lines):
            for solver in row.values():
                if isinstance(solver, dict):
                    yield row["ground_truth"], solver["solution"], solver["is_correct"]


def test_agreement_on_gsm8k(data):
    agreed = [check_answer(gold, reply) is correct for gold, reply, correct in gsm8k(data)]
    assert sum(agreed) / len(agreed) >= 0.99


def test_gsm8k_as_plain_prose(data):
    counts = Counter(
        (correct, check_answer(gold, re.sub(r"<<.*?>>|\nA:.*$", "", reply)))
        for gold, reply, correct in list(gsm8k(data))[::17]
    )
    assert counts[True, False] <= 1
    assert counts[True, True] + counts[False, False] >= 0.88 * counts.total()


def test_the_verifiers_agree_with_ifeval_on_real_replies(data):
    prompts = read_jsonl(data / "evals" / "ifeval_input_data.jsonl")
    arguments = {row["prompt"]: row["kwargs"] for row in prompts}
    paths = sorted((data / "completions" / "ifeval").iterdir())
    rows = [row for path in paths for row in read_jsonl(path)]
    counts = Counter()
    for row in rows:
        reply, ours = row["response"] or "", []
        for id, kwargs, theirs in zip(
            row["instruction_id_list"],
            arguments[row["prompt"]],
            row["follow_instruction_list"],
            strict=True,
        ):
            ours.append(check_instruction(id, reply, **kwargs))
            counts["labels"] += 1
            counts["labels agreed"] += ours[-1] == theirs
            counts[f"{label(reply, [Instruction(id, json.dumps(kwargs))])}, recorded {theirs}"] += 1
        counts["replies agreed"] += all(ours) == row["follow_all_instructions"]
    print(len(rows), "replies:", dict(counts))

    assert counts["labels"] > 4000
    assert counts["labels agreed"] / counts["labels"] >= 0.98
    assert counts["replies agreed"] / len(rows) >= 0.98
    assert counts["wrong, recorded True"] == 0
    assert counts["right, recorded True"] + counts["wrong, recorded False"] > 0.9 * counts["labels"]


def test_our_groups_are_neither_ifevals_nor_ifbenchs(data):
    theirs = {
        id.removeprefix("en:").partition(":")[0]
        for name in ("ifeval_input_data.jsonl", "IFBench_test.jsonl")
        for row in read_jsonl(data / "evals" / name)
        for id in row["instruction_id_list"]
    }

    assert theirs.isdisjoint(id.partition(":")[0] for id in original_ids())
