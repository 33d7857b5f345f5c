"""A published recipe, held to the revisions that its manifest records."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from rewardsmith.builds.published_recipes import risk
from rewardsmith.decontam import references
from rewardsmith.errors import InputError
from rewardsmith.models import backends
from rewardsmith.models.call_cache import CallCache
from rewardsmith.recipes import load, variables
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.release import layout, origin
from rewardsmith.release.hub import download
from rewardsmith.release.reader import Place, Release
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.source import Source, is_on_hub
from rewardsmith.schemas.version_numbers import is_version
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder

_COMMIT = re.compile("[0-9a-f]{40}")


def _at_commits(value: Any, manifest: Manifest) -> Any:
    """Each Hub data set at the commit that was read, wherever its branch has moved since."""
    if isinstance(value, Source):
        records = (one for one in manifest.inputs if one.name == value.label)
        commits = {f.digest for one in records for f in one.files if _COMMIT.fullmatch(f.digest)}
        is_known = value.on_hub and len(commits) == 1
        return value.model_copy(update={"revision": commits.pop()}) if is_known else value
    if isinstance(value, BaseModel):
        parts = {name: _at_commits(part, manifest) for name, part in value}
        return value.model_copy(update={k: v for k, v in parts.items() if v != getattr(value, k)})
    return tuple(_at_commits(one, manifest) for one in value) if type(value) is tuple else value


def pinned_recipe(
    release: Release, work: WorkFolder, inputs: Place | None, allow_calls: bool, is_trusted: bool
) -> RecipeFile:
    text, known = release.text(layout.RECIPE), origin.recall(work, release)
    folder = files.absolute(inputs) if inputs else known.folder if known else os.getcwd()
    values = dict.fromkeys(re.findall(r"\$\{(FOLDER_\d+)\}", text), folder)
    for name, value in known.variables.items() if known else ():
        if name not in values or os.path.isdir(value):
            values[name] = value
    given = variables.Variables(values, needs_servers=allow_calls)
    loaded = load.parse(text, folder, release.path(layout.RECIPE), given, card="")
    is_own = known and known.folder == folder and known.is_own(release)
    if not (is_own or is_trusted) and (found := risk(loaded, given, inputs, allow_calls)):
        raise InputError(
            f"The recipe of {release.name} {found}, and there is no record that you built it in "
            f"{folder}. Read its recipe.yaml, then add --trust-recipe."
        )
    recipe, cache = loaded.recipe, CallCache(work.cache)
    # A model may also count tokens, or have made inherited rows, at another revision.
    writers = (one for one in reversed(release.manifest.models) if one.role != "tokenizer")
    revisions = {one.name: one.revision for one in writers}
    for model in recipe.chat_models():
        if backends.for_chat(model).has_branches and _COMMIT.fullmatch(
            revisions.get(model.name, "")
        ):
            cache.pin(model, revisions[model.name])
    evals = tuple(part for one in recipe.evals for part in references.expand(one, folder))
    recipe = _at_commits(recipe.model_copy(update={"evals": evals}), release.manifest)
    return replace(loaded, recipe=recipe)


def places_of_base(release: Release, loaded: RecipeFile) -> Iterator[str]:
    """Where the recipe, or the Hub repository, says that the extended release is."""
    extends = loaded.recipe.extends
    if extends and not is_version(extends):
        yield download.located(extends, loaded.folder)
    if is_on_hub(release.name):
        repository = release.name.partition("@")[0]
        yield from (f"{repository}@{one.version}" for one in release.manifest.extends[:1])
