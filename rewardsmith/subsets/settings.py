"""Defines the settings that subsets share. Each subset adds its own, in its module."""

from pydantic import Field

from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.settings import Settings, Text
from rewardsmith.schemas.values import Count, FilePath, Share, Words
from rewardsmith.shortcuts.gate import Gated

# These keys act on finished items, so changing one repeats no stage before that.
LATE_KEYS = {"min_items", "max_trim", "waive", "skill"}


class Plan(Settings):
    prompts: Count
    min_items: int = Field(default=1, ge=0)
    max_trim: Share = 0.5
    waive: dict[Gated, Words] = {}

    def chat_models(self) -> list[ChatModel]:
        """Lists the models that it names itself, beside the recipe's generators and judges."""
        return [value for _, value in self if isinstance(value, ChatModel)]


class PoolPlan(Plan):
    """For a subset whose prompts come from the recipe's sources."""

    sources: tuple[Text, ...] | None = None
    domains: tuple[Text, ...] | None = None
    samples: int = Field(default=8, ge=1)
    generators: tuple[Text, ...] | None = None
    mix_models: bool = True

    @property
    def draws_prompts(self) -> bool:
        return True


class JudgedPlan(PoolPlan):
    judges: tuple[Text, ...] | None = None
    skill: FilePath | None = None
