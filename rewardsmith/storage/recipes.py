"""Reading a recipe file."""

import os
import re
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import ValidationError

from rewardsmith.errors import InputError
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.schemas.source import describe
from rewardsmith.storage import files

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MODEL_KEYS = (
    "model",
    "classifier",
    "tokenizer",
    "judge",
    "judges",
    "generators",
    "generator",
    "rewriter",
    "writer",
)
_PATH_KEYS = ("path", "sources", "evals", "completions", "haystacks", "not_in", "answer_sets")
_VERBATIM_KEYS = ("extra_body", "options", "arguments")


@dataclass(frozen=True)
class RecipeFile:
    recipe: Recipe
    text: str
    """As written, with variables unexpanded: this is what a release keeps."""
    folder: str
    card: str


class _Loader(yaml.SafeLoader):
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
    try:
        content = files.read_bytes(url)
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except FileNotFoundError:
        raise InputError(f"The {what} {url} does not exist. Check the path.") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the {what} {url}: {error}. Save it as UTF-8 text.") from None


def _expand(text: str, is_path: bool = True) -> str:
    def value(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise InputError(f"The recipe uses ${{{found[1]}}}, which is not set. Export it first.")
        given = os.environ[found[1]]
        return files.absolute(given) if is_path and found.start() == 0 else given

    return _VARIABLE.sub(value, text)


def _resolved(value: Any, key: str, folder: str) -> Any:
    """Expand variables in paths, URLs and revisions, and anchor model folders at the recipe."""
    if key in _VERBATIM_KEYS:
        return value
    if isinstance(value, dict):
        return {k: _resolved(part, k, folder) for k, part in value.items() if part is not None}
    if isinstance(value, list):
        return [_resolved(part, key, folder) for part in value]
    if isinstance(value, str) and key in _MODEL_KEYS and value.startswith("hf:"):
        place = files.absolute(_expand(value.removeprefix("hf:")), folder)
        if os.path.isdir(place):
            return f"hf:{place}"
    if isinstance(value, str) and key in (*_MODEL_KEYS, "url", "revision"):
        return _expand(value, is_path=False)
    return _expand(value) if isinstance(value, str) and key in _PATH_KEYS else value


def load(path: str | os.PathLike[str]) -> RecipeFile:
    url = files.absolute(path)
    url = files.join(url, "recipe.yaml") if os.path.isdir(url) else url
    text, folder = _read_text(url, "recipe"), files.parent(url)
    try:
        given = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        raise InputError(f"{path}{where}: {problem}. Correct the YAML.") from None
    if not isinstance(given, dict):
        raise InputError(
            f"{path} is not a recipe. `rewardsmith init DIR` writes one to start from."
        )
    try:
        recipe = Recipe.model_validate(_resolved(given, "", folder))
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None
    card = _read_text(files.absolute(recipe.card, folder), "card") if recipe.card else ""
    return RecipeFile(recipe, text, folder, card)
