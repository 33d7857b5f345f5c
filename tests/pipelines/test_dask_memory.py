"""Beam's Dask runner keeps what each step gives, so no batch may pass between steps there."""

import gc
import weakref
from typing import NamedTuple

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.runners.dask.dask_runner import DaskRunner
from apache_beam.runners.dask.overrides import dask_overrides

from rewardsmith.pipelines import checkpoint
from rewardsmith.pipelines.tasks import Task
from rewardsmith.transforms.base import Transform
from rewardsmith.transforms.regroup import Regroup

READ, WRITTEN = [], []


class Watched(NamedTuple):
    n: int
    rows: int = 1

    def read(self):
        READ.append(weakref.ref(table := pa.table({"n": [self.n]})))
        return table


class Double(Transform):
    def process(self, batch):
        return batch.with_table(pa.table({"n": batch.table["n"].to_numpy() * 2}))


class Together(Regroup):
    def keys(self, batch):
        return batch.table.select(["n"])

    def combine(self, keys):
        return keys


def write(batch):
    WRITTEN.append((batch.table["n"].to_pylist(), weakref.ref(batch)))


def held_by(graph, steps):
    """Runs a graph as Dask would, and gives what it wrote and how many batches it still holds."""
    READ.clear()
    WRITTEN.clear()
    pipeline = beam.Pipeline(DaskRunner())
    visitor = DaskRunner.to_dask_bag_visitor({"npartitions": 1})
    graph([Task(n, Watched(n)) for n in range(3)], steps, write, pipeline)
    pipeline.replace_all(dask_overrides())
    pipeline.visit(visitor)
    list(visitor.bags.values())[-1].compute(scheduler="sync")
    gc.collect()
    batches = [*READ, *(batch for _, batch in WRITTEN)]
    return [rows for rows, _ in WRITTEN], sum(batch() is not None for batch in batches)


@pytest.mark.parametrize(
    ("steps", "rows"), [([Double()], [[0], [2], [4]]), ([Together(), Double()], [[0, 2, 4]])]
)
def test_only_a_fused_stage_lets_go_of_its_batches(steps, rows):
    written, held = held_by(checkpoint._graph, steps)

    assert written == rows
    assert held >= 3
    assert held_by(checkpoint._fused_graph, steps) == (rows, 0)
