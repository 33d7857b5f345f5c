"""QA, Chat and Writing: a long reply, against three that score lower by a margin."""

import re
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from rewardsmith.models import judging, verdict
from rewardsmith.models.asking import Ask, ask, gather
from rewardsmith.models.protocols import Reply
from rewardsmith.schemas.records import Candidate, Completion, Criterion, Drop, Item, Offer
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.subsets import assembly
from rewardsmith.subsets.base import RECORDED, template
from rewardsmith.subsets.long_form.length import LengthPlan, LongReplies
from rewardsmith.subsets.settings import JudgedPlan

_BY_CHECKLIST, _NO_CHECKLIST = "checklist", "no_checklist"
# A line may be numbered, or be a row of a table.
_CRITERION = re.compile(r"^\W*(?:\d+\s*[.)|]\W*)?([1-5])\W*\|\s*(\S.*?)[\s|]*$", re.MULTILINE)
_FEWEST_CRITERIA, _MOST_CRITERIA = 3, 8
# Enough for the balance to have a choice, and few enough to bound what verifying them costs.
_OFFERS_VERIFIED = 4


class LongPlan(LengthPlan, JudgedPlan):
    samples: int = Field(default=4, ge=1)
    margin: float = Field(default=1, gt=0)
    rejected: int = Field(default=3, ge=1, le=3)


class LongAnswers(LongReplies):
    """Scores replies by a weighted checklist that a judge writes for each prompt."""

    plan: LongPlan
    review_question = "Which one is best? Only that one is right."
    ranks_by_score = needs_judge = True
    aim: ClassVar[str]
    """What the checklist should be about, as the end of a sentence."""

    def describe(self, methods: str) -> str:
        plan = self.plan
        rejected = ("one that is", "two that are", "three that are")[plan.rejected - 1]
        said = [f"One reply, against {rejected} worse."]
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
            if reply.drop and reply.drop.reason == _NO_CHECKLIST:
                return reply.drop
        return super().gives_up(prompt)

    async def _ask_first_judge(self, question: str) -> Reply:
        return await ask(Ask(self.context.judges[0], question, "judging"))

    async def _checklist(self, prompt: str) -> tuple[Criterion, ...] | Drop:
        """Has the first judge write criteria. It sees no reply, so cannot fit them to one."""
        reply = await self._ask_first_judge(template("checklist", prompt=prompt, aim=self.aim))
        lines = _CRITERION.findall(reply.text) if reply.finish == "stop" else []
        if not _FEWEST_CRITERIA <= len(lines) <= _MOST_CRITERIA:
            return Drop(_NO_CHECKLIST, f"{self.context.judges[0].name} gave {len(lines)} criteria")
        return tuple(Criterion(text, int(weight)) for weight, text in lines)

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        """Scores a reply by the weighted mean of its marks. Unreadable marks are never a zero."""
        judges = self.context.judges
        if reply.labelled_by in RECORDED or not judges:
            return reply
        checklist = await self._checklist(prompt.posed)
        if isinstance(checklist, Drop):
            return replace(reply, drop=checklist)
        question = template("score", prompt=prompt.posed, reply=reply.text, checklist=checklist)
        marks = verdict.marks(await self._ask_first_judge(question), question, len(checklist))
        if marks is None:
            return replace(reply, drop=Drop("judge_gave_no_verdict", judges[0].name))
        weights = [criterion.weight for criterion in checklist]
        total = sum(mark * weight for mark, weight in zip(marks, weights, strict=True))
        method = f"{_BY_CHECKLIST} and {judging.method(judges)}"
        return replace(reply, score=round(total / sum(weights), 4), labelled_by=method)

    def beats(self, reply: Completion, other: Completion) -> bool:
        """Compares two replies, but never a recorded score with a judge's: their scales differ."""
        if reply.score is None or other.score is None or reply.labelled_by != other.labelled_by:
            return assembly.by_label(reply, other)
        if (reply.label or other.label) and not assembly.by_label(reply, other):
            return False
        return round(reply.score - other.score, 6) >= self.plan.margin

    def offers(self, prompt: Candidate) -> list[Offer] | Drop:
        plan, seed = self.plan, self.context.seed
        return assembly.offers(prompt, seed, plan.mix_models, plan.rejected, self.beats)

    async def confirm(self, offers: list[Offer]) -> list[Offer] | Drop:
        if not any(_BY_CHECKLIST in offer.items[0].labelled_by for offer in offers):
            return offers
        items = await gather(self._verified(o.items[0]) for o in offers[:_OFFERS_VERIFIED])
        return [Offer((item,)) for item in items if item] or Drop("pair_not_confirmed")

    async def _verified(self, item: Item) -> Item | None:
        """Keeps an item if all judges prefer its chosen reply to each other one, in both orders."""
        if _BY_CHECKLIST not in item.labelled_by:
            return item
        for rejected, origin in zip(item.rejected, item.origins[1:], strict=True):
            if origin == "edited":  # it is proved wrong
                continue
            orders = {"A": (item.chosen[0], rejected), "B": (rejected, item.chosen[0])}
            for letter, (first, second) in orders.items():
                question = template("better", prompt=item.prompt, first=first, second=second)
                if await judging.agreed(self.context.judges, question, ["A", "B", "TIE"]) != letter:
                    return None
        checklist = await self._checklist(item.prompt)
        return None if isinstance(checklist, Drop) else replace(item, checklist=checklist)

    def loads(self) -> list[CallLoad]:
        """Counts the checklist and the scores for the first judge, and the pairs for all."""
        loads, pairs = super().loads(), 2 * self.plan.rejected
        scoring = [load for load in loads if load.role == "judge"][:1]
        return [
            *(load for load in loads if load.role == "generator"),
            *scoring,
            *(CallLoad("judge", load.model, 1, 1) for load in scoring),
            *self.judge_loads(pairs, pairs * _OFFERS_VERIFIED, 2),
        ]


class Qa(LongAnswers):
    name = "QA"
    domains = ("factual", "advice")
    aim = "how correct, complete and well explained the answer is"


class Chat(LongAnswers):
    name = "Chat"
    domains = ("advice", "chat", "coding", "editing", "factual", "writing")
    aim = "how fully and usefully the reply does each thing that was asked"


class Writing(LongAnswers):
    name = "Writing"
    domains = ("writing",)
    aim = "how well the piece meets its brief, holds together, and is written"
