"""Defines the task that a worker gets for one batch, and checks that tasks left their shards."""

from dataclasses import dataclass

import pyarrow as pa

from rewardsmith.errors import InputError, RunInterrupted
from rewardsmith.models.forecast import Workload
from rewardsmith.pipelines.runner import Runner
from rewardsmith.storage.runs import KeyRange
from rewardsmith.storage.shards import StageFolder
from rewardsmith.storage.tables import Rows
from rewardsmith.transforms.base import Batch, first_member


@dataclass(frozen=True)
class Task:
    number: int
    source: Rows
    is_context: bool = False
    workload: Workload | None = None
    found: KeyRange | None = None
    """What the pass before found about its rows."""

    @property
    def members(self) -> tuple[int, int]:
        return first_member(self.number), first_member(self.number + 1)

    def read(self) -> Batch:
        found = [*(self.found or ())]
        return Batch(
            self.source.read(),
            self.number,
            is_context=self.is_context,
            found=pa.concat_tables(found) if found else None,
            entered=self.source.rows,
        )


def require_shards(runner: Runner, folder: StageFolder, asked: int, lost: int) -> None:
    """Stops the run if some of the shards that workers were asked for are not there."""
    if lost:
        # Workers that finish every task and leave no shard here would do the same again.
        raise (InputError if lost == asked else RunInterrupted)(
            f"Stage '{folder.name}' ended without {lost} of its shards. Check that the "
            f"workers write to the same {runner.work.url} as this machine, then run it again."
        )
