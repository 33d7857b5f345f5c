"""The release that a build extends, and what is then left for the build to make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rewardsmith.builds.resources import Resources
from rewardsmith.errors import InputError
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.recipes.subsets import Plans
from rewardsmith.recipes.variables import VERBATIM_KEYS
from rewardsmith.release import versions
from rewardsmith.release.hub import download
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import InputRecord
from rewardsmith.schemas.models import SCHEMES, public_name, scheme_of
from rewardsmith.schemas.version_numbers import is_version, number
from rewardsmith.storage import files
from rewardsmith.subsets.roster import make_subset
from rewardsmith.subsets.settings import Plan
from rewardsmith.text.hashing import digest

# These only remove items or describe them, or else say where things are and what they cost.
_NOT_BASIS = {
    "version", "license", "card", "authors", "citation", "extends", "errata", "reviews", "evals",
    "endpoints", "budget",
}  # fmt: skip
_NEVER_BASIS = {
    "path", "license", "credit", "redistribute", "price", "min_items", "min_pairs", "waive",
    "skill",
}  # fmt: skip


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        own = ((key, part) for key, part in value.items() if key not in _NEVER_BASIS)
        return {key: part if key in VERBATIM_KEYS else _plain(part) for key, part in own}
    if isinstance(value, list):
        return [*map(_plain, value)]
    is_model = isinstance(value, str) and scheme_of(value) in SCHEMES
    return public_name(value) if is_model else value


def _digests(inputs: Sequence[InputRecord], *roles: str) -> list[tuple[str, str, str]]:
    return [(i.role, i.name, f.digest) for i in inputs if i.role in roles for f in i.files]


def _basis(recipe: Recipe, resources: Resources) -> str:
    """Two builds with one basis differ only in what they remove."""
    settings = recipe.model_dump(mode="json", exclude=_NOT_BASIS, exclude_defaults=True)
    roles = {one.role for one in resources.inputs} - {"eval"}
    return digest(_plain(settings), _digests(resources.inputs, *roles), resources.code)


def _named(extends: str, url: str, folder: str) -> str:
    """A bare version is one of the same benchmark, beside `url`."""
    if is_version(extends):
        return files.join(files.parent(url), extends)
    return download.located(extends, folder)


def _only_checks_more(recipe: Recipe, resources: Resources, earlier: Release) -> bool:
    """Selecting afresh would pay for other prompts' replies, and change items that never leaked."""
    before = earlier.manifest
    old, new = (_digests(inputs, "eval") for inputs in (before.inputs, resources.inputs))
    return (
        before.basis == _basis(recipe, resources)
        and {name for _, name, _ in old} <= {name for _, name, _ in new}
        and {one.id for one in before.errata} <= {one.id for one in recipe.errata}
        and (set(old) != set(new) or bool(before.extends))
    )


@dataclass(frozen=True)
class Lineage:
    published: Sequence[Release]
    """The versions that the new one has to fit in with."""
    base: Release | None
    """The release whose rows it keeps."""
    basis: str


def _require_latest(base: Release, latest: Release | None, recipe: Recipe) -> None:
    """Passing over a version would bring back what it removed, and lose what it added."""
    if not latest or base.manifest.name != recipe.name:
        return
    ours, theirs = base.manifest, latest.manifest
    if ours.content_digest != theirs.content_digest and number(ours.version) < number(
        theirs.version
    ):
        raise InputError(
            f"{recipe.version} would start from {ours.version} and undo the changes of "
            f"{theirs.version}. Extend {theirs.version} instead, or use another --out."
        )


