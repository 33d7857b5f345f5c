"""The options that every command which runs a pipeline takes."""

from collections.abc import Sequence
from typing import TypedDict


class Progress:
    """Receives a run's reports, and ignores them. Override its methods to show them."""

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        """Reports that `done` of `total` shards are finished. It may repeat, on any thread."""

    def note(self, message: str) -> None:
        """Reports something that the user should know, and that does not stop the run."""


class RunOptions(TypedDict, total=False):
    offline: bool
    """Whether to use only the models that are already on this machine."""
    workers: int | None
    """How many processes to use. By default that follows from the size of each stage."""
    beam_options: Sequence[str]
    """Beam's own flags, such as `--runner=dask`."""
    progress: Progress | None
