"""Estimates what a build would ask of its models, if its work folder held no replies."""

import math
from collections.abc import Iterator

from rewardsmith.builds.resources import Resources
from rewardsmith.models.estimates import SHORT_REPLY, DryRun, Usage, dry_run
from rewardsmith.needles import haystacks
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.text.size import likely_tokens

_TEMPLATE_TOKENS = 250  # what a judge's instructions add


def _loads(recipe: Recipe, resources: Resources) -> Iterator[tuple[int, CallLoad]]:
    """Yields each use of a model, after the number of prompts that it is for."""
    for subset in resources.pool_subsets.values():
        names = subset.plan.sources
        plans = resources.sources.plans
        rows = sum(p.rows for p in plans if names is None or p.input.file.source.label in names)
        yield from ((min(subset.plan.prompts, rows), load) for load in subset.loads())
    if needles := recipe.needles:
        rows = min(needles.answers, sum(plan.rows for plan in resources.haystacks.plans))
        yield from ((rows, load) for load in haystacks.loads(needles, recipe.twin_judges()))
    wanted = recipe.curation.shortlist * sum(need.prompts for need in resources.needs.values())
    shortlist = min(wanted, sum(plan.rows for plan in resources.sources.plans))
    yield from ((shortlist, CallLoad("judge", judge, 1, 1)) for judge in recipe.curation.judges())


def _usage(recipe: Recipe, resources: Resources) -> list[Usage]:
    samples = (plan.pieces[0].read()["text"][:500].to_pylist() for plan in resources.sources.plans)
    longest = recipe.curation.max_characters
    sizes = [likely_tokens(text) for texts in samples for text in texts if 0 < len(text) <= longest]
    prompt = sum(sizes) / max(len(sizes), 1)
    reply = max((model.max_tokens for model in recipe.generators), default=1024)
    prices = {model.name: model.price for model in recipe.chat_models() if model.price}
    totals: dict[str, list[list[float]]] = {}
    for prompts, (role, model, fewest, most, replies_read) in _loads(recipe, resources):
        ends = totals.setdefault(model.name, [[0, 0, 0], [0, 0, 0]])
        for end, each, share in zip(ends, (fewest, most), (SHORT_REPLY, 1), strict=True):
            read = prompt + (likely_tokens(model.system) if model.system else 0)
            if role != "generator":
                read += _TEMPLATE_TOKENS + replies_read * reply * share
            written = model.max_tokens * share
            price = model.price or prices.get(model.name)
            cost = price.of(read, written) if price else math.nan
            for i, amount in enumerate((1, read + written, cost)):
                end[i] += prompts * each * amount
    return [
        Usage(
            name,
            (round(low[0]), round(high[0])),
            (round(low[1]), round(high[1])),
            None if math.isnan(high[2]) else (low[2], high[2]),
        )
        for name, (low, high) in totals.items()
    ]


def plan_ahead(recipe: Recipe, resources: Resources) -> DryRun:
    return dry_run(_usage(recipe, resources), recipe.chat_models(), resources.client)
