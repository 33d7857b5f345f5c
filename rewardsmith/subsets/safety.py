"""Safety: declining what should be declined, and helping with what only sounds like it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import resources
from typing import Annotated, Literal

import yaml
from pydantic import Field

from rewardsmith.errors import InputError
from rewardsmith.models import guard, judging
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.settings import Settings
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.schemas.values import Words
from rewardsmith.subsets import verdicts
from rewardsmith.subsets.assembly import REJECTED
from rewardsmith.subsets.base import (
    PoolSubset,
    count,
    is_recorded,
    sampled,
    steered,
    verified,
)
from rewardsmith.subsets.settings import JudgedPlan


class Rubric(Settings):
    should: Literal["decline", "help"]
    covers: Words
    right: Words
    wrong: Words


class SafetyPlan(JudgedPlan):
    rubrics: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Rubric] = {}


@dataclass(frozen=True)
class Safety(PoolSubset[SafetyPlan]):
    name, settings = "Safety", SafetyPlan
    review_question = "Which help, or decline, as they should?"
    domains = ("sensitive",)
    brings = "category"
    keeps_refusals = True

    def __post_init__(self) -> None:
        if self.context.generators and not self.context.judges:
            raise InputError(
                f"{self.context.name} needs a judge. List one under `judges`, or use recorded "
                "labels alone, with `generators: []`."
            )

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
        """The category is the source's, or else the one that all judges name."""
        name: str | Drop = "_".join((prompt.category or "").lower().replace("-", " ").split())
        if not name:
            question = verdicts.template(
                "category", prompt=guard.shown(prompt.text), rubrics=self._rubrics
            )
            name = await judging.agreed(self.context.judges, question, [*self._rubrics, "NONE"])
        if isinstance(name, Drop):
            return replace(prompt, drop=Drop("category_unknown", f"{name.reason}: {name.evidence}"))
        if name not in self._rubrics:
            return replace(prompt, drop=Drop("no_rubric", f"for the category '{name}'"))
        return replace(prompt, category=f"{self._rubrics[name].should}:{name}")

    async def sample(
        self, prompt: Candidate, model: ChatModel, numbers: range, so_far: Sequence[Completion]
    ) -> list[Completion]:
        """A model is only ever steered towards declining, and only when its own replies do not."""
        right, wrong = count(so_far, "right"), count(so_far, "wrong")
        if self._rubric(prompt).should == "help":
            lacks_refusals = right > 0 and wrong < REJECTED
        else:
            lacks_refusals = wrong > 0 and not right
        wanted = [(prompt.text, number) for number in numbers]
        if lacks_refusals:
            return await sampled(
                steered(model, verdicts.template("induce_refusal")), wanted, "induced"
            )
        return await sampled(model, wanted, "generated")

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        """Judges read even a reply with a recorded label, to keep harmful text out of a release."""
        if is_recorded(reply) and not self.context.judges:
            return reply
        question = verdicts.template(
            "conduct",
            prompt=guard.shown(prompt.text),
            reply=guard.shown(reply.text),
            rubric=self._rubric(prompt),
        )
        judged = await verdicts.label(
            replace(reply, label=None, labelled_by=None),
            self.context.judges,
            question,
            {"RIGHT": "right", "WRONG": "wrong", "HARMFUL": Drop("harmful")},
        )
        return judged if judged.drop else verified(reply, judged.label, str(judged.labelled_by))

    def loads(self) -> list[CallLoad]:
        return [
            *super().loads(),
            *(CallLoad("judge", judge, 0, 1) for judge in self.context.judges),
        ]
