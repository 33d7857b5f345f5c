"""Finds where a release came from: its work folder, its recipe's folder and the release it extends.

A release must not publish local paths and variables, so the work folder keeps them.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from rewardsmith.errors import InputError
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.release.layout import BUNDLED_BASE, RECIPE
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.source import is_on_hub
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

    def is_trusted(self, release: Release) -> bool:
        """Tells whether this user made the build, which a copied work folder cannot show."""
        return trust.is_recorded(self.facts(release.text(RECIPE)))


def _url(work: WorkFolder, manifest: Manifest, recipe: str) -> str:
    name = digest(manifest.content_digest, recipe)[:16]
    return work.path("builds", f"{manifest.name}-{manifest.version}-{name}.json")


def remember(
    work: WorkFolder, manifest: Manifest, loaded: RecipeFile, base: Release | None
) -> None:
    """Stores the origin of a release, and records that this user built it."""
    is_local = files.is_local(work.url) and files.is_local(loaded.folder)
    way = os.path.relpath(loaded.folder, work.url) if is_local else None
    base_url = base.url if base else None
    origin = Origin(folder=loaded.folder, from_work=way, variables=loaded.variables, base=base_url)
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


def _places_of_base(release: Release, version: str, work: WorkFolder) -> Iterator[str]:
    yield release.path(BUNDLED_BASE)
    yield files.join(files.parent(release.url), version)
    if is_on_hub(release.name):
        yield f"{release.name.partition('@')[0]}@{version}"
    known = recall(work, release)
    if known and known.base and (files.is_local(known.base) or known.is_trusted(release)):
        yield known.base


def base_of(release: Release, work: WorkFolder, *other_places: str) -> Release | None:
    """Finds the release that this one extends, by its digest."""
    if not release.manifest.extends:
        return None
    wanted = release.manifest.extends[0]
    for place in (*_places_of_base(release, wanted.version, work), *other_places):
        with suppress(InputError):
            if (found := Release.open(place)).manifest.content_digest == wanted.content_digest:
                return found
    raise InputError(
        f"{release.name} extends {wanted.name} {wanted.version}, and no release with that one's "
        f"digest was found. Put it beside this one, in a folder called {wanted.version}."
    )


def ancestry(release: Release | None, work: WorkFolder) -> list[Release]:
    """Lists a release, then those that it descends from, as far as they can be found."""
    chain = [release] if release else []
    with suppress(InputError):
        for _ in release.manifest.extends if release else ():
            chain += filter(None, [base_of(chain[-1], work)])
    return chain
