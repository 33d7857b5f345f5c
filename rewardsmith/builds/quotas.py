"""Refuses a build that made too little, and names the stage that lost most."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow.compute as pc

from rewardsmith.builds.state import Build
from rewardsmith.errors import CheckFailed
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.schemas.manifest import LONG_ANSWERS, PROMPTS, QUESTIONS, Count, Manifest
from rewardsmith.storage.shards import Output, counted, drop_counts
from rewardsmith.subsets.settings import PoolPlan

# A stage that drops these has done what the recipe asked, and is not why a quota was missed.
_BY_CHOICE = {"not_shortlisted", "not_selected", "assistant_turn", "later_turn"}
_NEEDLE_PAIRS = ("needle", "needle_in_place")


class BuildRefused(CheckFailed):
    """A build missed a quota or has a shortcut. The funnel says where its rows went."""

    def __init__(self, message: str, funnel: Sequence[Count] = ()) -> None:
        super().__init__(message)
        self.funnel = list(funnel)


def _worst_loss(counts: Sequence[Count]) -> str:
    def lost(count: Count) -> int:
        return sum(rows for reason, rows in count.dropped.items() if reason not in _BY_CHOICE)

    losses = [count for count in counts if lost(count)]
    if not losses:
        return "No stage lost any."
    worst = max(losses, key=lambda count: (lost(count) / count.entered, lost(count)))
    reason = next(reason for reason in worst.dropped if reason not in _BY_CHOICE)
    return (
        f"Stage '{worst.stage}' lost most: {lost(worst):,} of {worst.entered:,} {worst.unit}, "
        f"mainly as {reason}."
    )


def _count_of(output: Output, subset: str) -> Count:
    entered, dropped = 0, Counter[str]()
    for table in output.tables(["subset", "drop"]):
        rows = table.filter(pc.equal(table["subset"], subset))
        entered += len(rows)
        dropped.update(drop_counts(rows))
    return counted(output.folder.name, PROMPTS, entered, dropped)


def _counts(build: Build, subset: str, wanted: int) -> Iterator[Count]:
    """Yields a subset's losses, and also the pool's if it got too few prompts."""
    chain = build.chain(PROMPTS)
    selected = chain.index(build.outputs["select"])
    counts = [_count_of(output, subset) for output in chain[selected:]]
    yield from counts
    if counts[0].entered < wanted:
        yield from (output.count(PROMPTS) for output in chain[:selected])
        pool = chain[selected - 1].kept
        yield counted("select", PROMPTS, pool, {"other_domain_or_subset": pool - counts[0].entered})


def _for_more_items(recipe: Recipe, plan: PoolPlan, counts: Sequence[Count]) -> str:
    if any("not_from_one_model" in count.dropped for count in counts):
        return "Set `mix_models: true` to allow several models in an item, or lower `min_items`."
    more = "`prompts` or `samples`" if recipe.generators_of(plan) else "`prompts`, add replies"
    return f"Raise {more}, or lower `min_items`."


def _require_prompts(build: Build, output: Output, has_replies: bool) -> None:
    """Refuses the build if a subset has too few prompts left, as each makes one item at most."""
    made, missed = Counter(output.column("subset")), []
    for name, plan in build.recipe.subsets.from_pool().items():
        if made[name] >= plan.min_items:
            continue
        counts = list(_counts(build, name, plan.prompts))
        if has_replies:
            unit, remedy = "items", _for_more_items(build.recipe, plan, counts)
        else:
            unit, remedy = "prompts for the items", "Add sources, or loosen that stage."
        missed.append(
            f"{name} has {made[name]} of the {plan.min_items} {unit} that the recipe requires. "
            f"{_worst_loss(counts)} {remedy}"
        )
    if missed:
        raise BuildRefused("\n".join(missed), build.funnel)


prompts = partial(_require_prompts, has_replies=False)
items = partial(_require_prompts, has_replies=True)


def _require(build: Build, what: str, made: int, wanted: int, unit: str, remedy: str) -> None:
    if made < wanted:
        loss = _worst_loss([count for count in build.funnel if count.unit == unit])
        message = f"{what} has {made} of the {wanted} required. {loss} {remedy}"
        raise BuildRefused(message, build.funnel)


def questions(build: Build, output: Output) -> None:
    made = Counter(output.column("subset"))
    remedy = "Raise `prompts`, or add answer sets or families."
    for name, subset in build.resources.question_subsets.items():
        count = made[name] * subset.items_per_prompt
        _require(build, name, count, subset.plan.min_items, QUESTIONS, remedy)


def needles(build: Build, output: Output) -> None:
    assert build.recipe.needles
    pairs = sum(output.statistics.pairs[config] for config in _NEEDLE_PAIRS)
    remedy = "Add longer answers, or ask for shorter lengths."
    if output.statistics.dropped_parts["no_site"]:
        remedy = "Sentence ends lie too far apart: ask for longer lengths, or a wider tolerance."
    _require(build, "The needle test", pairs, build.recipe.needles.min_pairs, LONG_ANSWERS, remedy)


def require_left(build: Build, recipe: Recipe, manifest: Manifest) -> None:
    """Checks the quotas again, with the rows that are inherited and without those withdrawn."""
    made = {subset.name: subset.items for subset in manifest.subsets}
    wanted = {name: plan.min_items for name, plan in recipe.subsets.plans().items()}
    pairs = (split.rows for split in manifest.splits if split.config in _NEEDLE_PAIRS)
    counts = [(name, made.get(name, 0), least, "min_items") for name, least in wanted.items()]
    if recipe.needles:
        counts.append(("The needle test", sum(pairs), recipe.needles.min_pairs, "min_pairs"))
    for name, left, least, key in counts:
        if left < least:
            raise BuildRefused(
                f"{name} has {left} of the {least} required, once leaks and errata are removed. "
                f"Ask for more, or lower `{key}`.",
                build.funnel,
            )
