"""The evals of earlier versions, which stay in force for the items that a later one adds.

A release holds an eval's digests and none of its text. So the text is looked for where the earlier
recipe named it, and then in the work folder that built that version.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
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
from rewardsmith.release import layout, origin, replay
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import InputRecord, Manifest
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.source import Source, is_on_hub
from rewardsmith.storage import files, sealed
from rewardsmith.storage.work import WorkFolder

_PUBLIC = ("hf:", "http://", "https://")
_COMMIT = 40  # characters; a file's SHA-256 has 64


def _digests(record: InputRecord) -> frozenset[tuple[str, int]]:
    """All configs of a Hub data set have its commit as their digest, and differ in their rows."""
    return frozenset((f.digest, f.rows if len(f.digest) == _COMMIT else 0) for f in record.files)


def _evals(manifest: Manifest) -> list[InputRecord]:
    return [one for one in manifest.inputs if one.role == "eval"]


def _chain(base: Release, work: WorkFolder) -> list[Release]:
    """The base, then those before it, as far as they can be found."""
    chain = [base]
    repository = base.name.partition("@")[0]
    with suppress(InputError):
        for one in base.manifest.extends:
            on_hub = [f"{repository}@{one.version}"] if is_on_hub(repository) else []
            chain += filter(None, [replay.base_of(chain[-1], work, *on_hub)])
    return chain


def _works(release: Release, work: WorkFolder) -> Iterator[tuple[WorkFolder, origin.Origin]]:
    """The work folders at hand that built a release."""
    for url in dict.fromkeys(filter(None, (work.url, origin.work_beside(release)))):
        if known := origin.recall(WorkFolder(url), release):
            yield WorkFolder(url), known


def _sources(entry: Any, folder: str, known: dict[str, str]) -> list[Source]:
    """The recipe may be a stranger's, so it gets no variable or login sent to another host."""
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
) -> list[Reference] | None:
    text = release.text(layout.RECIPE)
    places = [
        *((known.folder, known.variables) for _, known in _works(release, work)),
        (folder, {}),
    ]
    entries = load.keys_of(text, release.path(layout.RECIPE)).get("evals") or ()
    for start, known in places:
        for source in (one for entry in entries for one in _sources(entry, start, known)):
            if (source.name or source.on_hub) and source.label not in wanted.name:
                continue
            commit = {"revision": wanted.files[0].digest} if source.on_hub else {}
            with suppress(InputError):
                evals = references.load([source.model_copy(update=commit)], start)
                for record in (one for one in evals.records if _digests(one) == _digests(wanted)):
                    return [one for one in evals.references if one.eval == record.name]
    return None


def _from_work(wanted: InputRecord, release: Release, work: WorkFolder) -> list[Reference] | None:
    """Its indexes hold each form that an eval of this name has had. The size tells which it was."""
    rows = sum(file.rows for file in wanted.files)
    by_fit: dict[int, list[Reference]] = defaultdict(list)
    for built, _ in _works(release, work):
        for name in files.names_in(built.path("indexes")):
            if sealed.read_table(url := built.path("indexes", name), None):
                own = [one for one in references.stored(url) if one.eval == wanted.name]
                by_fit[abs(len({one.id for one in own}) - rows)] += own
    fitting = (by_fit[gap] for gap in sorted(by_fit) if by_fit[gap])
    return next((list(dict.fromkeys(own)) for own in fitting), None)


def _find(
    wanted: InputRecord, chain: list[Release], work: WorkFolder, folder: str
) -> list[Reference] | None:
    users = [
        (record, release)
        for release in chain
        for record in _evals(release.manifest)
        if _digests(record) == _digests(wanted) and not record.is_inherited
    ]
    named = (_from_recipe(record, release, work, folder) for record, release in users)
    stored = (_from_work(record, release, work) for record, release in users)
    return next(filter(None, named), None) or next(filter(None, stored), None)


def _with(resources: Resources, more: Evals, work: WorkFolder) -> Resources:
    evals = Evals(
        [*resources.evals.references, *more.references],
        [*resources.evals.records, *more.records],
        [],
    )
    return replace(resources, evals=evals, index=Index.of(evals, embeds=True, work=work))


def _carried(
    wanted: list[InputRecord], chain: list[Release], work: WorkFolder, folder: str
) -> Evals:
    more, problems = Evals([], [], []), []
    for record in wanted:
        if found := _find(record, chain, work, folder):
            more.references.extend(replace(one, eval=record.name) for one in found)
            more.records.append(record.model_copy(update={"is_inherited": False}))
        else:
            listed = ", ".join(
                f"{f.name}: {f.rows:,} rows, {f.digest[:12]}" for f in record.files[:3]
            )
            problems.append(f"{record.name} ({listed})")
    if problems:
        _refuse(chain[0], problems)
    return more


def _refuse(base: Release, names: list[str]) -> None:
    raise InputError(
        f"Items that are added to {base.manifest.version} must pass the evals that it and earlier "
        f"versions passed, and these were not found as they were then: {'; '.join(names)}. Add "
        "each to `evals`, or name the --work that built that version. `extends: false` starts anew."
    )


def in_force(base: Release, resources: Resources, work: WorkFolder, folder: str) -> Resources:
    """`resources`, with the evals of `base` and of all before it that the recipe does not list."""
    chain, own = _chain(base, work), resources.evals.records
    held, names, wanted = {*map(_digests, own)}, {one.name for one in own}, []
    for manifest in (release.manifest for release in chain):
        for record in _evals(manifest):
            if _digests(record) not in held:
                is_taken = record.name in names
                name = f"{record.name} (of {manifest.version})" if is_taken else record.name
                wanted.append(record.model_copy(update={"name": name}))
                held.add(_digests(record))
            names.add(record.name)
    # Of a version that is not at hand, only the names of its evals are known.
    earlier = base.manifest.extends
    if lost := [f"{n} (of {one.version})" for one in earlier for n in one.hits if n not in names]:
        _refuse(base, lost)
    return _with(resources, _carried(wanted, chain, work, folder), work) if wanted else resources


def as_built(
    release: Release,
    base: Release | None,
    resources: Resources,
    stored: WorkFolder,
    fresh: WorkFolder,
    folder: str,
) -> Resources:
    """For a rebuild: `resources`, with the earlier evals that the release was checked against."""
    chain, names = (
        _chain(base, stored) if base else [],
        {one.name for one in resources.evals.records},
    )
    earlier = {_digests(record) for one in chain for record in _evals(one.manifest)}
    own = (one for one in _evals(release.manifest) if not one.is_inherited)
    wanted = [one for one in own if one.name not in names and _digests(one) in earlier]
    try:
        more = _carried(wanted, [release, *chain], stored, folder)
    except InputError as error:
        raise InputError(f"{error}\nFor a rebuild, put each in the --inputs folder.") from error
    return _with(resources, more, fresh) if wanted else resources
