"""Beam's Dask runner keeps what each step gives, so no batch may pass between steps there."""

import gc
import weakref

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.runners.dask.dask_runner import DaskRunner
from apache_beam.runners.dask.overrides import dask_overrides

from rewardsmith.pipelines import checkpoint
from rewardsmith.pipelines.tasks import Task
from rewardsmith.storage.tables import Inline
from rewardsmith.transforms.base import Transform

WRITTEN = []


class Double(Transform):
    def process(self, batch):
        return batch.with_table(pa.table({"n": batch.table["n"].to_numpy() * 2}))


def write(batch):
    WRITTEN.append((batch.table["n"].to_pylist(), weakref.ref(batch)))


@pytest.mark.parametrize(("graph", "held"), [(checkpoint._fused_graph, 0), (checkpoint._graph, 3)])
def test_only_a_fused_stage_lets_go_of_its_batches(graph, held):
    WRITTEN.clear()
    pipeline, visitor = (
        beam.Pipeline(DaskRunner()),
        DaskRunner.to_dask_bag_visitor({"npartitions": 1}),
    )
    tasks = [Task(n, Inline(pa.table({"n": [n]}))) for n in range(3)]
    graph(tasks, [Double()], write, pipeline)
    pipeline.replace_all(dask_overrides())
    pipeline.visit(visitor)

    list(visitor.bags.values())[-1].compute(scheduler="sync")
    gc.collect()

    assert [rows for rows, _ in WRITTEN] == [[2 * n] for n in range(3)]
    assert sum(batch() is not None for _, batch in WRITTEN) == held
