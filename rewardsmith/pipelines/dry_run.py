"""What a build would ask of its models, and whether they can be reached. Nothing is paid for."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from rewardsmith.errors import RewardsmithError, choices
from rewardsmith.models import server_errors, spending
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.connection import Connection
from rewardsmith.models.dispatch import Access
from rewardsmith.pipelines import needle_stages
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
    rows = sum(plan.rows for plan in ready.haystacks.plans)
    haystacks = min(recipe.needles.answers, rows) if recipe.needles else 0
    yield from ((haystacks, load) for load in needle_stages.loads(recipe))
    wanted = recipe.curation.shortlist * sum(need.prompts for need in ready.needs.values())
    shortlist = min(wanted, sum(plan.rows for plan in ready.sources.plans))
    yield from ((shortlist, Load("judge", judge, 1, 1)) for judge in recipe.curation.judges())


def _usage(recipe: Recipe, ready: Preflight) -> list[Usage]:
    samples = (plan.pieces[0].read()["text"][:500].to_pylist() for plan in ready.sources.plans)
    longest = recipe.curation.max_characters
    sizes = [likely_tokens(text) for texts in samples for text in texts if 0 < len(text) <= longest]
    prompt = sum(sizes) / max(len(sizes), 1)
    reply = max((model.max_tokens for model in recipe.generators), default=1024)
    prices = {model.name: model.price for model in recipe.chat_models() if model.price}
    totals: dict[str, list[list[float]]] = {}
    for prompts, (role, model, fewest, most, replies_read) in _loads(recipe, ready):
        ends = totals.setdefault(model.name, [[0, 0, 0], [0, 0, 0]])
        for end, each, share in zip(ends, (fewest, most), (_SHORT_REPLY, 1), strict=True):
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


def _check(model: ChatModel, access: Access) -> tuple[str, bool]:
    """What was found, and whether that will do. A server's list of models costs nothing."""
    try:
        if not model.url:
            CallCache(access.cache_root).fingerprint(model)
            return "found; it runs in process", True
        with closing(Connection(access.endpoint(model.url))) as connection:
            listed, failure, *_ = connection.send("models")
    except RewardsmithError as error:
        return str(error), False
    if problem := server_errors.access_problem(access.endpoint(model.url), failure):
        return problem, False
    if failure.status not in (200, 404, 405, 501):
        return f"{model.url} does not answer ({failure}). Check the server and its URL.", False
    try:
        names = [str(one["id"]) for one in listed["data"]]
    except (LookupError, TypeError):
        names = []
    if not names:
        return f"UNCHECKED, as {model.url} lists no models. Should the URL end in /v1?", True
    if model.served_as in {*names, *(re.sub("^models/|:latest$", "", name) for name in names)}:
        return f"served by {model.url}", True
    if len(names) == 1:  # llama.cpp answers to any name
        return f"UNCHECKED, as {model.url} lists only '{names[0]}'", True
    return f"{model.url} does not list it. {choices(model.served_as, names[:200])}", False


def plan_ahead(recipe: Recipe, ready: Preflight) -> DryRun:
    models = {model.name: model for model in recipe.chat_models()}
    found = {name: _check(model, ready.access) for name, model in models.items()}
    checks, problems = (
        [f"{name}: {said}" for name, (said, is_fine) in found.items() if is_fine == wanted]
        for wanted in (True, False)
    )
    usage, spent = _usage(recipe, ready), spending.spent(ready.access.cache_root)
    highest = {
        "calls": sum(one.calls[1] for one in usage),
        "tokens": sum(one.tokens[1] for one in usage),
        "cost": sum(one.cost[1] for one in usage if one.cost),
    }
    checks += [
        f"budget.{unit} leaves less than the high estimate, and may stop the build"
        for unit, limit in recipe.budget.limits().items()
        if limit - spent[unit] < highest[unit]
    ]
    return DryRun(usage, spent, checks, problems)
