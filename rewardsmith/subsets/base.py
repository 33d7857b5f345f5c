"""What a subset decides, with the behaviour that most of them share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Generic, TypeVar

from rewardsmith.models.asking import Ask, ask_all
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop, Label, Offer, Origin
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.sources.reader import Input
from rewardsmith.subsets import assembly
from rewardsmith.subsets.settings import LATE_KEYS, Plan, PoolPlan
from rewardsmith.text.hashing import draw

A = TypeVar("A", bound=Plan, covariant=True)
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


@dataclass(frozen=True)
class Subset(Generic[A]):
    """A kind of item. Its methods depend only on the prompt, the seed and what the models say."""

    plan: A
    context: Context

    name: ClassVar[str]
    """As recipes and the column `subset` spell it."""
    settings: ClassVar[type[Plan]]
    """The class of `plan`, whose fields are its keys in a recipe."""
    review_question: ClassVar[str] = "Which are right?"
    """What a review sheet asks about an item's replies."""
    items_per_prompt: ClassVar[int] = 1

    def describe(self, methods: str) -> str:
        """Says what an item is, for the card. `methods` holds the `labelled_by` of all of them."""
        raise NotImplementedError

    def code_version(self) -> object:
        """Gives what tells one state of the user's imported code from another."""
        return None

    def fingerprint(self) -> object:
        """Gives all that decides its items, apart from its chat models."""
        plan, context = self.plan.model_dump(mode="json", exclude=LATE_KEYS), self.context
        return [context.name, context.seed, context.encoder, plan, self.code_version()]

    def offers(self, prompt: Candidate) -> list[Offer] | Drop:
        """Makes the items that a prompt's labelled replies allow."""
        raise NotImplementedError

    async def confirm(self, offers: list[Offer]) -> list[Offer] | Drop:
        """Makes a last check on whole items."""
        return offers

    def loads(self) -> list[CallLoad]:
        """Lists the calls that one prompt costs."""
        return []


class QuestionSubset(Subset[A]):
    """A subset that brings its own questions, each with labelled replies."""

    def sources(self) -> Sequence[Source]:
        """Names the files that it reads."""
        return ()

    def questions(self, inputs: Sequence[Input]) -> list[Candidate]:
        """Makes its questions. `inputs` are its `sources`, opened."""
        raise NotImplementedError


class PoolSubset(Subset[P]):
    """A subset that draws prompts from the recipe's sources, and gets and labels their replies."""

    domains: ClassVar[tuple[str, ...]] = ()
    """The built-in domains that it takes unless the recipe names others. Empty means all."""
    brings: ClassVar[str | None] = None
    """The field of `Prompt` that marks a row as supplied for this subset."""
    takes_any_source: ClassVar[bool] = True
    """If not, a row that lacks that field has to come from a source that the plan names."""
    keeps_refusals: ClassVar[bool] = False
    ranks_by_score: ClassVar[bool] = False
    embeds: ClassVar[bool] = False
    """Whether it labels with a sentence encoder."""

    @property
    def needs_neighbours(self) -> bool:
        return False

    def neighbours(self, texts: Sequence[str], splits: Sequence[str]) -> list[list[str]]:
        """Gives each of its selected prompts the others that become its `variants`."""
        raise NotImplementedError

    def pose(self, prompt: Candidate) -> Candidate:
        """Fill in `posed`, or `drop`."""
        return prompt

    async def prepare(self, prompt: Candidate) -> Candidate:
        """Whatever has to be asked of a model before the first reply."""
        return prompt

    def rounds(self, prompt: Candidate) -> Iterator[tuple[ChatModel, range]]:
        """One model after another, in an order of the prompt's own."""
        seed, models = self.context.seed, self.context.generators
        for model in sorted(models, key=lambda m: draw(seed, prompt.id, f"model/{m.name}")):
            for first in range(0, self.plan.samples, ROUND):
                yield model, range(first, min(first + ROUND, self.plan.samples))

    async def sample(
        self, prompt: Candidate, model: ChatModel, numbers: range, so_far: Sequence[Completion]
    ) -> list[Completion]:
        return await sampled(model, [(prompt.posed, n) for n in numbers], "generated")

    def passes_over(self, prompt: Candidate, model: ChatModel) -> bool:
        """Whether this one model's replies so far show that more would be wasted."""
        return False

    def gives_up(self, prompt: Candidate) -> Drop | None:
        """Why no more replies are worth paying for, given those so far."""
        return None

    def shown(self, reply: Completion) -> Completion:
        """The reply as an item would hold it, which is usually without its reasoning."""
        return replace(reply, reasoning=None)

    def fault(self, prompt: Candidate, reply: Completion) -> str | None:
        """Why a whole reply still cannot stand on either side of this subset's items."""
        return None

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        raise NotImplementedError

    def settle(self, prompt: Candidate, samples_left: int) -> Candidate:
        """Labels that depend on all the replies together."""
        return prompt

    def offers(self, prompt: Candidate) -> list[Offer] | Drop:
        return assembly.offers(prompt, self.context.seed, self.plan.mix_models)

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


Subsets = Mapping[str, Subset[Plan]]
PoolSubsets = Mapping[str, PoolSubset[PoolPlan]]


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
