"""Defines the task that a worker gets for one batch."""

from dataclasses import dataclass

import pyarrow as pa

from rewardsmith.models.forecast import Workload
from rewardsmith.storage.runs import KeyRange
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
