"""Math, Precise IF and Reasoning from public recorded answers, with no model."""

from pathlib import Path

import pytest
import yaml

import rewardsmith
from tests.support.files import EVAL, read_jsonl, read_parquet, write_jsonl

SOLVERS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


@pytest.fixture(scope="module")
def build(data, tmp_path_factory):
    """On a part of each set, since every prompt is embedded."""
    folder = tmp_path_factory.mktemp("real")
    solutions = read_jsonl(data / "completions/gsm8k_example_model_solutions.jsonl")[:120]
    write_jsonl(folder / "gsm8k.jsonl", solutions)
    write_jsonl(folder / "ifeval.jsonl", read_jsonl(data / "evals/ifeval_input_data.jsonl")[:150])
    recipe = {
        "name": "real",
        "sources": ["gsm8k.jsonl#gold_field=ground_truth", "ifeval.jsonl"],
        "decontamination": {"mode": "lexical"},
        "completions": [
            str(data / "completions/ifeval"),
            *(f"gsm8k.jsonl#response_field={name}.solution,model={name}" for name in SOLVERS),
        ],
        "subsets": {
            "Math": {"prompts": 120, "min_items": 0, "max_trim": 0.8},
            "Precise IF": {"prompts": 150, "min_items": 0, "mix_models": True},
        },
    }

    def run(version, evals, subsets=recipe["subsets"], **options):
        (folder / "recipe.yaml").write_text(
            yaml.safe_dump(
                recipe
                | {"version": version, "subsets": subsets, "evals": [str(path) for path in evals]}
            )
        )
        return rewardsmith.build(folder / "recipe.yaml", folder / "out", **options)

    return run


def test_the_labels_are_those_that_the_answers_were_published_with(build, data):
    release = Path(build("1.0.0", [EVAL]).release)

    published = {
        row[name]["solution"].strip(): row[name]["is_correct"]
        for row in read_jsonl(data / "completions/gsm8k_example_model_solutions.jsonl")
        for name in SOLVERS
    } | {
        (row["response"] or "").strip(): row["follow_all_instructions"]
        for path in (data / "completions/ifeval").iterdir()
        for row in read_jsonl(path)
    }
    items = read_parquet(*release.glob("data/*.parquet"))
    subsets = [item["subset"] for item in items]
    assert min(subsets.count("Math"), subsets.count("Precise IF")) >= 5
    for item in items:
        labels = [published[reply.strip()] for reply in item["chosen"] + item["rejected"]]
        assert labels == [True, False, False, False]
    assert (release / "README.md").read_text().count("mix replies from different models") == 2


def test_reasoning_pairs_a_right_solution_with_a_wrong_one(build):
    plan = {"prompts": 120, "min_words": 0, "min_items": 30, "max_trim": 0.6}

    items = read_parquet(*Path(build("3.0.0", [EVAL], {"Reasoning": plan}).release).glob("data/*"))

    for item in items:
        endings = [
            text.endswith(f"A: {item['gold']}") for text in item["chosen"] + item["rejected"]
        ]
        assert endings == [True, False]
    longer = sum(len(item["chosen"][0]) > len(item["rejected"][0]) for item in items)
    assert 0.35 < longer / len(items) < 0.65


def test_every_item_vanishes_once_its_set_is_an_eval(build, data):
    evals = [data / "evals/gsm8k_test.jsonl", data / "evals/ifeval_input_data.jsonl"]

    checked = build("2.0.0", evals, until="decontaminate").funnel[-1]

    assert (checked.entered > 200, checked.kept) == (True, 0)
    with pytest.raises(rewardsmith.CheckFailed, match="no items"):
        build("2.0.0", evals)
