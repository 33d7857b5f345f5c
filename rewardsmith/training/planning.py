"""Reads all that a training needs but its base, and says what it is in a plan."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from rewardsmith.errors import InputError
from rewardsmith.models import hub, rewards
from rewardsmith.schemas.models import public_name
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.rewards import PinnedReward
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.training import TrainingPlan, TrainSettings
from rewardsmith.training import leaks, policy
from rewardsmith.training.data import Items


@dataclass(frozen=True)
class Inputs:
    plan: TrainingPlan
    settings: TrainSettings
    """With the base's place on this disk, which the plan leaves out."""
    items: Items
    benchmark_prompts: list[Reference]
    reward: PinnedReward | None
    problems: Items | None
    """Those that verify a policy."""


def read(
    settings: TrainSettings,
    items: Items,
    against: Sequence[Source],
    reward: PinnedReward | None,
    verify: Source | None,
    earlier: TrainingPlan | None,
) -> Inputs:
    problems = policy.held_out(items, verify) if reward else None
    checked = [leaks.prompts(source, items.notes) for source in against]
    place = hub.location(settings.base)
    name = public_name(os.path.abspath(place)) if os.path.isdir(place) else place
    plan = TrainingPlan(
        settings=settings.model_copy(update={"base": f"hf:{name}"}),
        base_revision=_revision(settings, earlier),
        data=items.about,
        against=[about for about, _ in checked],
        verified_on=problems.about if problems else None,
    )
    if reward:
        plan.reward_model = reward.name
        plan.reward_digest = _identity(reward)
    prompts = [prompt for _, found in checked for prompt in found]
    return Inputs(plan, settings, items, prompts, reward, problems)


def _identity(reward: PinnedReward) -> str:
    """A function with no revision is another in every run, and is known here by its code."""
    if not reward.is_reusable:
        reward = rewards.pin(reward.spec.model_copy(update={"revision": "training"}))
    is_described = not str(reward.revision).startswith("run-")
    return reward.identity if is_described else reward.name


def _revision(settings: TrainSettings, earlier: TrainingPlan | None) -> str:
    """Returns the base's revision. A run keeps the commit that it began with."""
    place, asked = hub.location(settings.base), (settings.base, settings.revision)
    if os.path.isdir(place):
        if settings.revision:
            raise InputError(f"--revision is for the Hub, not the folder {place}. Remove it.")
    elif place.startswith(("/", ".")):
        raise InputError(f"There is no model folder {place}. Check the path.")
    elif earlier and (earlier.settings.base, earlier.settings.revision) == asked:
        return earlier.base_revision
    return hub.resolve_revision(place, settings.revision)
