"""Getting and labelling one prompt's replies, a few at a time, until its item is complete."""

from collections.abc import Sequence
from dataclasses import replace

from rewardsmith.models.asking import gather
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.subsets import assembly
from rewardsmith.subsets.base import PoolSubset
from rewardsmith.subsets.screening import screened
from rewardsmith.subsets.settings import PoolPlan


async def _labelled(
    prompt: Candidate, reply: Completion, subset: PoolSubset[PoolPlan]
) -> Completion:
    return reply if reply.drop else await subset.label(prompt, reply)


async def _with(
    prompt: Candidate, new: Sequence[Completion], subset: PoolSubset[PoolPlan]
) -> Candidate:
    earlier = prompt.completions or ()
    labelled = await gather(
        _labelled(prompt, reply, subset)
        for reply in screened([*map(subset.shown, new)], earlier, prompt, subset)
    )
    return replace(prompt, completions=(*earlier, *labelled))


def _finished(prompt: Candidate, by_score: bool) -> Candidate:
    """Unknown never becomes a label."""
    replies = tuple(
        reply
        if reply.drop or reply.label in ("right", "wrong") or (by_score and reply.score is not None)
        else replace(reply, drop=Drop("label_unknown"))
        for reply in prompt.completions or ()
    )
    drop = prompt.drop
    if not drop and all(reply.drop for reply in replies):
        drop = Drop("no_usable_reply" if replies else "no_replies")
    return replace(prompt, completions=replies, drop=drop)


async def complete(prompt: Candidate, subset: PoolSubset[PoolPlan]) -> Candidate:
    """Recorded replies go first, and no model is asked if they make an item.

    An item is complete when its chosen reply has the length rank that was drawn for it. Short of
    that it gets one more round, and no more: some ranks are out of a model's reach.
    """
    seed, recorded = subset.context.seed, prompt.completions or ()
    prompt = replace(await subset.prepare(prompt), completions=())
    if prompt.drop:
        return prompt
    prompt = await _with(prompt, recorded, subset)
    rounds = list(subset.rounds(prompt))
    left, had_offer = sum(len(numbers) for _, numbers in rounds), False
    for model, numbers in rounds:
        offers = subset.offers(subset.settle(prompt, left))
        if not isinstance(offers, Drop):
            is_free = len(prompt.completions or ()) == len(recorded)
            if had_offer or is_free or assembly.has_drawn_rank(offers[0].items[0], seed):
                break
            had_offer = True
        if not subset.passes_over(prompt, model):
            new = await subset.sample(prompt, model, numbers, prompt.completions or ())
            prompt = await _with(prompt, new, subset)
        if drop := subset.gives_up(prompt):
            return replace(prompt, drop=drop)
        left -= len(numbers)
    return _finished(subset.settle(prompt, 0), subset.ranks_by_score)
