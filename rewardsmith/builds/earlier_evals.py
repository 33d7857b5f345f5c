"""Finds the evals of earlier versions, which stay in force for the items that a later one adds.

A release holds an eval's digests and none of its text. So the text is looked for where the earlier
recipe named it, and then in the work folder that built that version.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from rewardsmith.builds.resources import Resources
from rewardsmith.decontam import references
from rewardsmith.decontam.references import Evals
from rewardsmith.decontam.rows import Index
from rewardsmith.errors import InputError
from rewardsmith.recipes import load
from rewardsmith.recipes.variables import VARIABLE, Variables
from rewardsmith.release import layout, origin
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import InputRecord
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.source import Source, is_on_hub
from rewardsmith.storage import files, sealed
from rewardsmith.storage.work import WorkFolder

_PUBLIC = ("hf:", "http://", "https://")
_COMMIT = 40  # characters; a file's SHA-256 has 64


def _identity(record: InputRecord) -> frozenset[tuple[str, int]]:
    """Identifies an eval by its files. A Hub data set's configs share a digest, but not a size."""
    return frozenset((f.digest, f.rows if len(f.digest) == _COMMIT else 0) for f in record.files)


def _builds(release: Release, work: WorkFolder) -> Iterator[tuple[WorkFolder, origin.Origin]]:
    """Yields the work folders at hand that built a release, with what they remember of it."""
    for url in dict.fromkeys(filter(None, (work.url, origin.work_beside(release)))):
        if known := origin.recall(WorkFolder(url), release):
            yield WorkFolder(url), known


def safe_sources(entry: Any, folder: str, known: dict[str, str]) -> list[Source]:
    """Reads an entry of a stranger's `evals`, unless it would send a variable or login away."""
    with suppress(InputError, ValidationError):
        given = Source.model_validate(entry)
        values = dict.fromkeys(re.findall(r"FOLDER_\d+", given.path), folder) | known
        path = Variables(values).resolved(given.path, folder, "path")
        is_local = files.is_local(files.absolute(path, folder)) and not is_on_hub(path)
        is_public = given.path.startswith(_PUBLIC) and not VARIABLE.search(given.path)
        if (is_local or is_public) and "::" not in path:
            return [*references.expand(given.model_copy(update={"path": path}), folder)]
    return []


def _from_recipe(
    wanted: InputRecord, release: Release, work: WorkFolder, folder: str
) -> list[Reference]:
    """Reads an eval where a release's recipe named it, if it is still the same."""
    places = [(known.folder, known.variables) for _, known in _builds(release, work)]
    keys = load.keys_of(release.text(layout.RECIPE), release.path(layout.RECIPE))
    for start, known in (*places, (folder, {})):
        for source in (s for e in keys.get("evals") or () for s in safe_sources(e, start, known)):
            if (source.name or source.on_hub) and source.label not in wanted.name:
                continue
            file = wanted.files[0]
            commit = {"revision": file.digest if source.on_hub else file.revision}
            with suppress(InputError):
                evals = references.load([source.model_copy(update=commit)], start)
                for record in (r for r in evals.records if _identity(r) == _identity(wanted)):
                    return [item for item in evals.references if item.eval == record.name]
    return []


def _from_work(wanted: InputRecord, release: Release, work: WorkFolder) -> list[Reference]:
    """Reads an eval from a work folder's indexes. Of several forms, its size tells which it was."""
    by_gap: dict[int, list[Reference]] = defaultdict(list)
    for built, _ in _builds(release, work):
        for url in (built.path("indexes", name) for name in files.names_in(built.path("indexes"))):
            stored = references.stored(url) if sealed.read_table(url, None) else ()
            if items := [item for item in stored if item.eval == wanted.name]:
                by_gap[abs(len({item.id for item in items}) - wanted.rows)] += items
    return list(dict.fromkeys(by_gap[min(by_gap, default=0)]))


def _not_found(base: Release, names: list[str]) -> InputError:
    return InputError(
        f"Items that are added to {base.version} must pass the evals that it and earlier versions "
        f"passed, and these were not found as they were then: {'; '.join(names)}. Add each to "
        "`evals`, or name the --work that built that version. `extends: false` starts anew."
    )


def _adding(
    evals: Evals, wanted: list[InputRecord], chain: list[Release], work: WorkFolder, folder: str
) -> Evals:
    """Adds the wanted evals, each found through the releases in `chain` that read it."""
    evals, lost = Evals(copy(evals.references), [*evals.records]), []
    read = [(r, release) for release in chain for r in release.manifest.evals if not r.is_inherited]
    for record in wanted:
        uses = [use for use in read if _identity(use[0]) == _identity(record)]
        named = (_from_recipe(*use, work, folder) for use in uses)
        stored = (_from_work(*use, work) for use in uses)
        if found := next(filter(None, named), None) or next(filter(None, stored), None):
            evals.references.extend(replace(item, eval=record.name) for item in found)
            evals.records.append(record.model_copy(update={"is_inherited": False}))
        else:
            listed = (f"{f.name}: {f.rows:,} rows, {f.digest[:12]}" for f in record.files[:3])
            lost.append(f"{record.name} ({', '.join(listed)})")
    if lost:
        raise _not_found(chain[0], lost)
    return evals


def _checking(resources: Resources, evals: Evals, work: WorkFolder) -> Resources:
    if evals.records == resources.evals.records:
        return resources
    return replace(resources, evals=evals, index=Index.of(evals, embeds=True, work=work))


def in_force(base: Release, resources: Resources, work: WorkFolder, folder: str) -> Resources:
    """Adds the evals of `base`, and of all versions before it, that the recipe does not list."""
    chain, listed, wanted = origin.ancestry(base, work), resources.evals.records, []
    held, names = {*map(_identity, listed)}, {record.name for record in listed}
    for release in chain:
        for record in release.manifest.evals:
            if _identity(record) not in held:
                suffix = f" (of {release.version})" if record.name in names else ""
                wanted.append(record.model_copy(update={"name": record.name + suffix}))
                held.add(_identity(record))
            names.add(record.name)
    # Of a version that is not at hand, only the names of its evals are known.
    earlier = base.manifest.extends
    if lost := [f"{n} (of {old.version})" for old in earlier for n in old.hits if n not in names]:
        raise _not_found(base, lost)
    return _checking(resources, _adding(resources.evals, wanted, chain, work, folder), work)


def as_built(
    chain: list[Release], resources: Resources, stored: WorkFolder, fresh: WorkFolder, folder: str
) -> Resources:
    """Adds the evals that the first release of `chain` took over from the others, to rebuild it."""
    listed = {record.name for record in resources.evals.records}
    earlier = {_identity(record) for release in chain[1:] for record in release.manifest.evals}
    read = (record for record in chain[0].manifest.evals if not record.is_inherited)
    wanted = [r for r in read if r.name not in listed and _identity(r) in earlier]
    try:
        evals = _adding(resources.evals, wanted, chain, stored, folder)
    except InputError as error:
        raise InputError(f"{error}\nFor a rebuild, put each in the --inputs folder.") from error
    return _checking(resources, evals, fresh)
