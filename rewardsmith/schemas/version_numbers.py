"""Arithmetic on semantic versions."""

import re
from typing import get_args

from rewardsmith.schemas.manifest import Bump

_LEVELS: tuple[Bump, ...] = get_args(Bump)


def is_version(text: str) -> bool:
    """Tells whether the text is MAJOR.MINOR.PATCH, which a trial's `1.0.0-limit.5` is not."""
    return bool(re.fullmatch(r"\d+\.\d+\.\d+", text))


def number(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.partition("-")[0].split(".")))


def bumped(version: str, bump: Bump) -> str:
    major, minor, patch = number(version)
    raised = [(major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0)]
    return ".".join(map(str, raised[_LEVELS.index(bump)]))


def covers(old: str, new: str, needed: Bump | None) -> bool:
    """Tells whether `new` is far enough above `old` for a change of that size."""
    kept = 3 - _LEVELS.index(needed) if needed else 0
    return not needed or number(old)[:kept] < number(new)[:kept]
