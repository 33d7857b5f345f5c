"""Writes a release folder, which appears all at once and is never changed afterwards."""

import os
from collections.abc import Iterator, Mapping, Sequence

from rewardsmith.errors import InputError
from rewardsmith.release.content import Part
from rewardsmith.release.layout import DATA_FILE, FOLDERS, FUNNEL, MANIFEST, ROW_GROUP
from rewardsmith.release.reader import Release, require_outside_releases
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.storage import files

Files = Mapping[str, bytes]


def published_at(url: str) -> Release | None:
    """Returns the release at a place, or None for a free place. Anything else is an error."""
    require_outside_releases(files.parent(url))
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


def _write_parts(folder: str, parts: Sequence[Part]) -> Iterator[str]:
    """Writes the data files, and yields their names."""
    options = {"row_group_size": ROW_GROUP, "compression": "zstd", "write_page_index": True}
    stems = [f"{FOLDERS[part.config]}/{part.split}" for part in parts]
    for at, (part, stem) in enumerate(zip(parts, stems, strict=True)):
        name = f"{stem}-{stems[:at].count(stem):05}-of-{stems.count(stem):05}.parquet"
        files.write_table(files.join(folder, name), part.read(), **options)
        yield name


def _write(folder: str, parts: Sequence[Part], manifest: Manifest, others: Files) -> None:
    """Writes the manifest last, as that is what makes the other files a release."""
    # An interrupted upload can leave parts that the card's patterns would match.
    for inner in FOLDERS.values():
        for name in files.names_in(files.join(folder, inner)):
            if DATA_FILE.fullmatch(f"{inner}/{name}"):
                files.remove(files.join(folder, inner, name))
    for name in sorted(others, key=lambda name: name != FUNNEL):
        files.write_bytes(files.join(folder, name), others[name])
    names = sorted([*_write_parts(folder, parts), *others])
    digests = {name: files.sha256(files.join(folder, name)) for name in names}
    files.write_json(files.join(folder, MANIFEST), manifest.model_dump() | {"files": digests})


def publish(url: str, parts: Sequence[Part], manifest: Manifest, others: Files) -> bool:
    """Writes the release unless it is there, and returns whether it was written."""
    if _is_published(url, manifest):
        return False
    if not files.is_local(url):  # an object store has no rename
        _write(url, parts, manifest, others)
        return True
    prefix = f"{files.basename(url)}+"
    try:
        with files.draft_of(url, prefix) as draft:
            _write(draft, parts, manifest, others)
    except OSError:
        if _is_published(url, manifest):  # another build got there first
            return False
        raise
    files.remove_partial(files.parent(url), prefix)
    return True
