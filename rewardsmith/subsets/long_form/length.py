"""Keeping to the prompts that draw long answers, and finding that out cheaply."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import Field

from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.subsets.base import PoolSubset
from rewardsmith.subsets.settings import PoolPlan
from rewardsmith.text.repetition import words_of

TOO_SHORT = "too_short"
_PROBE = 2  # replies


class LengthPlan(PoolPlan):
    min_words: int = Field(default=400, ge=0)


P = TypeVar("P", bound=LengthPlan, covariant=True)


class LongReplies(PoolSubset[P]):
    """What the long-form subsets share, however they label."""

    def rounds(self, prompt: Candidate) -> Iterator[tuple[ChatModel, range]]:
        """Each model's first round is split, so that short answers cost only the probe."""
        for model, numbers in super().rounds(prompt):
            parts = [numbers] if numbers.start else [numbers[:_PROBE], numbers[_PROBE:]]
            yield from ((model, part) for part in parts if part)

    def fault(self, prompt: Candidate, reply: Completion) -> str | None:
        return TOO_SHORT if len(words_of(reply.text)) < self.plan.min_words else None

    def passes_over(self, prompt: Candidate, model: ChatModel) -> bool:
        replies = prompt.completions or ()
        own = [reply for reply in replies if reply.sample is not None and reply.model == model.name]
        return len(own) >= _PROBE and all(reply.drop == Drop(TOO_SHORT) for reply in own)

    def gives_up(self, prompt: Candidate) -> Drop | None:
        models = self.context.generators
        has_long = any(not reply.drop for reply in prompt.completions or ())
        if models and not has_long and all(self.passes_over(prompt, model) for model in models):
            return Drop("draws_short_answers")
        return None
