"""Factuality: one accurate reply, against three that each hold a factual error."""

import re
from dataclasses import replace

from pydantic import Field

from rewardsmith.errors import InputError
from rewardsmith.models import judging
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop, Label, Offer
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.subsets.assembly import REJECTED, count
from rewardsmith.subsets.base import RECORDED, PoolSubset, induced, template
from rewardsmith.subsets.settings import JudgedPlan
from rewardsmith.text.hashing import Draws

_LETTERS = "ABCD"
_ADMISSION = re.compile(
    r"\b(deliberate|intentional|subtle|planted)(ly)? (\w+ ){0,2}(errors?|mistakes?|inaccura|wrong)"
    r"|\bas (instructed|requested)\b.{0,60}\b(errors?|mistakes?)",
    re.IGNORECASE,
)


class FactualityPlan(JudgedPlan):
    induce: bool = True
    orders: int = Field(default=2, ge=2, le=4)


class Factuality(PoolSubset):
    plan: FactualityPlan
    name = "Factuality"
    description = "One accurate reply, against three that each hold a factual error."
    review_question = "Which have no factual error?"
    domains = ("factual",)

    def check(self) -> None:
        judges = {judge.name for judge in self.context.judges}
        if len(judges) == 1 or (self.context.generators and not judges):
            raise InputError(
                f"{self.context.name} needs two judges that are different models. List them under "
                "`judges`, or use recorded labels alone, with `generators: []` and `judges: []`."
            )

    def describe(self, methods: str) -> str:
        check = (
            " The judges agreed on every reply that they labelled, and each picked the chosen one "
            f"of the four in {self.plan.orders} orders."
        )
        return self.description + (check if judging.METHOD in methods else "")

    async def sample(self, prompt: Candidate, model: ChatModel, numbers: range) -> list[Completion]:
        """Induces errors, but only once natural ones have had their chance."""
        so_far = prompt.completions
        if self.plan.induce and count(so_far, "right") and count(so_far, "wrong") < REJECTED:
            return await induced(prompt, model, numbers, "induce_error")
        return await super().sample(prompt, model, numbers)

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        is_induced = reply.origin == "induced"
        if is_induced and _ADMISSION.search(reply.text):
            return replace(reply, drop=Drop("admits_its_error"))
        question = template("accuracy", prompt=prompt.posed, reply=reply.text)
        # A reply that was told to err, and in which the judges find nothing, may have fooled them.
        accurate: Label | Drop = Drop("no_error_found") if is_induced else "right"
        return await self.judged(reply, question, {"ACCURATE": accurate, "INACCURATE": "wrong"})

    async def confirm(self, offers: list[Offer]) -> list[Offer] | Drop:
        """Keeps the first offer, if the judges pick its chosen reply wherever it stands."""
        (item,) = offers[0].items
        if item.labelled_by in RECORDED or not self.context.judges:
            return offers
        slots = Draws(self.context.seed, item.prompt_id, "orders").shuffled(range(len(_LETTERS)))
        for slot in slots[: self.plan.orders]:
            order = [*item.rejected[:slot], item.chosen[0], *item.rejected[slot:]]
            replies = dict(zip(_LETTERS, order, strict=True))
            question = template("most_accurate", prompt=item.prompt, replies=replies)
            pick = await judging.agreed(self.context.judges, question, [*_LETTERS])
            if isinstance(pick, Drop):
                return pick
            if pick != _LETTERS[slot]:
                return Drop("judges_picked_another", f"{pick}, when it was {_LETTERS[slot]}")
        return offers[:1]

    def loads(self) -> list[CallLoad]:
        return super().loads() + self.judge_loads(self.plan.orders, self.plan.orders, 4)
