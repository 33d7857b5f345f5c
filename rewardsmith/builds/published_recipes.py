"""What the recipe of someone else's release may do only when the user says that they trust it."""

import os
from collections.abc import Iterator

from pydantic import BaseModel

from rewardsmith.errors import InputError
from rewardsmith.recipes import load
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.recipes.variables import CODE_KEYS, PATH_KEYS, Variables
from rewardsmith.release import layout
from rewardsmith.release.reader import Place, Release
from rewardsmith.storage import files


def _settings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text of a parsed recipe, with its key. YAML has many ways to write one setting."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, BaseModel):
        yield from (found for name, part in value for found in _settings(part, name))
    elif isinstance(value, dict | tuple):
        parts = value.values() if isinstance(value, dict) else value
        yield from (found for part in parts for found in _settings(part, key))


def _logs_in(url: str, own: set[str]) -> bool:
    """Most stores use whatever credentials they find. The Hub gets only its own token."""
    starts = ("http://", "https://", "hf://", *(f"{place}/" for place in own))
    return "::" in url or not (files.is_local(url) or f"{url}/".startswith(starts))


def _risks(loaded: RecipeFile, given: Variables, own: set[str], may_call: bool) -> Iterator[str]:
    yield from (f"sends the value of ${{{name}}} to a server" for name in sorted(given.sent))
    for key, value in _settings(loaded.recipe):
        if key in CODE_KEYS or (key == "model" and value.startswith("py:")):
            yield f"imports the code {value}"
        elif key in PATH_KEYS and _logs_in(url := files.absolute(value, loaded.folder), own):
            yield f"reads a store with your credentials ({url.partition(':')[0]})"
    if not may_call:
        return
    for endpoint in loaded.recipe.endpoints:
        if endpoint.key_variable:
            yield f"sends the key in {endpoint.key_variable} to {endpoint.url}"
    # A recipe picks the files that prompts come from, and any of them may hold a key.
    servers = {place.rpartition("@")[2].removesuffix("/chat/completions") for place in own}
    for model in loaded.recipe.chat_models():
        if model.url and model.url not in servers:
            yield f"sends what it reads to {model.url}"


def risk(loaded: RecipeFile, given: Variables, inputs: Place | None, may_call: bool) -> str | None:
    """The first thing that needs trust. Places in `inputs` or the environment are the user's."""
    own = {place.rstrip("/") for place in (*given.exported, os.fspath(inputs or "")) if place}
    return next(_risks(loaded, given, own, may_call), None)


def require_unpublished(recipe: Place) -> None:
    """`build` does all that a recipe says, and one that came in a release may be anybody's."""
    folder = files.absolute(recipe).removesuffix(f"/{layout.RECIPE}")
    try:
        content = files.read_bytes(Release.open(folder).path(layout.RECIPE))
    except (InputError, OSError):  # no release, or a fault that loading reports
        return
    given = Variables()
    loaded = load.parse(content.decode(errors="replace"), folder, layout.RECIPE, given, card="")
    if found := risk(loaded, given, None, may_call=True):
        raise InputError(
            f"This is the recipe of a release, and it {found}. Read it, then copy it out of the "
            "release, or run `rewardsmith rebuild --trust-recipe`."
        )
