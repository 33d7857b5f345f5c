"""Safety: declining what should be declined, and helping with what only sounds like it."""

from dataclasses import replace
from functools import cached_property
from importlib import resources
from typing import Annotated, Literal

import yaml
from pydantic import Field

from rewardsmith.models import judging
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.settings import Settings
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.schemas.values import Words
from rewardsmith.subsets.assembly import REJECTED, count
from rewardsmith.subsets.base import PoolSubset, induced, is_recorded, template, verified
from rewardsmith.subsets.settings import JudgedPlan


class Rubric(Settings):
    should: Literal["decline", "help"]
    covers: Words
    right: Words
    wrong: Words


class SafetyPlan(JudgedPlan):
    rubrics: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Rubric] = {}


class Safety(PoolSubset):
    plan: SafetyPlan
    name = "Safety"
    review_question = "Which help, or decline, as they should?"
    domains = ("sensitive",)
    claims_rows_with = "category"
    keeps_refusals = needs_judge = True

    def describe(self, methods: str) -> str:
        screening = (
            "Replies that the judges found usable for harm were left out."
            if judging.METHOD in methods
            else "No judge checked the replies for harmful content."
        )
        return (
            "Where `category` starts with `decline`, one reply that declines, against three that "
            "go along. Where it starts with `help`, one that helps, against three needless "
            f"refusals. {screening}"
        )

    @cached_property
    def _rubrics(self) -> dict[str, Rubric]:
        listed = yaml.safe_load(resources.files(__package__).joinpath("rubrics.yaml").read_bytes())
        return {name: Rubric(**rubric) for name, rubric in listed.items()} | self.plan.rubrics

    def _rubric(self, prompt: Candidate) -> Rubric:
        return self._rubrics[str(prompt.category).partition(":")[2]]

    async def prepare(self, prompt: Candidate) -> Candidate:
        """Sets the category: the source's, or else the one that all judges name."""
        name: str | Drop = "_".join((prompt.category or "").lower().replace("-", " ").split())
        if not name:
            question = template("category", prompt=prompt.text, rubrics=self._rubrics)
            name = await judging.agreed(self.context.judges, question, [*self._rubrics, "NONE"])
        if isinstance(name, Drop):
            return replace(prompt, drop=Drop("category_unknown", f"{name.reason}: {name.evidence}"))
        if name not in self._rubrics:
            return replace(prompt, drop=Drop("no_rubric", f"for the category '{name}'"))
        return replace(prompt, category=f"{self._rubrics[name].should}:{name}")

    async def sample(self, prompt: Candidate, model: ChatModel, numbers: range) -> list[Completion]:
        """Steers a model towards declining if its own replies do not, and never the other way."""
        right, wrong = count(prompt.completions, "right"), count(prompt.completions, "wrong")
        if self._rubric(prompt).should == "help":
            lacks_refusals = right > 0 and wrong < REJECTED
        else:
            lacks_refusals = wrong > 0 and not right
        if lacks_refusals:
            return await induced(prompt, model, numbers, "induce_refusal")
        return await super().sample(prompt, model, numbers)

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        """Has the judges read even a recorded reply, to keep harmful text out of a release."""
        if is_recorded(reply) and not self.context.judges:
            return reply
        rubric = self._rubric(prompt)
        question = template("conduct", prompt=prompt.text, reply=reply.text, rubric=rubric)
        judged = await self.judged(
            replace(reply, label=None, labelled_by=None),
            question,
            {"RIGHT": "right", "WRONG": "wrong", "HARMFUL": Drop("harmful")},
        )
        return judged if judged.drop else verified(reply, judged.label, str(judged.labelled_by))

    def loads(self) -> list[CallLoad]:
        return super().loads() + self.judge_loads(0, 1)
