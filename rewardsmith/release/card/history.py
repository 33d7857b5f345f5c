"""What each version of a release did. Counts of different versions are never added up."""

from typing import NamedTuple

from rewardsmith.schemas.manifest import (
    INHERITED,
    INHERITED_HAYSTACKS,
    LONG_ANSWERS,
    PROMPTS,
    Count,
    Earlier,
    Manifest,
)

_INHERITED = (INHERITED, INHERITED_HAYSTACKS)
_MAIN_UNITS = (PROMPTS, LONG_ANSWERS)


class Funnel(NamedTuple):
    version: str
    unit: str
    stages: list[Count]


class EvalHits(NamedTuple):
    name: str
    rows: int | None
    hits: list[int | None]
    """For each version, newest first. None where that version did not check it."""


def versions(manifest: Manifest) -> list[Earlier]:
    """This version, then those that it extends."""
    own = Earlier(
        name=manifest.name,
        version=manifest.version,
        content_digest=manifest.content_digest,
        funnel=manifest.funnel,
        freshness=manifest.freshness,
        hits=manifest.decontamination.hits,
    )
    return [own, *manifest.extends]


def making_funnels(version: Earlier) -> list[Funnel]:
    """The funnels by which it made rows of its own."""
    units: dict[str, list[Count]] = {}
    for count in version.funnel:
        if count.unit not in _INHERITED:
            units.setdefault(count.unit, []).append(count)
    found = [Funnel(version.version, unit, own) for unit, own in units.items() if own[0].entered]
    return [funnel for funnel in found if funnel.unit in _MAIN_UNITS] or found


def eval_hits(manifest: Manifest) -> list[EvalHits]:
    """Those with the most hits come first."""
    evals = (one for one in manifest.inputs if one.role == "eval")
    rows = {
        one.name: sum(file.rows for file in one.files)
        for one in sorted(evals, key=lambda one: not one.is_inherited)
    }
    chain = versions(manifest)
    names = {*rows, *(name for version in chain for name in version.hits)}
    found = [EvalHits(n, rows.get(n), [version.hits.get(n) for version in chain]) for n in names]
    return sorted(found, key=lambda one: ([-(n or 0) for n in one.hits], one.name.lower(), one))
