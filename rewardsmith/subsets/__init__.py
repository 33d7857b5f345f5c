"""One module per subset: which candidates to ask for, and how to label and pick them."""

from rewardsmith.schemas.recipe import PRECISE_IF, Recipe
from rewardsmith.subsets.items import Subset
from rewardsmith.subsets.precise_if import PreciseIf


def subsets_of(recipe: Recipe) -> dict[str, Subset]:
    plan = recipe.subsets.precise_if
    return {PRECISE_IF: PreciseIf(plan, recipe.seed)} if plan else {}
