"""The options that every command which runs a pipeline takes."""

from collections.abc import Sequence
from typing import TypedDict

from rewardsmith.pipelines.progress import Progress


class RunOptions(TypedDict, total=False):
    offline: bool
    """Whether to use only the models that are already on this machine."""
    workers: int | None
    """How many processes to use. By default that follows from the size of each stage."""
    beam_options: Sequence[str]
    """Beam's own flags, such as `--runner=dask`."""
    progress: Progress | None
