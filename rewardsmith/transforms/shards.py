"""The two ends of every stage, and the shuffle that global steps go through."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.models.worker_models import WorkerModels
from rewardsmith.storage import files
from rewardsmith.storage.shards import Shard, Stage, Task
from rewardsmith.transforms.equip import equip

BUCKET = "bucket"


class ReadShards(beam.PTransform):
    """Starts a pipeline with one `Shard` for each task."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        super().__init__()
        self._tasks = list(tasks)

    def expand(self, begin: Any) -> Any:
        return begin | beam.Create(self._tasks) | beam.Map(Task.read)


class WriteShards(beam.PTransform):
    """Stores each `Shard` and then its marker."""

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage

    def expand(self, shards: Any) -> Any:
        return shards | beam.Map(self._stage.write)


class Step(beam.PTransform):
    """What stands between a stage's two ends. Subclasses hold only small, plain settings."""

    uses_models = False
    """Whether it should have the machine to itself, instead of sharing it with its own copies."""
    one_at_a_time = False
    """Whether its tasks draw on one limit, such as a server's, however many workers there are."""
    kit: WorkerModels | None = None
    """Set for workers on other machines."""


class MapShards(Step):
    """A transform that handles each shard by itself."""

    def __init__(self, function: Callable[..., Shard], *settings: object) -> None:
        super().__init__()
        self._function, self._settings = function, settings

    def expand(self, shards: Any) -> Any:
        return shards | beam.Map(_call, self._function, self._settings, self.kit)


def _call(shard: Shard, function: Any, settings: Any, kit: Any) -> Any:
    """Keeps `function`'s annotations from Beam, whose type checker cannot read protocols."""
    equip(kit)
    return function(shard, *settings)


class Regroup(Step):
    """Brings together the keys of all shards, a bucket at a time.

    `keys` turns a shard into a table, with a `bucket` column if there are several. Those tables go
    to files beside the stage's own, and only the files' names pass through GroupByKey, which holds
    its input in the driver's memory.
    `combine` gets all the rows of one bucket, and its result becomes the shard of that number.
    """

    def __init__(
        self,
        keys: Callable[[Shard], pa.Table],
        combine: Callable[[pa.Table], pa.Table],
        stage: Stage,
        buckets: int = 1,
    ) -> None:
        super().__init__()
        self._keys, self._combine = keys, combine
        self.stage, self.buckets, self.folder = stage, buckets, files.join(stage.url, "keys")

    def expand(self, shards: Any) -> Any:
        return (
            shards
            | beam.FlatMap(_write_keys, self._keys, self.buckets, self.folder)
            | beam.GroupByKey()
            | beam.Map(_combine_bucket, self._combine, self.kit)
        )


def bucket_names(buckets: int) -> list[str]:
    return [f"{bucket:05}" for bucket in range(buckets)]


def _write_keys(
    shard: Shard, keys: Callable[[Shard], pa.Table], buckets: int, folder: str
) -> Iterator[tuple[str, str]]:
    table, url = keys(shard), files.join(folder, f"{shard.name}.parquet")
    numbers = np.zeros(len(table), np.uint8)
    if BUCKET in table.column_names:
        numbers, table = table[BUCKET].to_numpy(), table.drop_columns(BUCKET)
    order = np.argsort(numbers, kind="stable")
    bounds = np.searchsorted(numbers[order], np.arange(buckets + 1))
    table = table.take(order)
    with (
        files.open_write(url) as file,
        pq.ParquetWriter(file, table.schema, use_dictionary=False) as writer,
    ):
        for low, high in pairwise(bounds):  # row group k is bucket k, even when it is empty
            writer.write_table(table.slice(low, high - low), row_group_size=max(high - low, 1))
    return ((name, url) for name in bucket_names(buckets))


def _combine_bucket(
    bucket: tuple[str, Iterable[str]], combine: Callable[[pa.Table], pa.Table], kit: Any
) -> Shard:
    equip(kit)
    name, urls = bucket
    parts = []
    for url in sorted(set(urls)):
        with files.open_read(url) as file:
            parts.append(pq.ParquetFile(file).read_row_group(int(name), use_threads=False))
    table = combine(pa.concat_tables(parts))
    return Shard(name, table, len(table))
