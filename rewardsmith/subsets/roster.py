"""Lists the built-in subsets."""

from pkgutil import resolve_name
from typing import Any

from rewardsmith.subsets.base import Subset
from rewardsmith.subsets.custom import CustomSubset

_CLASSES = (
    "factuality:Factuality",
    "precise_if.subset:PreciseIf",
    "maths:Math",
    "safety:Safety",
    "focus:Focus",
    "ties.subset:Ties",
    "long_form.scored:Qa",
    "long_form.rag:Rag",
    "long_form.scored:Chat",
    "long_form.scored:Writing",
    "long_form.reasoning:Reasoning",
)
BUILT_IN: dict[str, type[Subset[Any]]] = {
    (subset := resolve_name(f"{__package__}.{path}")).name: subset for path in _CLASSES
}


def subset_class(name: str) -> type[Subset[Any]]:
    """Finds a subset by the name that recipes give it. Any other name is one of the user's own."""
    return BUILT_IN.get(name, CustomSubset)
