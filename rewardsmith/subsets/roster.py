"""The subsets that a recipe asks for."""

from collections.abc import Callable, Mapping
from typing import Any

from rewardsmith.curation.annotate import encoder_name
from rewardsmith.models import templates
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.subsets import Plan, PoolPlan
from rewardsmith.subsets.base import Context, PoolSubset, Subset, steered
from rewardsmith.subsets.factuality import Factuality
from rewardsmith.subsets.focus import Focus
from rewardsmith.subsets.long_form import Chat, Qa, Writing
from rewardsmith.subsets.maths import Math
from rewardsmith.subsets.own import OwnSubset
from rewardsmith.subsets.precise_if import PreciseIf
from rewardsmith.subsets.rag import Rag
from rewardsmith.subsets.reasoning import Reasoning
from rewardsmith.subsets.safety import Safety
from rewardsmith.subsets.ties import Ties

Subsets = Mapping[str, Subset[Plan]]
PoolSubsets = Mapping[str, PoolSubset[PoolPlan]]
_BUILT_IN: dict[str, Callable[[Any, Context], Subset[Plan]]] = {
    "Factuality": Factuality,
    "Precise IF": PreciseIf,
    "Math": Math,
    "Safety": Safety,
    "Focus": Focus,
    "Ties": Ties,
    "QA": Qa,
    "RAG": Rag,
    "Chat": Chat,
    "Writing": Writing,
    "Reasoning": Reasoning,
}


def _guided(judges: tuple[ChatModel, ...], skill: str | None) -> tuple[ChatModel, ...]:
    if not skill:
        return judges
    guidance = templates.render(__package__, "templates/skill.jinja", skill=skill)
    return tuple(steered(judge, guidance) for judge in judges)


def subsets_of(
    loaded: RecipeFile, cache_root: str, skills: Mapping[str, str] | None = None
) -> Subsets:
    """Makes each subset of a recipe. `skills` are by subset."""
    recipe = loaded.recipe
    shared = (loaded.folder, cache_root, encoder_name(recipe.curation))
    return {
        name: _BUILT_IN.get(name, OwnSubset)(
            plan,
            Context(
                name,
                recipe.seed,
                recipe.generators_of(plan),
                _guided(recipe.judges_of(plan), (skills or {}).get(name)),
                *shared,
            ),
        )
        for name, plan in recipe.subsets.plans().items()
    }
