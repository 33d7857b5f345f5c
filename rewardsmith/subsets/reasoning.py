"""Reasoning: a whole trace that ends on the right answer, against one that does not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Completion, Drop, Offer, Prompt
from rewardsmith.schemas.subsets import ReasoningPlan
from rewardsmith.subsets import assembly, length
from rewardsmith.subsets.maths import Math


@dataclass(frozen=True)
class Reasoning(Math):
    plan: ReasoningPlan

    pairing = "One reasoning trace with the right final answer, against one with a wrong one."

    def shown(self, reply: Completion) -> Completion:
        """Here the reasoning is what is judged, so it stays in front of the answer."""
        if not reply.reasoning or not reply.text.strip():
            return reply
        return replace(reply, text=f"{reply.reasoning}\n\n{reply.text}")

    def rounds(self, prompt: Prompt) -> Iterator[tuple[ChatModel, range]]:
        return length.with_probes(super().rounds(prompt))

    def fault(self, prompt: Prompt, reply: Completion) -> str | None:
        return length.fault(reply, self.plan.min_words)

    def passes_over(self, prompt: Prompt, model: ChatModel) -> bool:
        return length.is_terse(prompt, model)

    def gives_up(self, prompt: Prompt) -> Drop | None:
        return length.draws_short_answers(prompt, self.context.generators)

    def offers(self, prompt: Prompt) -> list[Offer] | Drop:
        return assembly.offers(prompt, self.context.seed, self.plan.mix_models, rejected=1)
