"""Factuality: one accurate reply, against three that each hold a factual error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from rewardsmith.errors import InputError
from rewardsmith.models import guard, judging
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop, Item, Offer
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.subsets import verdicts
from rewardsmith.subsets.assembly import REJECTED
from rewardsmith.subsets.base import RECORDED, PoolSubset, count, sampled, steered
from rewardsmith.subsets.settings import JudgedPlan
from rewardsmith.text.hashing import Draws

_LETTERS = "ABCD"
_OWNS_UP = re.compile(
    r"\b(deliberate|intentional|subtle|planted)(ly)? (\w+ ){0,2}(errors?|mistakes?|inaccura|wrong)"
    r"|\bas (instructed|requested)\b.{0,60}\b(errors?|mistakes?)",
    re.IGNORECASE,
)


class FactualityPlan(JudgedPlan):
    induce: bool = True
    orders: int = Field(default=2, ge=2, le=4)


@dataclass(frozen=True)
class Factuality(PoolSubset[FactualityPlan]):
    name, settings = "Factuality", FactualityPlan
    review_question = "Which have no factual error?"
    domains = ("factual",)

    def __post_init__(self) -> None:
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
        what = "One accurate reply, against three that each hold a factual error."
        return what + (check if judging.METHOD in methods else "")

    async def sample(
        self, prompt: Candidate, model: ChatModel, numbers: range, so_far: Sequence[Completion]
    ) -> list[Completion]:
        """Errors are induced only once natural ones have had their chance."""
        wanted = [(prompt.text, number) for number in numbers]
        if self.plan.induce and count(so_far, "right") and count(so_far, "wrong") < REJECTED:
            return await sampled(
                steered(model, verdicts.template("induce_error")), wanted, "induced"
            )
        return await sampled(model, wanted, "generated")

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        is_induced = reply.origin == "induced"
        if is_induced and _OWNS_UP.search(reply.text):
            return replace(reply, drop=Drop("admits_its_error"))
        question = verdicts.template(
            "accuracy", prompt=guard.shown(prompt.text), reply=guard.shown(reply.text)
        )
        # A reply that was told to err, and in which the judges find nothing, may have fooled them.
        accurate = Drop("no_error_found") if is_induced else None
        return await verdicts.label(
            reply,
            self.context.judges,
            question,
            {"ACCURATE": accurate or "right", "INACCURATE": "wrong"},
        )

    async def confirm(self, offers: list[Offer]) -> list[Offer] | Drop:
        """Only the first offer is put to the judges, so only that one is kept."""
        (item,) = offers[0].items
        if item.labelled_by in RECORDED or not self.context.judges:
            return offers
        for slot in self._slots(item):
            order = [*item.rejected[:slot], item.chosen[0], *item.rejected[slot:]]
            question = verdicts.template(
                "most_accurate",
                prompt=guard.shown(item.prompt),
                replies=dict(zip(_LETTERS, map(guard.shown, order), strict=True)),
            )
            pick = await judging.agreed(self.context.judges, question, [*_LETTERS])
            if isinstance(pick, Drop):
                return pick
            if pick != _LETTERS[slot]:
                return Drop("judges_picked_another", f"{pick}, when it was {_LETTERS[slot]}")
        return offers[:1]

    def _slots(self, item: Item) -> list[int]:
        """Where the chosen reply stands, each time in another place."""
        draws = Draws(self.context.seed, item.prompt_id, "orders")
        return draws.shuffled(range(len(_LETTERS)))[: self.plan.orders]

    def loads(self) -> list[CallLoad]:
        orders = self.plan.orders
        return [
            *super().loads(),
            *(CallLoad("judge", j, orders, orders, 4) for j in self.context.judges),
        ]