def lineage_of(
    url: str, loaded: RecipeFile, resources: Resources, beside: list[Release]
) -> Lineage:
    recipe, base = loaded.recipe, None
    if recipe.extends:
        base = Release.open(_named(recipe.extends, url, loaded.folder))
        known = {one.manifest.version for one in beside}
        if base.manifest.name == recipe.name and base.manifest.version not in known:
            beside = [*beside, base]
        if recipe.version not in known:
            _require_latest(base, versions.latest(beside, recipe.version, itself=False), recipe)
    elif recipe.extends is None:
        earlier = versions.latest(beside, recipe.version, itself=True)
        base = earlier if earlier and _only_checks_more(recipe, resources, earlier) else None
    for other in filter(None, (*beside, base)):
        versions.require_same_split(other.manifest, recipe.dev_share)
    return Lineage(beside, base, _basis(recipe, resources))


def _has_more(resources: Resources, base: Release, *roles: str) -> bool:
    return bool(
        set(_digests(resources.inputs, *roles)) - set(_digests(base.manifest.inputs, *roles))
    )


def _rest(name: str, plan: Plan, resources: Resources, base: Release) -> Plan | None:
    """`prompts` counts the inherited ones. A subset that asks for nothing new gets nothing new."""
    before = next((one for one in base.manifest.subsets if one.name == name), None)
    if not before:
        return plan
    roles = ("prompts", "recorded answers") if name in resources.pool_subsets else ("answer sets",)
    room = plan.prompts - before.items // resources.subsets[name].items_per_prompt
    if room < 1 or not (plan.prompts > before.prompts or _has_more(resources, base, *roles)):
        return None
    least = max(plan.min_items - before.items, 0)
    return plan.model_copy(update={"prompts": room, "min_items": least})


def remainder(recipe: Recipe, resources: Resources, base: Release) -> tuple[Recipe, Resources]:
    """The recipe cut down to what the base does not hold already."""
    rests = ((name, _rest(name, p, resources, base)) for name, p in recipe.subsets.plans().items())
    plans = {name: plan for name, plan in rests if plan}
    subsets = Plans.model_validate({n: p.model_dump(exclude_unset=True) for n, p in plans.items()})
    needles, before = recipe.needles, base.manifest.needles
    if needles and before:
        room = needles.answers - before.haystacks
        grows = needles.answers > before.answers or _has_more(resources, base, "long answers")
        is_same_grid = {*needles.lengths} <= {*before.lengths} and (
            {*needles.positions} <= {*before.positions}
        )
        if not (is_same_grid or (grows and room > 0)):
            raise InputError(
                f"needles: the haystacks of {base.manifest.version} keep their lengths and "
                "positions. Raise `answers` to sweep further ones, or set `extends: false`."
            )
        rest = {"answers": room, "min_pairs": 0}
        needles = needles.model_copy(update=rest) if grows and room > 0 else None
    taken = {item.prompt_id for _, item in base.items()} | base.withdrawn().keys()
    fresh = [question for question in resources.questions if question.id not in taken]
    plans, needs = subsets.plans(), resources.needs
    return recipe.model_copy(update={"subsets": subsets, "needles": needles}), replace(
        resources,
        subsets={n: make_subset(p, resources.subsets[n].context) for n, p in plans.items()},
        needs={n: needs[n]._replace(prompts=p.prompts) for n, p in plans.items() if n in needs},
        questions=[
            question
            for name, plan in plans.items()
            for question in [row for row in fresh if row.subset == name][: plan.prompts]
        ],
    )


def remarks(recipe: Recipe, rest: Recipe, line: Lineage) -> Iterator[str]:
    """What an author should hear before any reply is paid for."""
    if not line.base:
        earlier = versions.latest(line.published, recipe.version, itself=False)
        if earlier and recipe.extends is None and earlier.manifest.basis != line.basis:
            version = earlier.manifest.version
            yield f"Items are picked afresh. `extends: {version}` would keep those of {version}."
        return
    version = line.base.manifest.version
    if not recipe.extends:
        yield (
            f"The recipe makes the same items as {version}, so those are kept and checked against "
            "its evals. `extends: false` picks them afresh."
        )
    elif same := [name for name in recipe.subsets.plans() if name not in rest.subsets.plans()]:
        yield f"{version} holds {', '.join(same)} already. Raise `prompts` to add items."
