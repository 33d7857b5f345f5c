"""Why each prompt of an earlier release has no rows in this one."""

from collections.abc import Iterable, Sequence, Set

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.builds.state import Build
from rewardsmith.errors import InputError
from rewardsmith.release import content, layout
from rewardsmith.release.content import Part
from rewardsmith.release.reader import Release
from rewardsmith.release.versions import Candidate
from rewardsmith.schemas.manifest import (
    INHERITED,
    INHERITED_HAYSTACKS,
    LONG_ANSWERS,
    PROMPTS,
    QUESTIONS,
    Removal,
)
from rewardsmith.schemas.records import Drop

# The inherited go last, as the pool drops their prompts only for being inherited.
_UNITS = {
    False: (PROMPTS, QUESTIONS, INHERITED),
    True: (LONG_ANSWERS, INHERITED_HAYSTACKS),
}
_REPLACED = Drop("replaced", "its prompt now gives other rows")
_UNREAD = Drop("not_in_recipe", "this build did not read its prompt")


def _fates(build: Build, ids: Set[str], is_haystack: bool) -> dict[str, Drop]:
    """Of several rows with one prompt, the one that got furthest."""
    fates: dict[str, Drop] = {}
    outputs = (output for unit in _UNITS[is_haystack] for output in build.chain(unit))
    for output in outputs if ids else ():
        tables = output.tables(["id", "drop"])
        rows = (r for t in tables for r in t.filter(pc.is_in(t["id"], pa.array(ids))).to_pylist())
        for row in sorted(rows, key=lambda row: not row["drop"]):
            fates[row["id"]] = Drop(**row["drop"]) if row["drop"] else _REPLACED
    return fates


def removals(build: Build, candidate: Candidate, earlier: Sequence[Release]) -> list[Removal]:
    """Those since `earlier`, and the ones that these list, so that any older version can ask."""
    present = {
        (id, config != "default")
        for config in layout.FOLDERS
        for (id,) in content.values(candidate.parts, config, "prompt_id")
    }
    listed = {(r.prompt_id, r.is_haystack): r for release in earlier for r in release.removals()}
    listed = {key: one for key, one in listed.items() if key not in present}
    gone: dict[tuple[str, bool], set[str]] = {}
    for row in (row for release in earlier for row in candidate.since(release).removed):
        key = (row.prompt_id, bool(row.haystack_id))
        gone.setdefault(key, set()).add(row.haystack_id or row.id)
    for is_haystack in (False, True):
        own = {id: ids for (id, kind), ids in gone.items() if kind == is_haystack}
        fates = _fates(build, own.keys(), is_haystack)
        for id, ids in own.items():
            fate = vars(fates.get(id, _UNREAD))
            listed[id, is_haystack] = Removal(
                prompt_id=id, is_haystack=is_haystack, ids=sorted(ids), **fate
            )
    return [listed[key] for key in sorted(listed)]


def require_still_out(build: Build, parts: Sequence[Part], previous: Release) -> None:
    """A recipe need not know of the evals and errata that made the version before it."""
    back = [
        (id, gone[id].reason)
        for config in layout.FOLDERS
        if (gone := previous.withdrawn(haystacks=config != "default"))
        for (id,) in sorted(set(content.values(parts, config, "prompt_id")))
        if id in gone
    ]
    if not back:
        return
    (id, reason), version = back[0], previous.manifest.version
    found = f"{len(set(back)):,} prompts that {version} left out are back, such as {id} ({reason})."
    if build.recipe.extends is not False:
        raise InputError(
            f"{found} Write `extends: {version}`, or list its evals and errata. "
            "`extends: false` lets them in."
        )
    build.note(found)


def require_known_errata(
    build: Build, removed: Iterable[Removal], earlier: Sequence[Release]
) -> None:
    """A mistyped id would leave the faulty item in, under a card that says it is out."""
    known = build.withdrawn | {id for one in removed for id in (one.prompt_id, *one.ids)}
    known |= {one.id for release in earlier for one in release.manifest.errata}
    if unknown := [one.id for one in build.errata if one.id not in known]:
        raise InputError(
            f"errata: no item, needle pair, haystack or prompt has the id {unknown[0]}. Correct "
            "or remove it, and quote an id that YAML could read as a number."
        )
