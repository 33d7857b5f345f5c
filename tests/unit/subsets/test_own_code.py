"""Subsets and verifiers that a recipe names by import path."""

import pickle
import sys
from itertools import count
from pathlib import Path

import pytest

import rewardsmith
from rewardsmith.release.reader import Release
from rewardsmith.schemas.records import Instruction
from rewardsmith.subsets.custom import CustomPlan, load
from rewardsmith.subsets.maths import Math, MathPlan
from rewardsmith.subsets.precise_if.subset import PreciseIf, PreciseIfPlan
from tests.support.files import edit_recipe, read_parquet, sample_recipe, sentence
from tests.support.subsets import completed, context, outcomes

MODULE = '''
import threading

import numpy as np

from rewardsmith.subsets import Completion, PoolPlan, PoolSubset, QuestionSubset, verified
from rewardsmith.subsets.focus import Focus
from rewardsmith.subsets.maths import Math

class SignPlan(PoolPlan):
    sign: str

class Signless(PoolSubset):
    plan: SignPlan
    description = "A reply without the sign."

    def check(self):
        self.unpicklable = threading.Lock()

    async def label(self, prompt, reply):
        return verified(reply, self.plan.sign not in reply.text)

class Signed(Signless):
    pass

class Unfinished(PoolSubset):
    pass

class Doubles(QuestionSubset):
    def questions(self, inputs):
        numbers = range(10, 10 + self.plan.prompts)
        return [self.question(f"What is twice {n}?", self.answers(n)) for n in numbers]

    def answers(self, n):
        for miss in range(4):
            reply = Completion(text=str(2 * n + miss), model="code", origin="computed")
            yield verified(reply, miss == 0, "computation")

numpy_true = lambda response: np.True_
counts = lambda response: 1
lists = lambda response: [True]
divides = lambda response: 1 / 0
takes_nothing = lambda: True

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


@pytest.mark.usefixtures("own", "model", "encoders")
def test_subsets_beside_the_recipe_are_built_and_other_options_make_another_benchmark(tmp_path):
    def build(path, **changes):
        subsets = {
            "No commas": {"use": "house_rules:Avoid", "options": {"sign": ",", "path": path}},
            "Signless": {"use": "house_rules:Signless", "options": {"sign": ","}},
            "Doubles": {"use": "house_rules:Doubles", "sources": []},
        }
        plans = {name: plan | {"prompts": 3} for name, plan in subsets.items()}
        edit_recipe(recipe, subsets=plans, **changes)
        return rewardsmith.build(recipe, tmp_path / "out").release

    recipe = sample_recipe(tmp_path, needles=None)
    first = Path(build("a.txt", evals=["word_problems.jsonl"]))
    second = build("b.txt", version="2.0.0", evals=["word_problems.jsonl", "trivia.csv"])

    items = read_parquet(*first.glob("data/*"))
    assert sorted((item["subset"], "," in item["chosen"][0]) for item in items) == sorted(
        [("Doubles", False), ("No commas", False), ("Signless", False)] * 3
    )
    posed = {item["prompt"].endswith("sign ,") for item in items if item["subset"] == "No commas"}
    assert posed == {True}
    card = (first / "README.md").read_text()
    assert "**No commas.** A reply without a given sign." in card
    assert "**Signless.** A reply without the sign." in card
    assert not Release.open(second).manifest.extends


def test_a_subset_can_give_the_judges_a_rubric(own, tmp_path, server):
    verdicts = count()
    server.script = lambda _: "[[WRONG]]" if next(verdicts) else "[[RIGHT]]"
    subset = load(
        CustomPlan(use="house_rules:Polite", prompts=1), own("Polite", server, judges="j")
    )

    assert completed(subset, tmp_path, ASKED, *"abcd")[1].labelled_by == "model judges (j)"
    assert "It says please." in server.seen[0].prompt


def test_a_verifier_must_give_a_verdict(own, tmp_path):
    subset = load(CustomPlan(use="house_rules:Vague", prompts=1), own("Vague"))

    with pytest.raises(rewardsmith.InputError, match="house_rules:Vague returned 'yes'"):
        completed(subset, tmp_path, ASKED, "a")


def test_a_constraint_can_be_added(own, tmp_path):
    added = {"use": "house_rules:lacks", "wording": "Use no {sign}.", "arguments": {"sign": ["!"]}}
    plan = PreciseIfPlan(prompts=1, verifiers={"house:sign": added}, constraints=["house:sign"])
    replies = [f"Bread {sentence(9, end)}{end}" for end in ".!"]

    done, _ = completed(PreciseIf(plan, own("Precise IF")), tmp_path, ASKED, *replies)

    assert (done.posed, outcomes(done)) == (f"{ASKED}\n\nUse no !.", ["right", "wrong"])


def constrained(own, function):
    added = {"use": f"house_rules:{function}", "wording": "Be brief."}
    plan = PreciseIfPlan(prompts=1, verifiers={"house:x": added}, constraints=["house:x"])
    return PreciseIf(plan, own("Precise IF"))


def test_a_constraints_verifier_may_return_numpys_booleans(own, tmp_path):
    done, _ = completed(constrained(own, "numpy_true"), tmp_path, ASKED, f"Bread {sentence(9)}.")

    assert outcomes(done) == ["right"]


@pytest.mark.parametrize("function", ["counts", "lists", "divides", "takes_nothing"])
def test_a_constraints_verifier_that_misbehaves_is_named(own, tmp_path, function):
    with pytest.raises(rewardsmith.InputError, match=f"house_rules:{function} r"):
        completed(constrained(own, function), tmp_path, ASKED, f"Bread {sentence(9)}.")


def loaded(own, name, **keys):
    return load(CustomPlan(use=f"house_rules:{name}", prompts=1, **keys), own(name))


def test_a_subclass_takes_its_options_as_settings_and_loads_again_on_a_worker(own, tmp_path):
    subset = loaded(own, "Signless", options={"sign": "!"}, samples=2)
    pickled = pickle.dumps(subset)
    del sys.modules["house_rules"]
    sys.path.remove(str(tmp_path))

    again = pickle.loads(pickled)

    assert (again.plan.sign, again.plan.samples) == ("!", 2)
    assert outcomes(completed(again, tmp_path, ASKED, "Yes", "No!")[0]) == ["right", "wrong"]
    assert again.fingerprint() == subset.fingerprint()


def test_two_subclasses_in_one_module_have_different_versions(own):
    first, second = (loaded(own, name, options={"sign": "!"}) for name in ("Signless", "Signed"))

    assert first.code_version() != second.code_version()


def test_a_built_in_subset_can_be_used_under_another_name(own, tmp_path):
    math = loaded(own, "Math", options={"verifier": "house_rules:same_text"})

    assert outcomes(completed(math, tmp_path, ASKED, "H2O", gold="H2O")[0]) == ["right"]


@pytest.mark.parametrize(
    ("name", "keys", "words"),
    [
        ("Signless", {}, "subsets.Signless: sign: this key is required"),
        ("Signless", {"options": {"sigh": "!"}}, "Did you mean 'sign'"),
        ("Signless", {"options": {"sign": "!", "samples": 1}}, "move `samples` up"),
        ("Signless", {"options": {"sign": "!"}, "judges": []}, "unknown key 'judges'"),
        ("Focus", {"options": {"rewriter": "hf:a/b"}}, "cannot name a model"),
        ("Unfinished", {}, "Unfinished.*label"),
        ("Doubles", {}, "takes no prompts. Add `sources: "),
        ("Polite", {"sources": []}, "needs prompts. Remove `sources: "),
    ],
)
def test_a_mistake_in_a_subclass_or_its_keys_is_named_before_any_work(own, name, keys, words):
    with pytest.raises(rewardsmith.InputError, match=words):
        loaded(own, name, **keys)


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
