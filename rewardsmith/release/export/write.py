"""Writes a release in another tool's format, whole and over nothing else."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from rewardsmith.errors import InputError, choices
from rewardsmith.release import replay
from rewardsmith.release.export.layouts import LAYOUTS
from rewardsmith.release.export.rows import Options, Written
from rewardsmith.release.layout import MANIFEST, files_under
from rewardsmith.release.reader import Place, Release, require_outside_releases
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.storage import files

FORMATS = {name: layout.write for name, layout in LAYOUTS.items()} | {"replay": replay.write}
"""Each makes a file or a folder at a free local path, which `export` then puts in its place."""


@dataclass(frozen=True, repr=False)
class Exported(Displayed, Written):
    path: str
    is_new: bool
    """False if this very export was there already."""

    def _headline(self) -> str:
        return f"{self.path} has {self.contents}"

    def _tables(self) -> Iterator[DisplayTable]:
        yield DisplayTable("Notes", ("note",), ([note] for note in self.notes))


def export(
    release: Place,
    out: Place,
    *,
    format: str,
    split: str | None = None,
    config: str | None = None,
    work: Place | None = None,
) -> Exported:
    """Writes one split of one config at `out`, which must be free or hold this same export.

    The split is `test`, but `dev` for `trl`, as that is training data. The config is `default`,
    or the needles of a release that has nothing else. A `replay` bundle is the whole release, with
    the model replies from `work`, by default the folder that built it.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. {choices(format, FORMATS)}")
    if work and format != "replay":
        raise InputError("Only a replay bundle reads a work folder. Leave out --work.")
    opened, name, url = Release.open(release), os.fspath(out), files.absolute(out)
    # A bundle is a release too, and exporting it again does nothing.
    with files.checking_address(name):
        is_repeat = format == "replay" and replay.is_bundle(url)
    require_outside_releases(files.parent(url) if is_repeat else out)
    with tempfile.TemporaryDirectory() as scratch:
        draft = files.join(scratch, "export")
        options = Options(url, split, config, os.fspath(work) if work else None)
        written = FORMATS[format](opened, draft, options)
        with files.checking_address(name):
            is_new = _put(draft, os.path.realpath(url) if files.is_local(url) else url, name)
    return Exported(written.rows, written.contents, written.notes, url, is_new)


def _endings(url: str) -> Iterator[str]:
    """Yields what follows `url` in each file's address: nothing, if it is a file itself."""
    if files.is_folder(url):
        yield from (f"/{name}" for name in files_under(url))
    elif files.exists(url):
        yield ""


def _is_copy(draft: str, url: str) -> bool:
    if files.is_local(url) and not os.path.isfile(url):  # reading a device or a pipe may not end
        return False
    return files.sha256(draft) == files.sha256(url)


def _put(draft: str, url: str, name: str) -> bool:
    """Copies the draft to its place, and returns whether anything was missing there."""
    if files.is_folder(url) and not files.is_folder(draft):
        raise InputError(
            f"{name} is a folder, and this format is one file. Give an --out such as "
            f"{files.join(name, 'export.jsonl')}."
        )
    missing = set(_endings(draft))
    for ending in _endings(url):
        if ending not in missing or not _is_copy(draft + ending, url + ending):
            raise InputError(f"{name} holds something else. Move it away, or choose another --out.")
        missing.remove(ending)
    # A new local folder is renamed into place. An object store has no rename, and a folder that
    # exists may be a mount or someone's working directory. There the file that makes the others
    # usable goes last: a manifest if there is one, else the data, which sorts after its card.
    is_renamed = files.is_local(url) and not files.exists(url)
    with files.draft_of(url) if is_renamed else nullcontext(url) as target:
        for ending in sorted(missing, key=lambda ending: (ending == f"/{MANIFEST}", ending)):
            files.copy(draft + ending, target + ending)
    return bool(missing)
