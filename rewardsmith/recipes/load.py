"""Reads a recipe from a file, a dictionary or a `Recipe`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from rewardsmith.errors import InputError, first_line
from rewardsmith.recipes.keys import keys_holding, scalars
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.recipes.variables import VERBATIM_KEYS, Variables, portable
from rewardsmith.schemas.in_memory import NAME, InMemory, holds_rows
from rewardsmith.schemas.settings import describe
from rewardsmith.schemas.source import Source, as_list
from rewardsmith.storage import files

_MOST_REPEATED = 200_000  # characters; a hundred times a long recipe
_SOURCE_KEYS = keys_holding(Source)

GivenRecipe = str | os.PathLike[str] | Mapping[str, Any] | Recipe


@dataclass(frozen=True)
class RecipeFile:
    """A valid recipe, with its text, its card, and the folder from which its paths start."""

    recipe: Recipe
    text: str
    """What a release keeps: as written, but with variables for absolute paths and addresses."""
    folder: str
    card: str
    variables: dict[str, str] = field(default_factory=dict)
    """The values that `text` needs."""


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Refuses aliases that make a value hold itself, or billions of values from ten lines."""
        is_alias, mark = self.check_event(yaml.AliasEvent), self.get_mark()
        node = super().compose_node(parent, index)
        if is_alias and node not in self._sizes:
            raise yaml.MarkedYAMLError(problem="an alias refers to itself", problem_mark=mark)
        if isinstance(node, yaml.ScalarNode):
            self._sizes[node] = 1 + len(node.value)
        elif not is_alias:
            parts = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            self._sizes[node] = 1 + sum(self._sizes[part] for part in parts)
        if self._sizes[node] > _MOST_REPEATED + self.index:
            raise yaml.MarkedYAMLError(problem="its aliases repeat too much", problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, which would silently replace the first, even a list of evals."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_text(url: str, what: str) -> str:
    with files.checking_address(f"the {what} {url}"):
        try:
            content = files.read_bytes(url)
            return content.decode(yaml.reader.Reader(content).encoding).removeprefix("\ufeff")
        except FileNotFoundError:
            raise InputError(f"The {what} {url} does not exist. Check the path.") from None
        except yaml.reader.ReaderError as error:
            raise InputError(
                f"Cannot read the {what} {url}: {error.reason}, at position {error.position}. "
                "Save it as UTF-8 text."
            ) from None


def keys_of(text: str, name: str) -> dict[str, Any]:
    """Parses a recipe's YAML without validating it. `name` is what messages call it."""
    try:
        given = yaml.load(text, _Loader)
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Correct the YAML.") from None
    except Exception as error:  # a value that does not fit its tag raises anything
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or first_line(error)
        raise InputError(f"{name}{where}: {problem}. Correct the YAML.") from None
    if not isinstance(given, dict):
        raise InputError(
            f"{name} is not a recipe. `rewardsmith init DIR` writes one to start from."
        )
    return given


def parse(
    text: str, folder: str, name: str, variables: Variables | None = None, card: str | None = None
) -> RecipeFile:
    """Reads a recipe's text. Messages call it `name`, and `card` stands in for the card's file."""
    given = keys_of(text, name)
    for keys, node in scalars(text):
        if keys[-1] in (*_SOURCE_KEYS, "path") and NAME.fullmatch(node.value):
            raise InputError(
                f"{name}: {node.value} stands for rows that were passed from Python, and no file "
                "holds them. To make the release again, repeat that call with the same rows and "
                "work folder. To build from a file, name it there in a copy of the recipe."
            )
    variables = variables or Variables()
    return _with_text(_validated(given, folder, name, variables), text, folder, variables, card)


def _validated(given: Any, folder: str, name: str, variables: Variables) -> Recipe:
    try:
        return Recipe.model_validate(variables.resolved(given, folder))
    except ValidationError as error:
        raise InputError(f"{name}: {describe(error)}") from None


def _with_text(
    recipe: Recipe, text: str, folder: str, variables: Variables, card: str | None
) -> RecipeFile:
    if card is None:
        card = _read_text(files.absolute(recipe.card, folder), "card") if recipe.card else ""
    published, hidden = portable(text, folder)
    return RecipeFile(recipe, published, folder, card, variables.used | hidden)


def _plain(value: Any, key: str = "") -> Any:
    """Returns settings from Python in YAML's types. Objects that hold rows become `InMemory`."""
    if key in _SOURCE_KEYS and value is not None:
        return [_plain(part, "path") for part in as_list(value)]
    if key == "path" and holds_rows(value):
        return InMemory(value)
    if isinstance(value, BaseModel):  # a default that was stated can differ from one left out
        return _plain(value.model_dump(exclude_unset=True, by_alias=True))
    if isinstance(value, Mapping):
        # The user's own options may use any key, in any sense.
        return {k: _plain(v, key if key in VERBATIM_KEYS else k) for k, v in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(part, key) for part in value] if holds_rows(value) else value


def _as_yaml(keys: Mapping[str, Any]) -> str:
    class Dumper(yaml.SafeDumper):
        """Writes an object by its name."""

    Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_str(str(text)))
    return yaml.dump(keys, Dumper=Dumper, sort_keys=False, allow_unicode=True)


def load(recipe: GivenRecipe) -> RecipeFile:
    """Reads a recipe. Its paths start from its file, or for an object from the current folder."""
    if isinstance(recipe, str | os.PathLike):
        url = files.absolute(recipe)
        url = files.join(url, "recipe.yaml") if os.path.isdir(url) else url
        return parse(_read_text(url, "recipe"), files.parent(url), os.fspath(recipe))
    if not isinstance(recipe, Mapping | Recipe):
        raise InputError(f"A {type(recipe).__name__} is no recipe. Pass a path or a dictionary.")
    given, folder, variables = _plain(recipe), os.getcwd(), Variables()
    checked = _validated(given, folder, "The recipe", variables)
    return _with_text(checked, _as_yaml(given), folder, variables, None)


def made(recipe: Recipe, card: str = "") -> RecipeFile:
    """Wraps the recipe that a command makes from its arguments, in which no variable expands."""
    keys = recipe.model_dump(mode="json", exclude_defaults=True, exclude_none=True, by_alias=True)
    return _with_text(recipe, _as_yaml(keys), os.getcwd(), Variables(), card)
