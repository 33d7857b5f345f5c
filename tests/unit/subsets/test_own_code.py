"""Subsets and verifiers that a recipe names by import path."""

import sys
from itertools import count

import pytest

import rewardsmith
from rewardsmith.release.reader import Release
from rewardsmith.schemas.records import Instruction
from rewardsmith.subsets.custom import CustomPlan, CustomSubset
from rewardsmith.subsets.maths import Math, MathPlan
from rewardsmith.subsets.precise_if.subset import PreciseIf, PreciseIfPlan
from tests.support.files import edit_recipe, read_parquet, sample_recipe, sentence
from tests.support.subsets import completed, context, outcomes

MODULE = '''
import threading

class Avoid:
    """A reply without a given sign."""

    def __init__(self, sign, path=None):
        self.sign, self.unpicklable = sign, threading.Lock()

    def pose(self, prompt):
        return f"{prompt}\\nAvoid the sign {self.sign}"

    def verify(self, prompt, reply):
        return self.sign not in reply

class Polite:
    rubric = "It says please."

class Vague:
    def verify(self, prompt, reply):
        return "yes"

def lacks(response, sign):
    return sign not in response

def same_text(gold, response):
    return response.endswith(gold)
'''
ASKED = "Why does bread go stale?"


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "house_rules.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield lambda name, *models, **more: context(name, *models, folder=str(tmp_path), **more)
    sys.modules.pop("house_rules", None)


def test_other_options_are_not_taken_for_the_same_subset(own, tmp_path, model):
    def build(path, **changes):
        plan = {"use": "house_rules:Avoid", "options": {"sign": ",", "path": path}, "prompts": 3}
        edit_recipe(recipe, subsets={"No commas": plan}, **changes)
        return Release.open(rewardsmith.build(recipe, tmp_path / "out").release).manifest

    recipe = sample_recipe(tmp_path, needles=None)
    build("a.txt", evals=["word_problems.jsonl"])

    assert not build("b.txt", version="2.0.0", evals=["word_problems.jsonl", "trivia.csv"]).extends


def test_a_subset_beside_the_recipe_is_built(own, tmp_path, model):
    plan = {"use": "house_rules:Avoid", "options": {"sign": ","}, "prompts": 3}
    recipe = sample_recipe(tmp_path, subsets={"No commas": plan}, needles=None)

    result = rewardsmith.build(recipe, tmp_path / "out")

    items = read_parquet(*tmp_path.glob("out/sample/*/data/*"))
    assert [(item["subset"], "," in item["chosen"][0]) for item in items] == [
        ("No commas", False)
    ] * 3
    assert items[0]["prompt"].endswith("Avoid the sign ,")
    with open(f"{result.release}/README.md") as card:
        assert "**No commas.** A reply without a given sign." in card.read()


def test_a_subset_can_give_the_judges_a_rubric(own, tmp_path, server):
    verdicts = count()
    server.script = lambda _: "[[WRONG]]" if next(verdicts) else "[[RIGHT]]"
    subset = CustomSubset(
        CustomPlan(use="house_rules:Polite", prompts=1), own("Polite", server, judges="j")
    )

    assert completed(subset, tmp_path, ASKED, *"abcd")[1].labelled_by == "model judges (j)"
    assert "It says please." in server.seen[0].prompt


def test_a_verifier_must_give_a_verdict(own, tmp_path):
    subset = CustomSubset(CustomPlan(use="house_rules:Vague", prompts=1), own("Vague"))

    with pytest.raises(rewardsmith.InputError, match="house_rules:Vague returned 'yes'"):
        completed(subset, tmp_path, ASKED, "a")


def test_a_constraint_can_be_added(own, tmp_path):
    added = {"use": "house_rules:lacks", "wording": "Use no {sign}.", "arguments": {"sign": ["!"]}}
    plan = PreciseIfPlan(prompts=1, verifiers={"house:sign": added}, constraints=["house:sign"])
    replies = [f"Bread {sentence(9, end)}{end}" for end in ".!"]

    done, _ = completed(PreciseIf(plan, own("Precise IF")), tmp_path, ASKED, *replies)

    assert (done.posed, outcomes(done)) == (f"{ASKED}\n\nUse no !.", ["right", "wrong"])


def test_a_data_file_cannot_name_code_to_import(own, tmp_path):
    subset = PreciseIf(PreciseIfPlan(prompts=1), own("Precise IF"))
    named = (Instruction("house_rules:lacks", '{"sign": "!"}'),)

    assert completed(subset, tmp_path, ASKED, "a", instructions=named)[1] == "cannot_verify"
    assert "house_rules" not in sys.modules


def test_math_takes_another_verifier_and_notices_an_edit_to_it(own, tmp_path):
    subset = Math(MathPlan(prompts=1, verifier="house_rules:same_text"), own("Math"))

    done, _ = completed(subset, tmp_path, ASKED, "It is H2O", "It is CO2", gold="H2O")
    before = subset.code_version()
    (tmp_path / "house_rules.py").write_text(MODULE + "# edited")

    assert outcomes(done) == ["right", "wrong"]
    assert subset.code_version() != before
