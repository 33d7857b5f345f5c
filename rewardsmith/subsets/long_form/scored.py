"""QA, Chat and Writing: a long reply, against three that score lower by a margin."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from pydantic import Field

from rewardsmith.errors import InputError
from rewardsmith.models import judging
from rewardsmith.models.asking import gather
from rewardsmith.schemas.records import Candidate, Completion, Drop, Item, Offer
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.subsets import assembly
from rewardsmith.subsets.base import RECORDED
from rewardsmith.subsets.long_form import checklists
from rewardsmith.subsets.long_form.length import LengthPlan, LongReplies
from rewardsmith.subsets.settings import JudgedPlan, Plan

_BY_CHECKLIST = "checklist"
# Enough for the balance to have a choice, and few enough to bound what verifying them costs.
_OFFERS_VERIFIED = 4


class LongPlan(LengthPlan, JudgedPlan):
    samples: int = Field(default=4, ge=1)
    margin: float = Field(default=1, gt=0)
    rejected: int = Field(default=3, ge=1, le=3)


L = TypeVar("L", bound=LongPlan, covariant=True)


@dataclass(frozen=True)
class LongAnswers(LongReplies[L]):
    settings: ClassVar[type[Plan]] = LongPlan
    review_question = "Which one is best? Only that one is right."
    ranks_by_score = True
    aim: ClassVar[str]
    """What the checklist should be about, as the end of a sentence."""

    def __post_init__(self) -> None:
        if self.context.generators and not self.context.judges:
            raise InputError(
                f"{self.context.name} needs a judge. List one under `judges`, or use recorded "
                "scores alone, with `generators: []`."
            )

    def describe(self, methods: str) -> str:
        plan, said = self.plan, []
        rejected = ("one that is", "two that are", "three that are")[plan.rejected - 1]
        said.append(f"One reply, against {rejected} worse.")
        if _BY_CHECKLIST in methods or "recorded scores" in methods:
            said.append(f"Where scores decide, the chosen reply leads by at least {plan.margin:g}.")
        if _BY_CHECKLIST in methods:
            said.append(
                "A judge scored replies from 0 to 10 by its own weighted checklist, and every "
                "judge preferred the chosen one in each such pair, in both orders."
            )
        if "recorded scores" in methods:
            said.append(
                "Recorded scores were taken as they came, and no judge checked their pairs."
            )
        return " ".join(said)

    def gives_up(self, prompt: Candidate) -> Drop | None:
        for reply in prompt.completions or ():
            if reply.drop and reply.drop.reason == checklists.MISSING:
                return reply.drop
        return super().gives_up(prompt)

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        if reply.labelled_by in RECORDED or not self.context.judges:
            return reply
        judge, posed = self.context.judges[0], prompt.posed
        checklist = await checklists.written(judge, posed, self.aim)
        if isinstance(checklist, Drop):
            return replace(reply, drop=checklist)
        score = await checklists.score(judge, posed, reply.text, checklist)
        if isinstance(score, Drop):
            return replace(reply, drop=score)
        method = f"{_BY_CHECKLIST} and {judging.method(self.context.judges)}"
        return replace(reply, score=score, labelled_by=method)

    def beats(self, reply: Completion, other: Completion) -> bool:
        """Recorded scores and a judge's are on different scales, and are never compared."""
        if reply.score is None or other.score is None or reply.labelled_by != other.labelled_by:
            return assembly.by_label(reply, other)
        if (reply.label or other.label) and not assembly.by_label(reply, other):
            return False
        return round(reply.score - other.score, 6) >= self.plan.margin

    def offers(self, prompt: Candidate) -> list[Offer] | Drop:
        plan = self.plan
        return assembly.offers(
            prompt, self.context.seed, plan.mix_models, plan.rejected, self.beats
        )

    async def confirm(self, offers: list[Offer]) -> list[Offer] | Drop:
        if not any(_BY_CHECKLIST in offer.items[0].labelled_by for offer in offers):
            return offers
        items = await gather(self._verified(o.items[0]) for o in offers[:_OFFERS_VERIFIED])
        return [Offer((item,)) for item in items if item] or Drop("pair_not_confirmed")

    async def _verified(self, item: Item) -> Item | None:
        """An edit is proved wrong, and needs no judge."""
        judges = self.context.judges
        if _BY_CHECKLIST not in item.labelled_by:
            return item
        for text, origin in zip(item.rejected, item.origins[1:], strict=True):
            if origin != "edited" and not (
                await checklists.is_better(judges, item.prompt, item.chosen[0], text)
            ):
                return None
        checklist = await checklists.written(judges[0], item.prompt, self.aim)
        return None if isinstance(checklist, Drop) else replace(item, checklist=checklist)

    def loads(self) -> list[CallLoad]:
        """The first judge writes the checklist and scores. All of them verify."""
        loads, pairs = super().loads(), 2 * self.plan.rejected
        scoring = [load for load in loads if load.role == "judge"][:1]
        return [
            *(load for load in loads if load.role == "generator"),
            *scoring,
            *(CallLoad("judge", load.model, 1, 1) for load in scoring),
            *(
                CallLoad("judge", j, pairs, pairs * _OFFERS_VERIFIED, 2)
                for j in self.context.judges
            ),
        ]


class Qa(LongAnswers[LongPlan]):
    name = "QA"
    domains = ("factual", "advice")
    aim = "how correct, complete and well explained the answer is"


class Chat(LongAnswers[LongPlan]):
    name = "Chat"
    domains = ("advice", "chat", "coding", "editing", "factual", "writing")
    aim = "how fully and usefully the reply does each thing that was asked"


class Writing(LongAnswers[LongPlan]):
    name = "Writing"
    domains = ("writing",)
    aim = "how well the piece meets its brief, holds together, and is written"
