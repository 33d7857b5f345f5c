"""Focus: one reply to the prompt, against three good replies to some other prompt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rewardsmith.errors import InputError
from rewardsmith.models.asking import Ask, ask_all
from rewardsmith.models.encoders import encoder
from rewardsmith.models.protocols import Vectors
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop, Label, Origin
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.subsets.base import (
    ROUND,
    Context,
    PoolSubset,
    is_recorded,
    sampled,
    template,
    verified,
)
from rewardsmith.subsets.settings import JudgedPlan
from rewardsmith.text.hashing import text_id

_CHANGES = ("subject", "task", "condition")
# Cosines, for when no judge is at hand. A reply to a prompt is mostly above 0.5 with it, and one
# on the same broad topic below 0.4. Between the two, a reply is not used.
_ON_TOPIC, _OFF_TOPIC = 0.5, 0.4
_MARGIN = 0.2
_BY_EMBEDDING = "embedding check"
_NEIGHBOURS = 6
# Above this cosine, two prompts often ask the same thing, and one's answer would serve the other.
_TOO_NEAR = 0.5


def nearest_prompts(vectors: Vectors, groups: Sequence[str]) -> list[list[int]]:
    """Lists for each prompt those of its group that are near it and ask something else."""
    found, names = [], np.array(groups)
    for i, vector in enumerate(vectors.astype(float)):
        cosines = (vectors @ vector).round(4)
        allowed = np.flatnonzero((cosines <= _TOO_NEAR) & (names == names[i]))
        found.append(allowed[np.argsort(-cosines[allowed], kind="stable")][:_NEIGHBOURS].tolist())
    return found


class FocusPlan(JudgedPlan):
    rewriter: ChatModel | None = None


class Focus(PoolSubset):
    plan: FocusPlan
    name = "Focus"
    description = "One reply to the prompt, against three that miss it."
    review_question = "Which answer this very prompt?"
    domains = ("factual", "advice", "writing", "coding")
    embeds = True

    def __init__(self, plan: FocusPlan, context: Context) -> None:
        super().__init__(plan, context)
        self.needs_neighbours = not plan.rewriter

    def check(self) -> None:
        if self.plan.rewriter and not (self.context.judges and self.context.generators):
            raise InputError(
                f"subsets.{self.context.name}.rewriter needs `generators` to answer the rewrites "
                "and `judges` to check the answers. Add them, or remove the rewriter."
            )

    def neighbours(self, texts: Sequence[str], splits: Sequence[str]) -> list[list[str]]:
        """Finds neighbours within one split, since they share replies."""
        found = nearest_prompts(self.encoder.encode(texts), splits)
        return [[texts[at] for at in nearest] for nearest in found]

    def describe(self, methods: str) -> str:
        caveat = (
            " An embedding check only compares topics, so its items are easy for any scorer that "
            "notices the topic."
        )
        return self.description + (caveat if _BY_EMBEDDING in methods else "")

    @cached_property
    def encoder(self) -> CachedEncoder:
        return encoder(self.context.encoder, [self.context.cache_root])

    async def prepare(self, prompt: Candidate) -> Candidate:
        if not (rewriter := self.plan.rewriter):
            return prompt
        requests = (template("rewrite", prompt=prompt.text, change=change) for change in _CHANGES)
        replies = await ask_all([Ask(rewriter, request, "rewriting") for request in requests])
        texts = (reply.text.strip('"').strip() for reply in replies if reply.finish == "stop")
        rewrites = {text_id(text.lower()): text for text in texts if text}
        rewrites.pop(text_id(prompt.text.lower()), None)
        if not rewrites:
            return replace(prompt, drop=Drop("no_rewrite", "the rewriter changed nothing"))
        return replace(prompt, variants=tuple(rewrites.values()))

    async def sample(self, prompt: Candidate, model: ChatModel, numbers: range) -> list[Completion]:
        """Has one of every four samples answer the prompt, and three its variants in turn."""
        variants, wanted = prompt.variants or (), []
        for number in numbers:
            round, place = divmod(number, ROUND)
            if not place:
                wanted.append((prompt.text, round))
            elif variants:
                sample, which = divmod(number - round - 1, len(variants))
                wanted.append((variants[which], sample))
        origin: Origin = "rewrite" if self.plan.rewriter else "neighbour"
        return [
            reply if asked == prompt.text else replace(reply, origin=origin, asked=asked)
            for reply, (asked, _) in zip(await sampled(model, wanted), wanted, strict=True)
        ]

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        """Keeps a reply only if it does what it was written for: answer the prompt, or miss it."""
        if not self.context.judges:
            return reply if is_recorded(reply) else self._by_embedding(prompt, reply)
        meanings: dict[str, Label | Drop] = (
            {"ANSWERS": Drop("answers_the_prompt"), "MISSES": "wrong"}
            if reply.asked
            else {"ANSWERS": "right", "MISSES": Drop("misses_the_prompt")}
        )
        question = template("on_point", prompt=prompt.text, reply=reply.text)
        return await self.judged(reply, question, meanings)

    def _by_embedding(self, prompt: Candidate, reply: Completion) -> Completion:
        texts = [reply.text, prompt.text, reply.asked or prompt.text]
        said, *prompts = self.encoder.encode(texts)
        to_prompt, to_asked = (round(float(said @ vector), 3) for vector in prompts)
        evidence = f"cosine {to_prompt} with the prompt"
        if not reply.asked and to_prompt < _ON_TOPIC:
            return replace(reply, drop=Drop("may_miss_the_prompt", evidence))
        if reply.asked and to_prompt > min(_OFF_TOPIC, to_asked - _MARGIN):
            return replace(reply, drop=Drop("may_answer_the_prompt", evidence))
        return verified(reply, not reply.asked, _BY_EMBEDDING)

    def loads(self) -> list[CallLoad]:
        rewriter, calls = self.plan.rewriter, len(_CHANGES)
        rewriting = [CallLoad("rewriter", rewriter, calls, calls)] if rewriter else []
        return super().loads() + rewriting
