"""Reads the recipe in a release, which may run code or send keys only if the user trusts it."""

import os
import re
from collections.abc import Iterator

from rewardsmith.errors import InputError
from rewardsmith.recipes import load
from rewardsmith.recipes.keys import texts_in
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.recipes.variables import CODE_KEYS, PATH_KEYS, Variables
from rewardsmith.release import layout, origin
from rewardsmith.release.reader import Place, Release
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder


def _logs_in(url: str, chosen: set[str]) -> bool:
    """Tells whether a read may send credentials to a store that the user has not chosen."""
    starts = ("http://", "https://", "hf://", *(f"{place}/" for place in chosen))
    return "::" in url or not (files.is_local(url) or f"{url}/".startswith(starts))


def _risks(loaded: RecipeFile, given: Variables, chosen: set[str], may_call: bool) -> Iterator[str]:
    yield from (f"sends the value of ${{{name}}} to a server" for name in sorted(given.sent))
    # YAML has many ways to write one setting, so the parsed recipe is searched and not its text.
    for key, value in texts_in(loaded.recipe):
        if key in CODE_KEYS or (key == "model" and value.startswith("py:")):
            yield f"imports the code {value}"
        elif key in PATH_KEYS and _logs_in(url := files.absolute(value, loaded.folder), chosen):
            yield f"reads a store with your credentials ({url.partition(':')[0]})"
    if not may_call:
        return
    for endpoint in loaded.recipe.endpoints:
        if endpoint.key_variable:
            yield f"sends the key in {endpoint.key_variable} to {endpoint.url}"
    # A recipe picks the files that prompts come from, and any of them may hold a key.
    servers = {place.rpartition("@")[2].removesuffix("/chat/completions") for place in chosen}
    for model in loaded.recipe.chat_models():
        if model.url and model.url not in servers:
            yield f"sends what it reads to {model.url}"


def risk(loaded: RecipeFile, given: Variables, inputs: Place | None, may_call: bool) -> str | None:
    """Names the first thing that needs trust. The user chose `inputs` and the environment."""
    chosen = {place.rstrip("/") for place in (*given.exported, os.fspath(inputs or "")) if place}
    return next(_risks(loaded, given, chosen, may_call), None)


def load_from(
    release: Release, work: WorkFolder, inputs: Place | None, may_call: bool, is_trusted: bool
) -> RecipeFile:
    """Reads a release's recipe, with the paths and variables that `work` remembers for it."""
    text, known = release.text(layout.RECIPE), origin.recall(work, release)
    folder = files.absolute(inputs) if inputs else known.folder if known else os.getcwd()
    values = dict.fromkeys(re.findall(r"\$\{(FOLDER_\d+)\}", text), folder)
    for name, value in known.variables.items() if known else ():
        if name not in values or os.path.isdir(value):
            values[name] = value
    given = Variables(values, needs_servers=may_call)
    loaded = load.parse(text, folder, release.path(layout.RECIPE), given, card="")
    is_trusted = is_trusted or bool(known and known.folder == folder and known.is_trusted(release))
    if not is_trusted and (found := risk(loaded, given, inputs, may_call)):
        raise InputError(
            f"The recipe of {release.name} {found}, and there is no record that you built it in "
            f"{folder}. Read its recipe.yaml, then add --trust-recipe."
        )
    return loaded


def require_unpublished(recipe: Place) -> None:
    """Refuses to build a risky recipe that lies in a release, as it may be anybody's."""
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
