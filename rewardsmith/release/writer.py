"""Writes a release folder, which appears whole and is never changed afterwards."""

import os
from collections.abc import Mapping

from rewardsmith.errors import InputError
from rewardsmith.release.content import Content
from rewardsmith.release.layout import CONFIG_OF_FOLDER, DATA_FILE, FUNNEL, MANIFEST
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.storage import files


def published_at(url: str) -> Release | None:
    """Returns the release at a place, or None for a free place. Anything else is an error."""
    if files.exists(files.join(url, MANIFEST)):
        return Release.open(url)
    if files.is_local(url):
        is_taken = os.path.exists(url) and bool(os.path.isfile(url) or os.listdir(url))
    else:  # an upload that was interrupted is known by its first file
        is_taken = bool(files.names_in(url)) and not files.exists(files.join(url, FUNNEL))
    if is_taken:
        raise InputError(
            f"{url} exists and is not a release. Move it away, or choose another --out."
        )
    return None


def _is_published(url: str, manifest: Manifest) -> bool:
    """Tells whether this very content is there already. Other content is an error."""
    if not (existing := published_at(url)):
        return False
    if existing.manifest.content_digest != manifest.content_digest:
        raise InputError(
            f"{url} is published with other content, and a release never changes. Choose another "
            "--out; finished work and model calls are kept."
        )
    if damage := existing.first_damage():
        raise InputError(
            f"{url} is published, but its {damage}. Restore that file, or write the release to "
            "another --out."
        )
    return True


def _write(folder: str, content: Content, manifest: Manifest, beside: Mapping[str, bytes]) -> None:
    """Writes the manifest last, as that is what makes the other files a release."""
    # An interrupted upload can leave parts that the card's patterns would match.
    for inner in CONFIG_OF_FOLDER:
        for name in files.names_in(files.join(folder, inner)):
            if DATA_FILE.fullmatch(f"{inner}/{name}"):
                files.remove(files.join(folder, inner, name))
    for name in sorted(beside, key=lambda name: name != FUNNEL):
        files.write_bytes(files.join(folder, name), beside[name])
    names = sorted([*content.write(folder), *beside])
    digests = {name: files.sha256(files.join(folder, name)) for name in names}
    files.write_json(files.join(folder, MANIFEST), manifest.model_dump() | {"files": digests})


def publish(url: str, content: Content, manifest: Manifest, beside: Mapping[str, bytes]) -> bool:
    """Writes the release unless it is there, and returns whether it was written."""
    if _is_published(url, manifest):
        return False
    if not files.is_local(url):  # an object store has no rename
        _write(url, content, manifest, beside)
        return True
    prefix = f"{files.basename(url)}+"
    try:
        with files.draft_of(url, prefix) as draft:
            _write(draft, content, manifest, beside)
    except OSError:
        if _is_published(url, manifest):  # another build got there first
            return False
        raise
    files.remove_partial(files.parent(url), prefix)
    return True
