"""A chat model named on a command line, with the keys that a recipe would give it."""

from collections.abc import Iterable, Mapping
from typing import Any

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.models import Budget, ChatModel, Endpoint
from rewardsmith.schemas.settings import validated

Options = Mapping[str, Any]
_MODEL_KEYS = [key for key in ChatModel.model_fields if key != "model"]
_ENDPOINT_KEYS = [key for key in Endpoint.model_fields if key != "url"]


def chat_model(
    name: str, options: Options | None, **defaults: object
) -> tuple[ChatModel, tuple[Endpoint, ...]]:
    """Returns the model, and its server's settings if it has a server."""
    given, known = {**defaults, **(options or {})}, [*_MODEL_KEYS, *_ENDPOINT_KEYS]
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"A model has no option '{unknown[0]}'. {choices(unknown[0], known)}")
    model = validated(ChatModel, model=name, **{key: given.get(key) for key in _MODEL_KEYS})
    served = {key: given[key] for key in _ENDPOINT_KEYS if given.get(key) is not None}
    if model.url:
        return model, (validated(Endpoint, url=model.url, **served),)
    if served:
        raise InputError(f"`{next(iter(served))}` is for a model on a server. Remove it.")
    return model, ()


def shared_endpoints(endpoints: Iterable[Endpoint]) -> tuple[Endpoint, ...]:
    """Merges the settings of each server, whose key and limits all its models share."""
    merged: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        settings = merged.setdefault(endpoint.url, {})
        for key, value in endpoint.model_dump(exclude_unset=True).items():
            if settings.setdefault(key, value) != value:
                raise InputError(f"The models on {endpoint.url} differ in `{key}`. Give it once.")
    return tuple(Endpoint(**settings) for settings in merged.values())


def budget_of(limits: Mapping[str, float] | None, *models: ChatModel) -> Budget:
    budget = validated(Budget, **(limits or {}))
    unpriced = [model.name for model in models if model.is_remote and not model.price]
    if budget.cost is not None and unpriced:
        raise InputError(
            f"A budget of cost needs the price of {unpriced[0]}. Give it the option "
            "'price={input: 2.5, output: 10}', per million tokens."
        )
    return budget
