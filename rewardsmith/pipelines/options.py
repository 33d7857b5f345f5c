"""The options that every command which runs a pipeline takes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from rewardsmith.models.forecast import CallStatus
    from rewardsmith.schemas.spent import Spent


class Progress:
    """Receives a run's reports, and ignores them. Override its methods to show them."""

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        """Reports that `done` of `total` shards are finished. It may repeat, on any thread."""

    def calls(self, stage: str, done: int, total: int, status: "CallStatus") -> None:
        """Reports on a stage that calls models. By default, `status` is the detail of an update."""
        self.update(stage, done, total, str(status))

    def steps(self, stage: str, done: int, total: int, detail: str = "") -> None:
        """Reports on training. By default, its steps are the shards of an update."""
        self.update(stage, done, total, detail)

    def spent(self, run: "Spent", work_folder: "Spent") -> None:
        """Reports what the run has spent when it ends or stops, and what all in its folder have."""

    def note(self, message: str) -> None:
        """Reports something that the user should know, and that does not stop the run."""


class RunOptions(TypedDict, total=False):
    offline: bool
    """Whether to use only the models and Hub data sets that are already on this machine."""
    workers: int | None
    """How many processes to use. By default that follows from the size of each stage."""
    beam_options: Sequence[str]
    """Beam's own flags, such as `--runner=dask`."""
    progress: Progress | None
