"""Keeps in the work folder the local paths and variables that a release must not publish."""

import os
from typing import Literal

from pydantic import BaseModel, ValidationError

from rewardsmith.recipes.load import RecipeFile
from rewardsmith.release.layout import RECIPE
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.storage import files, trust
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.hashing import digest


class Origin(BaseModel):
    format_version: Literal[1] = 1
    folder: str
    """The recipe's folder."""
    from_work: str | None
    """The way there from the work folder, which still holds after both have moved together."""
    variables: dict[str, str]
    base: str | None
    """Where the release that it extends was."""

    def facts(self, recipe: str) -> list[object]:
        """Returns all that decides which code a rebuild imports, and where it sends a key."""
        return [recipe, self.folder, sorted(self.variables.items()), self.base]

    def is_own(self, release: Release) -> bool:
        """Tells whether this user made the build, which a copied work folder cannot show."""
        return trust.is_recorded(self.facts(release.text(RECIPE)))


def _url(work: WorkFolder, manifest: Manifest, recipe: str) -> str:
    name = digest(manifest.content_digest, recipe)[:16]
    return work.path("builds", f"{manifest.name}-{manifest.version}-{name}.json")


def remember(
    work: WorkFolder, manifest: Manifest, loaded: RecipeFile, base: Release | None
) -> None:
    is_local = files.is_local(work.url) and files.is_local(loaded.folder)
    way = os.path.relpath(loaded.folder, work.url) if is_local else None
    origin = Origin(
        folder=loaded.folder,
        from_work=way,
        variables=loaded.variables,
        base=base.url if base else None,
    )
    files.write_json(_url(work, manifest, loaded.text), origin.model_dump())
    trust.record(origin.facts(loaded.text))


def recall(work: WorkFolder, release: Release) -> Origin | None:
    """Returns the origin, if this work folder built that content from that very recipe."""
    stored = files.read_json_or_none(_url(work, release.manifest, release.text(RECIPE)))
    try:
        origin = Origin.model_validate(stored)
    except ValidationError:
        return None
    moved = origin.from_work and files.absolute(origin.from_work, work.url)
    # A work folder that was copied alone leads to some other folder, or to none.
    if moved and os.path.isdir(moved):
        is_alike = files.basename(moved) == files.basename(origin.folder)
        origin.folder = moved if is_alike or not os.path.isdir(origin.folder) else origin.folder
    return origin


def work_beside(release: Release) -> str | None:
    """Finds the default work folder of the `build`, or the `inject`, that wrote a release here."""
    parent, name = files.parent(release.url), release.manifest.name
    places = (files.join(root, ".work", name) for root in (files.parent(parent), parent))
    return next((at for at in places if files.exists(files.join(at, "work.json"))), None)
