"""Focus: one reply to the prompt, against three good replies to some other prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rewardsmith.errors import InputError
from rewardsmith.models import guard
from rewardsmith.models.asking import Ask, ask_all
from rewardsmith.models.encoders import encoder
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.subsets import neighbours, verdicts
from rewardsmith.subsets.base import ROUND, PoolSubset, is_recorded, sampled, verified
from rewardsmith.subsets.settings import JudgedPlan
from rewardsmith.text.hashing import text_id

_CHANGES = ("subject", "task", "condition")
# Cosines, for when no judge is at hand. A reply to a prompt is mostly above 0.5 with it, and one
# on the same broad topic below 0.4. Between the two, a reply is not used.
_ON_TOPIC, _OFF_TOPIC = 0.5, 0.4
_MARGIN = 0.2
_BY_EMBEDDING = "embedding check"


class FocusPlan(JudgedPlan):
    rewriter: ChatModel | None = None


@dataclass(frozen=True)
class Focus(PoolSubset[FocusPlan]):
    name, settings = "Focus", FocusPlan
    review_question = "Which answer this very prompt?"
    domains = ("factual", "advice", "writing", "coding")
    embeds = True

    def __post_init__(self) -> None:
        if self.plan.rewriter and not (self.context.judges and self.context.generators):
            raise InputError(
                f"subsets.{self.context.name}.rewriter needs `generators` to answer the rewrites "
                "and `judges` to check the answers. Add them, or remove the rewriter."
            )

    @property
    def needs_neighbours(self) -> bool:
        return not self.plan.rewriter

    def neighbours(self, texts: Sequence[str], splits: Sequence[str]) -> list[list[str]]:
        """Neighbours share a split, as they share replies."""
        found = neighbours.nearest(self.encoder.encode(texts), splits)
        return [[texts[at] for at in nearest] for nearest in found]

    def describe(self, methods: str) -> str:
        caveat = (
            " An embedding check only compares topics, so its items are easy for any scorer that "
            "notices the topic."
        )
        what = "One reply to the prompt, against three that miss it."
        return what + (caveat if _BY_EMBEDDING in methods else "")

    @cached_property
    def encoder(self) -> CachedEncoder:
        name = self.context.encoder
        return encoder(name, [self.context.cache_root])

    async def prepare(self, prompt: Candidate) -> Candidate:
        if not (rewriter := self.plan.rewriter):
            return prompt
        asked = guard.shown(prompt.text)
        replies = await ask_all(
            [
                Ask(
                    rewriter, verdicts.template("rewrite", prompt=asked, change=change), "rewriting"
                )
                for change in _CHANGES
            ]
        )
        texts = (reply.text.strip('"').strip() for reply in replies if reply.finish == "stop")
        rewrites = {text_id(text.lower()): text for text in texts if text}
        rewrites.pop(text_id(prompt.text.lower()), None)
        if not rewrites:
            return replace(prompt, drop=Drop("no_rewrite", "the rewriter changed nothing"))
        return replace(prompt, variants=tuple(rewrites.values()))

    async def sample(
        self, prompt: Candidate, model: ChatModel, numbers: range, so_far: Sequence[Completion]
    ) -> list[Completion]:
        """Of every four samples, one answers the prompt, and three answer its variants in turn."""
        variants, wanted = prompt.variants or (), []
        for number in numbers:
            round, place = divmod(number, ROUND)
            if not place:
                wanted.append((prompt.text, round))
            elif variants:
                sample, which = divmod(number - round - 1, len(variants))
                wanted.append((variants[which], sample))
        replies = await sampled(model, wanted, "generated")
        return [
            reply
            if asked == prompt.text
            else replace(
                reply, origin="rewrite" if self.plan.rewriter else "neighbour", asked=asked
            )
            for reply, (asked, _) in zip(replies, wanted, strict=True)
        ]

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        """A reply has to do what it was written for: answer the prompt, or miss it."""
        if not self.context.judges:
            return reply if is_recorded(reply) else self._by_embedding(prompt, reply)
        question = verdicts.template(
            "on_point", prompt=guard.shown(prompt.text), reply=guard.shown(reply.text)
        )
        return await verdicts.label(
            reply,
            self.context.judges,
            question,
            {"ANSWERS": Drop("answers_the_prompt"), "MISSES": "wrong"}
            if reply.asked
            else {"ANSWERS": "right", "MISSES": Drop("misses_the_prompt")},
        )

    def _by_embedding(self, prompt: Candidate, reply: Completion) -> Completion:
        said, real, own = self.encoder.encode([reply.text, prompt.text, reply.asked or prompt.text])
        to_real, to_own = round(float(said @ real), 3), round(float(said @ own), 3)
        evidence = f"cosine {to_real} with the prompt"
        if not reply.asked and to_real < _ON_TOPIC:
            return replace(reply, drop=Drop("may_miss_the_prompt", evidence))
        if reply.asked and to_real > min(_OFF_TOPIC, to_own - _MARGIN):
            return replace(reply, drop=Drop("may_answer_the_prompt", evidence))
        return verified(reply, not reply.asked, _BY_EMBEDDING)

    def loads(self) -> list[CallLoad]:
        rewriter, calls = self.plan.rewriter, len(_CHANGES)
        return [
            *super().loads(),
            *([CallLoad("rewriter", rewriter, calls, calls)] if rewriter else []),
        ]
