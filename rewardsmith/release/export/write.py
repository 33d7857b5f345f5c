"""Writes a release in another tool's format, and never over other files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from rewardsmith.errors import InputError, choices
from rewardsmith.release import licences, replay
from rewardsmith.release.export.layouts import LAYOUTS
from rewardsmith.release.export.rows import Written
from rewardsmith.release.layout import MANIFEST, files_under
from rewardsmith.release.reader import Place, Release, require_outside_releases
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.storage import files

_REPLAY = "replay"


@dataclass(frozen=True, repr=False)
class Exported(Displayed):
    rows: int
    contents: str
    """What was written, in words that complete "PATH now has"."""
    notes: tuple[str, ...]
    """What was left out, and what to beware of when using it."""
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
    if format not in (formats := [*LAYOUTS, _REPLAY]):
        raise InputError(f"There is no format '{format}'. {choices(format, formats)}")
    if format != _REPLAY and work:
        raise InputError("Only a replay bundle reads a work folder. Leave out --work.")
    if format == _REPLAY and (split or config):
        raise InputError("A replay bundle is a whole release. Leave out --split and --config.")
    opened, name, url = Release.open(release), os.fspath(out), files.absolute(out)
    # A bundle is a release too, and exporting it again does nothing.
    with files.checking_address(name):
        is_repeat = format == _REPLAY and replay.is_bundle(url)
    require_outside_releases(files.parent(url) if is_repeat else out)
    terms = licences.export_notes(opened, url)
    with tempfile.TemporaryDirectory() as scratch:
        draft = files.join(scratch, "export")
        if format == _REPLAY:
            rows, contents, notes = _bundle(opened, draft, work)
        else:
            rows, contents, notes = LAYOUTS[format].write(opened, draft, url, config, split)
        with files.checking_address(name):
            is_new = _put(draft, os.path.realpath(url) if files.is_local(url) else url, name)
    return Exported(rows, contents, (*terms, *notes), url, is_new)


def _bundle(release: Release, draft: str, work: Place | None) -> Written:
    calls = replay.write(release, draft, os.fspath(work) if work else None)
    note = "It holds replies that the release dropped, which can quote their prompts."
    notes = [f"{note} Share it as you would the sources."] if calls else []
    rows = sum(split.rows for split in release.manifest.splits)
    return Written(rows, f"the release and its {calls:,} model replies", notes)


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
