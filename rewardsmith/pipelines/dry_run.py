"""What a build would ask of its models, and whether they can be reached. Nothing is paid for."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from rewardsmith.errors import RewardsmithError, choices
from rewardsmith.models import spending
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.chat_server import ChatServer
from rewardsmith.models.dispatch import Access
from rewardsmith.pipelines.preflight import Preflight
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.subsets.base import Load
from rewardsmith.text.size import likely_tokens

_TEMPLATE_TOKENS = 250  # what a judge's instructions add
_SHORT_REPLY = 0.25  # of `max_tokens`, for the low end


@dataclass(frozen=True)
class Usage:
    """Each figure is a range: every item complete at once with short replies, and the opposite."""

    model: str
    calls: tuple[int, int]
    tokens: tuple[int, int]
    cost: tuple[float, float] | None
    """None for a model with no `price`."""


@dataclass(frozen=True)
class DryRun:
    usage: list[Usage]
    """For a work folder that holds no replies yet."""
    spent: dict[str, float]
    """By this work folder so far, in calls, tokens and cost."""
    checks: list[str]
    problems: list[str]


def _loads(recipe: Recipe, ready: Preflight) -> Iterator[tuple[int, Load]]:
    """Each load, with the number of prompts that bear it."""
    for subset in ready.subsets.values():
        names = subset.plan.sources
        plans = ready.sources.plans
        rows = sum(p.rows for p in plans if names is None or p.input.location.source.label in names)
        yield from ((min(subset.plan.prompts, rows), load) for load in subset.loads())
    wanted = recipe.curation.shortlist * sum(need.prompts for need in ready.needs.values())
    shortlist = min(wanted, sum(plan.rows for plan in ready.sources.plans))
    yield from ((shortlist, Load("judge", judge, 1, 1)) for judge in recipe.curation.judges())


def _usage(recipe: Recipe, ready: Preflight) -> list[Usage]:
    samples = (plan.pieces[0].read()["text"][:500].to_pylist() for plan in ready.sources.plans)
    longest = recipe.curation.max_characters
    sizes = [likely_tokens(text) for texts in samples for text in texts if 0 < len(text) <= longest]
    prompt = sum(sizes) / max(len(sizes), 1)
    reply = max((model.max_tokens for model in recipe.generators), default=1024)
    totals: dict[str, list[list[float]]] = {}
    for prompts, (role, model, fewest, most, replies_read) in _loads(recipe, ready):
        ends = totals.setdefault(model.name, [[0, 0, 0], [0, 0, 0]])
        for end, each, share in zip(ends, (fewest, most), (_SHORT_REPLY, 1), strict=True):
            read = prompt + (likely_tokens(model.system) if model.system else 0)
            if role != "generator":
                read += _TEMPLATE_TOKENS + replies_read * reply * share
            written = model.max_tokens * share
            cost = model.price.of(read, written) if model.price else math.nan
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


def _check(model: ChatModel, access: Access) -> tuple[str, bool]:
    """What was found, and whether that will do."""
    try:
        if not model.url:
            CallCache(access.cache_root).fingerprint(model)
            return "found; it runs in process", True
        names = ChatServer(access.endpoint(model.url), threading.Event()).model_names()
    except RewardsmithError as error:
        return str(error).partition(" Every reply so far")[0], False
    if not names:
        return f"{model.url} answers, and lists no models, so the name is unchecked", True
    if {model.served_as, f"{model.served_as}:latest"} & set(names):
        return f"served by {model.url}", True
    if len(names) == 1:  # llama.cpp answers to any name
        return f"{model.url} lists only '{names[0]}', and may refuse this name", True
    return f"{model.url} does not list it. {choices(model.served_as, names[:20])}", False


def plan_ahead(recipe: Recipe, ready: Preflight) -> DryRun:
    models = {model.name: model for model in recipe.chat_models()}
    found = {name: _check(model, ready.access) for name, model in models.items()}
    checks, problems = (
        [f"{name}: {said}" for name, (said, is_fine) in found.items() if is_fine == wanted]
        for wanted in (True, False)
    )
    usage = _usage(recipe, ready)
    highest = {
        "calls": sum(one.calls[1] for one in usage),
        "tokens": sum(one.tokens[1] for one in usage),
        "cost": sum(one.cost[1] for one in usage if one.cost),
    }
    checks += [
        f"budget.{unit} is below the high estimate, and may stop the build"
        for unit, limit in recipe.budget.limits().items()
        if limit < highest[unit]
    ]
    return DryRun(usage, spending.spent(ready.access.cache_root), checks, problems)
