"""A recipe's `subsets`: a key for each built-in subset, and any for the user's own."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from rewardsmith.errors import choices
from rewardsmith.subsets.custom import CustomPlan
from rewardsmith.subsets.roster import BUILT_IN, subset_class
from rewardsmith.subsets.settings import Plan, PoolPlan


class _Plans(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)
    __pydantic_extra__: dict[str, CustomPlan] = Field(init=False)

    @model_validator(mode="before")
    @classmethod
    def _known_or_imported(cls, given: Any) -> Any:
        for name, plan in given.items() if isinstance(given, dict) else ():
            if name not in BUILT_IN and not (isinstance(plan, dict) and "use" in plan):
                raise ValueError(
                    f"unknown subset '{name}'. {choices(str(name), BUILT_IN)} "
                    "A subset of your own needs `use`."
                )
        return given

    def plans(self) -> dict[str, Plan]:
        fields = type(self).model_fields.items()
        built_in = {str(f.alias): plan for name, f in fields if (plan := getattr(self, name))}
        return built_in | dict(sorted(self.__pydantic_extra__.items()))

    def from_pool(self) -> dict[str, PoolPlan]:
        plans = self.plans().items()
        return {name: p for name, p in plans if isinstance(p, PoolPlan) and p.draws_prompts}

    @model_validator(mode="after")
    def _quotas_can_be_met(self) -> Self:
        for name, plan in self.plans().items():
            if plan.min_items > subset_class(name).items_per_prompt * plan.prompts:
                raise ValueError(f"{name} asks for more items than prompts; raise `prompts`")
        return self


if TYPE_CHECKING:
    Plans = _Plans
else:
    # A release's `basis` is a digest that holds these field names.
    _FIELDS = {
        f"{name.lower().replace(' ', '_')}_": (subset.plan_class() | None, Field(None, alias=name))
        for name, subset in BUILT_IN.items()
    }
    Plans = create_model("Plans", __base__=_Plans, __module__=__name__, **_FIELDS)
