"""A stage over twelve numbers, for tests of what runs stages."""

import os
from collections.abc import Callable
from dataclasses import field

import pyarrow as pa

from rewardsmith.pipelines.checkpoint import checkpoint
from rewardsmith.pipelines.runner import Runner
from rewardsmith.schemas.statistics import Statistics
from rewardsmith.storage.tables import Inline
from rewardsmith.storage.work import WorkFolder
from rewardsmith.transforms.base import Transform


class Numbers:
    def fingerprint(self):
        return "twelve"

    def batches(self, rows=None):
        return [Inline(pa.table({"n": range(start, start + 3)})) for start in range(0, 12, 3)]


class Apply(Transform):
    function: Callable = field(compare=False)
    setting: object = None

    def process(self, batch):
        return self.function(batch)


def noting(batch, notes):
    return batch.with_table(batch.table, Statistics(notes=set(notes)))


def note_process(batch):
    return noting(batch, [str(os.getpid())])


def run(folder, function, setting=None, workers=1):
    runner = Runner(WorkFolder.open(folder), workers)
    return checkpoint(runner, "count", Numbers(), Apply(function, setting))
