"""`rebuild --against`: the next version of a release, without what new evals leak."""

from typing import Any

from rewardsmith.decontam import references
from rewardsmith.errors import InputError
from rewardsmith.pipelines.build import BuildResult, build_into
from rewardsmith.pipelines.runner import Runner
from rewardsmith.recipes import load
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.release import layout
from rewardsmith.release.reader import Release
from rewardsmith.release.versions import VersionRefused
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Source, is_on_hub
from rewardsmith.schemas.version_numbers import bumped, is_version
from rewardsmith.storage import files


def _told_apart(source: Source, manifest: Manifest) -> Source:
    """Many evals are called test.jsonl, and the card must not take a new one for an old one."""
    old = {one.name: one.files for one in manifest.inputs if one.role == "eval"}
    new = references.load([source]).records
    if all(old.get(one.name, one.files) == one.files for one in new):
        return source
    return source.model_copy(update={"name": f"{source.label} (after {manifest.version})"})


def with_evals(original: Release, root: str, evals: list[Source], runner: Runner) -> BuildResult:
    """Only the release's own prompts are read, so its sources and replies are not needed."""
    manifest = original.manifest
    folder = files.join(root, manifest.name)
    if not is_version(manifest.version):
        raise InputError(f"{original.name} is a trial, and has no next version. Build it in full.")
    is_beside = original.url == files.join(folder, manifest.version)
    place = original.name if is_on_hub(original.name) else original.url
    keys: dict[str, Any] = manifest.model_dump(
        include={"name", "license", "authors", "citation", "dev_share", "seed"}
    )
    keys |= {
        "extends": manifest.version if is_beside else place,
        "evals": [_told_apart(one, manifest) for one in evals],
        "decontamination": manifest.decontamination.model_dump(
            include={"mode", "threshold", "suspect"}
        ),
    }

    def build_as(version: str) -> BuildResult:
        recipe = validated(Recipe, version=version, **keys)
        loaded = load.made(recipe, original.text(layout.AUTHORS_TEXT))
        return build_into(files.join(folder, version), loaded, runner)

    try:
        return build_as(bumped(manifest.version, "patch"))
    except VersionRefused as refused:  # the stages are done, and tell which version it takes
        return build_as(refused.needed)
