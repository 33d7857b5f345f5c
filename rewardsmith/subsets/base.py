"""What a subset decides, with the behaviour that most of them share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from rewardsmith.models.asking import Ask, ask_all
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Completion, Drop, Label, Offer, Origin, Prompt
from rewardsmith.schemas.subsets import PoolPlan
from rewardsmith.subsets import assembly
from rewardsmith.text.hashing import draw

P = TypeVar("P", bound=PoolPlan, covariant=True)
ROUND = 4
"""Replies asked for at a time: as many as an item has."""
RECORDED = ("recorded labels", "recorded scores")


@dataclass(frozen=True)
class Context:
    """What the rest of the recipe means for one subset."""

    name: str
    seed: int = 0
    generators: tuple[ChatModel, ...] = ()
    judges: tuple[ChatModel, ...] = ()
    folder: str = ""
    """The recipe's, where import paths are looked for last."""
    cache_root: str = ""
    encoder: str = ""


class CallLoad(NamedTuple):
    """The calls that one prompt costs a model, for estimates."""

    role: Literal["generator", "judge", "rewriter", "haystack writer", "twin writer"]
    model: ChatModel
    fewest: float
    most: float
    replies_read: int = 0
    """By each call."""


@dataclass(frozen=True)
class Subset(Generic[P]):
    """Every method is a pure function of the prompt, the seed and what the models say."""

    plan: P
    context: Context

    domains: ClassVar[tuple[str, ...]] = ()
    """The built-in domains that it takes unless the recipe names others. Empty means all."""
    brings: ClassVar[str | None] = None
    """The field of `Prompt` that marks a row as supplied for this subset."""
    takes_any_source: ClassVar[bool] = True
    """If not, a row that lacks that field has to come from a source that the plan names."""
    keeps_refusals: ClassVar[bool] = False
    ranks_by_score: ClassVar[bool] = False

    def describe(self, methods: str) -> str:
        """For the dataset card. `methods` holds the `labelled_by` of all its items."""
        raise NotImplementedError

    def code_version(self) -> object:
        """What tells one state of the user's imported code from another."""
        return None

    def pose(self, prompt: Prompt) -> Prompt:
        """Fill in `posed`, or `drop`."""
        return replace(prompt, posed=prompt.text)

    async def prepare(self, prompt: Prompt) -> Prompt:
        """Whatever has to be asked of a model before the first reply."""
        return prompt

    def rounds(self, prompt: Prompt) -> Iterator[tuple[ChatModel, range]]:
        """One model after another, in an order of the prompt's own."""
        seed, models = self.context.seed, self.context.generators
        for model in sorted(models, key=lambda m: draw(seed, prompt.id, f"model/{m.name}")):
            for first in range(0, self.plan.samples, ROUND):
                yield model, range(first, min(first + ROUND, self.plan.samples))

    async def sample(
        self, prompt: Prompt, model: ChatModel, numbers: range, so_far: Sequence[Completion]
    ) -> list[Completion]:
        return await sampled(model, [(str(prompt.posed), n) for n in numbers], "generated")

    def passes_over(self, prompt: Prompt, model: ChatModel) -> bool:
        """Whether this one model's replies so far show that more would be wasted."""
        return False

    def gives_up(self, prompt: Prompt) -> Drop | None:
        """Why no more replies are worth paying for, given those so far."""
        return None

    def shown(self, reply: Completion) -> Completion:
        """The reply as an item would hold it, which is usually without its reasoning."""
        return replace(reply, reasoning=None)

    def fault(self, prompt: Prompt, reply: Completion) -> str | None:
        """Why a whole reply still cannot stand on either side of this subset's items."""
        return None

    async def label(self, prompt: Prompt, reply: Completion) -> Completion:
        raise NotImplementedError

    def settle(self, prompt: Prompt, samples_left: int) -> Prompt:
        """Labels that depend on all the replies together."""
        return prompt

    def offers(self, prompt: Prompt) -> list[Offer] | Drop:
        return assembly.offers(prompt, self.context.seed, self.plan.mix_models)

    async def confirm(self, offers: list[Offer]) -> list[Offer] | Drop:
        """A last check on whole items."""
        return offers

    def loads(self) -> list[CallLoad]:
        generators, samples = self.context.generators, self.plan.samples
        first = min(ROUND, samples) if generators else ROUND
        most = samples * len(generators) or ROUND
        return [
            *(
                CallLoad("generator", model, first / len(generators), samples)
                for model in generators
            ),
            *(CallLoad("judge", judge, first, most, 1) for judge in self.context.judges),
        ]


async def sampled(
    model: ChatModel, wanted: Sequence[tuple[str, int]], origin: Origin
) -> list[Completion]:
    """A reply for each (prompt, sample index)."""
    replies = await ask_all([Ask(model, prompt, "generation", number) for prompt, number in wanted])
    return [
        Completion(
            text=reply.text,
            model=model.name,
            origin=origin,
            reasoning=reply.reasoning or None,
            revision=reply.revision,
            sample=number,
            finish=reply.finish,
        )
        for (_, number), reply in zip(wanted, replies, strict=True)
    ]


def steered(model: ChatModel, instruction: str) -> ChatModel:
    """The model with one more paragraph in its system prompt."""
    return model.model_copy(
        update={"system": "\n\n".join(filter(None, [model.system, instruction]))}
    )


def count(replies: Sequence[Completion], label: Label) -> int:
    return sum(reply.label == label and not reply.drop for reply in replies)


def is_recorded(reply: Completion) -> bool:
    """Whether it came with a label. A bare score says nothing of right and wrong."""
    return reply.labelled_by in RECORDED and reply.label is not None


def verified(reply: Completion, verdict: Label | bool | None, method: str) -> Completion:
    """Apply a verifier's verdict. A label that the reply came with has to agree."""
    if verdict is None or isinstance(verdict, bool):
        verdict = "unknown" if verdict is None else "right" if verdict else "wrong"
    if not is_recorded(reply) or verdict == "unknown":
        return replace(reply, label=verdict, labelled_by=method)
    if verdict != reply.label:
        evidence = f"{verdict} by {method}, {reply.label} by {reply.labelled_by}"
        return replace(reply, drop=Drop("labels_disagree", evidence))
    return replace(reply, labelled_by=f"{method} + {reply.labelled_by}")
