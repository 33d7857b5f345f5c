"""Asking for replies a few at a time, and only for prompts whose item is not complete yet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rewardsmith.models.call_cache import CachedModel
from rewardsmith.schemas.records import Completion, Item, Prompt
from rewardsmith.subsets import items
from rewardsmith.subsets.items import Subset
from rewardsmith.text.hashing import draw

_ROUND = 4


def _is_complete(prompt: Prompt, subset: Subset) -> bool:
    return isinstance(subset.assemble(prompt, items.usable(items.labelled(prompt, subset))), Item)


def sample(
    prompts: Sequence[Prompt],
    subsets: Mapping[str, Subset],
    models: Sequence[CachedModel],
    seed: int,
) -> list[Prompt]:
    """Add generated replies. Each prompt tries the models in an order of its own."""
    done = list(prompts)
    orders = [
        sorted(models, key=lambda m: draw(seed, prompt.id, f"model/{m.name}")) for prompt in done
    ]
    for turn in range(len(models)):
        for model in models:
            own = [i for i, order in enumerate(orders) if order[turn] is model]
            for i, prompt in zip(
                own, _sample_from(model, [done[i] for i in own], subsets), strict=True
            ):
                done[i] = prompt
    return done


def _sample_from(
    model: CachedModel, prompts: list[Prompt], subsets: Mapping[str, Subset]
) -> list[Prompt]:
    subset_of = [subsets[str(prompt.subset)] for prompt in prompts]
    for first in range(0, max((subset.samples for subset in subset_of), default=0), _ROUND):
        wanted = [
            (i, number)
            for i, subset in enumerate(subset_of)
            if not _is_complete(prompts[i], subset)
            for number in range(first, min(first + _ROUND, subset.samples))
        ]
        replies = model.ask([(str(prompts[i].posed), number) for i, number in wanted])
        for (i, number), reply in zip(wanted, replies, strict=True):
            made = Completion(
                text=reply.answer,
                model=model.name,
                origin="generated",
                revision=reply.revision,
                sample=number,
                finish=reply.finish,
            )
            prompts[i] = replace(prompts[i], completions=(*(prompts[i].completions or ()), made))
    return prompts
