"""Describes work on whole files, such as hashing or copying one, that a worker could take over."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Job(NamedTuple):
    run: Callable[[], Any]
    """Returns JSON values. It may be called twice, and in another process."""
    seconds: float = 0
    """Roughly how long it takes. With 0, only the driver can run it."""


Spread = Callable[[str, Sequence[Job]], list[Any]]
"""Runs the jobs of a named step, and returns their results in order."""


def in_turn(_: str, jobs: Sequence[Job]) -> list[Any]:
    return [job.run() for job in jobs]
