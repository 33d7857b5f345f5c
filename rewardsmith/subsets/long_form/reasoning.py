"""Reasoning: a whole trace that ends on the right answer, against one that does not."""

from dataclasses import replace

from rewardsmith.schemas.records import Candidate, Completion, Drop, Offer
from rewardsmith.subsets import assembly
from rewardsmith.subsets.long_form.length import LengthPlan, LongReplies
from rewardsmith.subsets.maths import Math, MathPlan


class ReasoningPlan(LengthPlan, MathPlan):
    pass


class Reasoning(LongReplies, Math):
    plan: ReasoningPlan
    name = "Reasoning"
    description = "One reasoning trace with the right final answer, against one with a wrong one."

    def shown(self, reply: Completion) -> Completion:
        """Keeps the reasoning in front of the answer, since here it is what is judged."""
        if not reply.reasoning or not reply.text.strip():
            return reply
        return replace(reply, text=f"{reply.reasoning}\n\n{reply.text}")

    def offers(self, prompt: Candidate) -> list[Offer] | Drop:
        return assembly.offers(prompt, self.context.seed, self.plan.mix_models, rejected=1)
