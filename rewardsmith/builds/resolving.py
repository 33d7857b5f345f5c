"""Settling which weights a recipe's models stand for: each branch's commit and each server's."""

import re
from collections.abc import Callable
from dataclasses import replace

from rewardsmith.models import hub
from rewardsmith.models.chat_identity import identified, with_revisions
from rewardsmith.models.client import Client
from rewardsmith.models.server_identity import is_apart
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.release import replay
from rewardsmith.release.reader import Release
from rewardsmith.schemas.statistics import later_attempts
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder

Note = Callable[[str], None]


def _identified(
    loaded: RecipeFile, work: WorkFolder, note: Note, dry_run: bool = False
) -> RecipeFile:
    recipe = loaded.recipe
    client = Client(work.cache, recipe.seed, recipe.endpoints, recipe.budget)
    return replace(loaded, recipe=identified(recipe, client, note, dry_run=dry_run))


def for_build(loaded: RecipeFile, work: WorkFolder, note: Note, dry_run: bool) -> RecipeFile:
    """The recipe with its models as this work folder knows them."""
    has_results = bool(files.names_in(work.path("stages")))
    hub.keep_commits(work.cache, has_results=has_results)
    return _identified(loaded, work, note, dry_run)


def for_rebuild(
    loaded: RecipeFile, work: WorkFolder, note: Note, release: Release, may_call: bool
) -> RecipeFile:
    """The recipe with its models as the release's manifest records them."""
    models = [one for one in reversed(release.manifest.models) if one.role != "tokenizer"]
    recorded, curation = {one.name: one.revision for one in models}, loaded.recipe.curation
    hub.keep_commits(work.url, has_results=True)
    for name in map(
        hub.location, filter(None, (curation.quality.classifier, curation.domain.classifier))
    ):
        if re.fullmatch("[0-9a-f]{40}", recorded.get(name, "")):
            hub.pin(name, None, recorded[name])
    apart = {name: revision for name, revision in recorded.items() if is_apart(revision)}
    recipe = with_revisions(loaded.recipe, lambda model: apart.get(model.name, model.revision))
    loaded = replace(loaded, recipe=recipe)
    return _identified(loaded, work, note) if may_call else loaded


def replaying(client: Client, release: Release, may_call: bool) -> Client:
    """Access to the very replies that a release rests on."""
    keys = map(" ".join, replay.calls_of(release))
    return replace(client, may_call=may_call, replayed=later_attempts(keys))
