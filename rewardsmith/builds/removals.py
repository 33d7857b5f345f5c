"""Records why each prompt of an earlier release has no rows in this one, and keeps it out."""

from collections.abc import Iterable, Sequence, Set

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.builds.state import Build
from rewardsmith.errors import InputError
from rewardsmith.release.reader import Release
from rewardsmith.release.versions import Draft
from rewardsmith.schemas import manifest
from rewardsmith.schemas.manifest import PromptKey, Removal
from rewardsmith.schemas.records import Drop

# By whether they are haystacks. The inherited go last, as the pool drops them for being inherited.
_UNITS = {
    False: (manifest.PROMPTS, manifest.QUESTIONS, manifest.INHERITED),
    True: (manifest.LONG_ANSWERS, manifest.INHERITED_HAYSTACKS),
}
_REPLACED = Drop("replaced", "its prompt now gives other rows")
_UNREAD = Drop("not_in_recipe", "this build did not read its prompt")


def _prompts(draft: Draft) -> set[PromptKey]:
    ids = ((part.read()["prompt_id"].to_pylist(), part.config != "default") for part in draft.parts)
    return {(id, is_haystack) for column, is_haystack in ids for id in column}


def _fates(build: Build, prompts: Set[PromptKey]) -> dict[PromptKey, Drop]:
    """Finds what became of each prompt. Of its rows, the one that got furthest counts."""
    fates = dict.fromkeys(prompts, _UNREAD)
    for is_haystack in {kind for _, kind in prompts}:
        ids = pa.array(id for id, kind in prompts if kind == is_haystack)
        for output in (output for unit in _UNITS[is_haystack] for output in build.chain(unit)):
            tables = (t.filter(pc.is_in(t["id"], ids)) for t in output.tables(["id", "drop"]))
            rows = (row for table in tables for row in table.to_pylist())
            for row in sorted(rows, key=lambda row: not row["drop"]):
                fates[row["id"], is_haystack] = Drop(**row["drop"]) if row["drop"] else _REPLACED
    return fates


def removals(build: Build, draft: Draft, earlier: Sequence[Release]) -> list[Removal]:
    """Lists the removals since `earlier`, and theirs too, so that any older version can ask."""
    present = _prompts(draft)
    theirs = (pair for release in earlier for pair in release.removals().items())
    listed = {key: removal for key, removal in theirs if key not in present}
    gone: dict[PromptKey, set[str]] = {}
    for row in (row for release in earlier for row in draft.since(release).removed):
        gone.setdefault(row.prompt, set()).add(row.haystack_id or row.id)
    for key, fate in _fates(build, gone.keys()).items():
        ids = sorted(gone[key])
        listed[key] = Removal(prompt_id=key[0], is_haystack=key[1], ids=ids, **vars(fate))
    return [listed[key] for key in sorted(listed)]


def require_still_out(build: Build, draft: Draft, previous: Release) -> None:
    """Refuses to bring back what the version before withdrew, of which a recipe may not know."""
    gone = {kind: previous.withdrawn(haystacks=kind) for kind in _UNITS}
    back = sorted((id, gone[kind][id].reason) for id, kind in _prompts(draft) if id in gone[kind])
    if not back:
        return
    (id, reason), version = back[0], previous.version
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
    """Refuses a mistyped id, which would leave the item in under a card that says it is out."""
    known = build.withdrawn | {id for gone in removed for id in (gone.prompt_id, *gone.ids)}
    known |= {erratum.id for release in earlier for erratum in release.manifest.errata}
    if unknown := [erratum.id for erratum in build.errata if erratum.id not in known]:
        raise InputError(
            f"errata: no item, needle pair, haystack or prompt has the id {unknown[0]}. Correct "
            "or remove it, and quote an id that YAML could read as a number."
        )
