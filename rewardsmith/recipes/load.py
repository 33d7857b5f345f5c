"""Reading a recipe file."""

import os
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import yaml
from pydantic import ValidationError

from rewardsmith.errors import InputError, first_line
from rewardsmith.recipes.variables import Variables, portable
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.schemas.settings import describe
from rewardsmith.storage import files

_MOST_REPEATED = 200_000  # characters; a hundred times a long recipe


@dataclass(frozen=True)
class RecipeFile:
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
        """Aliases can make a value that holds itself, or billions of values from ten lines."""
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
        """YAML would let a repeated key silently replace the first, and with it a list of evals."""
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
    """A recipe's YAML, not yet validated. `name` is what messages call it."""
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
    """`name` is what messages call it. `card` stands in for the file that the recipe names."""
    variables, given = variables or Variables(), keys_of(text, name)
    try:
        recipe = Recipe.model_validate(variables.resolved(given, folder))
    except ValidationError as error:
        raise InputError(f"{name}: {describe(error)}") from None
    if card is None:
        card = _read_text(files.absolute(recipe.card, folder), "card") if recipe.card else ""
    published, hidden = portable(text, folder)
    return RecipeFile(recipe, published, folder, card, variables.used | hidden)


def load(path: str | os.PathLike[str]) -> RecipeFile:
    url = files.absolute(path)
    url = files.join(url, "recipe.yaml") if os.path.isdir(url) else url
    return parse(_read_text(url, "recipe"), files.parent(url), os.fspath(path))


def made(recipe: Recipe, card: str = "") -> RecipeFile:
    """For a command whose arguments stand for a recipe. Their paths start from where it runs."""
    keys = recipe.model_dump(mode="json", exclude_defaults=True, exclude_none=True, by_alias=True)
    text, hidden = portable(yaml.safe_dump(keys, sort_keys=False, allow_unicode=True), os.getcwd())
    return RecipeFile(recipe, text, os.getcwd(), card, hidden)
