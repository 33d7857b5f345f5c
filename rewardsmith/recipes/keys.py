"""Finds a recipe's keys by the type of their values, and its values by their keys."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_type_hints

import yaml
from pydantic import BaseModel

from rewardsmith.recipes.recipe import Recipe


def _parts(annotation: Any) -> list[Any]:
    """Lists a type and those inside it, such as `Source` in `tuple[Source, ...]`."""
    return [annotation, *(part for inner in get_args(annotation) for part in _parts(inner))]


@cache
def _fields() -> list[tuple[str, list[Any]]]:
    """Lists every key that a recipe may have, at any depth, with the types in its value."""
    fields, classes = [], list[type[BaseModel]]([Recipe])
    for settings in classes:  # which grows as others are reached
        for name, annotation in get_type_hints(settings, include_extras=True).items():
            if name in settings.model_fields or name == "__pydantic_extra__":
                fields.append((name, parts := _parts(annotation)))
                inner = (part for part in parts if isinstance(part, type(BaseModel)))
                classes += [part for part in inner if part not in classes]
    return fields


def keys_holding(*types: Any) -> set[str]:
    """Returns the keys whose values are of one of these types, or are collections of them."""
    return {name for name, parts in _fields() if any(kind in parts for kind in types)}


def texts_in(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Yields each text in a value, after the name of the settings' field that holds it.

    A dictionary's keys are not field names, as a user chooses them.
    """
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, BaseModel):
        yield from (found for name, part in value for found in texts_in(part, name))
    elif isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        yield from (found for part in parts for found in texts_in(part, key))


def scalars(text: str) -> Iterator[tuple[tuple[str, ...], yaml.ScalarNode]]:
    """Yields each plain value of a recipe's YAML, after the keys that lead to it.

    Pass the text through `load.keys_of` first, which refuses aliases that would multiply.
    """
    return _scalars(yaml.compose(text, yaml.SafeLoader), ())


def _scalars(
    node: yaml.Node | None, keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], yaml.ScalarNode]]:
    if isinstance(node, yaml.ScalarNode):
        yield keys, node
    elif isinstance(node, yaml.SequenceNode):
        for part in node.value:
            yield from _scalars(part, keys)
    elif node:
        for key, part in node.value:
            yield from _scalars(part, (*keys, str(key.value)))
