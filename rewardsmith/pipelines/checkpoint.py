"""Runs transforms as stages that resume: what is done, what is left, and where each shard goes.

Only this and `sorting` know of fingerprints, markers and shards while a pipeline runs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from operator import or_
from typing import Any, Protocol

import pyarrow as pa

from rewardsmith.models.fingerprints import fingerprint_of
from rewardsmith.models.forecast import Workload
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.sorting import Sort
from rewardsmith.pipelines.tasks import Task
from rewardsmith.schemas.statistics import Statistics
from rewardsmith.storage import files
from rewardsmith.storage.shards import Marker, Output, StageFolder, shard_name
from rewardsmith.storage.tables import Rows
from rewardsmith.text.hashing import digest
from rewardsmith.transforms.base import Batch, Runtime, Transform
from rewardsmith.transforms.regroup import Keyed, Regroup
from rewardsmith.transforms.shuffle import Shuffle
from rewardsmith.version import CODE_DIGEST

_Make = Callable[[Any, Any], Iterable[Batch]]


class Upstream(Protocol):
    """What a stage reads: input files, or an earlier stage's `Output`."""

    def fingerprint(self) -> object: ...

    def batches(self, rows: int | None = None) -> Sequence[Rows]: ...


def checkpoint(
    runner: Runner,
    name: str,
    upstream: Upstream | Sequence[Upstream],
    *transforms: Transform,
    batch_rows: int | None = None,
    context: Sequence[Upstream] = (),
    workloads: Sequence[Workload] = (),
) -> Output:
    """Stores `upstream | transforms` in the work folder, running only what is not there yet.

    Args:
        transforms: Each pass of the first is stored apart. The others follow its last, by batch.
        batch_rows: How many rows make a batch. By default the upstream's batches stay as they are.
        context: Further rows that the first transform's decisions take into account.
        workloads: Each batch's calls, if they are known beforehand.
    """
    sources = upstream if isinstance(upstream, Sequence) else [upstream]
    fingerprint = digest(
        CODE_DIGEST, name, batch_rows, fingerprint_of([sources, context, transforms])
    )
    batches = [rows for source in sources for rows in source.batches(batch_rows)]
    known = dict(enumerate(workloads))
    tasks = [Task(n, rows, workload=known.get(n)) for n, rows in enumerate(batches)]
    others = (rows for source in context for rows in source.batches())
    informing = [Task(number, rows, True) for number, rows in enumerate(others, len(tasks))]
    *surveys, last = transforms[0].passes()
    folder = StageFolder.within(runner.work.url, name, fingerprint)
    scratch = StageFolder.within(runner.work.url, f"{name}_sort", fingerprint)
    markers = _settled(folder)
    is_done = all(shard_name(task.number) in markers for task in tasks)
    every, found = [*tasks, *informing], list[Any]()
    sorts = any(isinstance(survey, Shuffle) for survey in surveys)
    sort = Sort(runner, scratch) if sorts and not is_done else None
    for number, survey in enumerate(surveys if tasks else (), 1):
        step = StageFolder.within(runner.work.url, f"{name}_pass{number}", fingerprint)
        if not isinstance(survey, Shuffle):
            found = _run(runner, step, _settled(step), every, [survey.bound(found)]).shards()
        elif sort:
            every = sort.shuffled(step.name, survey, every)
    output = _run(
        runner, folder, markers, every[: len(tasks)], [last.bound(found), *transforms[1:]]
    )
    if sorts:
        # It is larger than the stage, and only an unfinished one needs it.
        files.remove(scratch.url)
    return output


def store(runner: Runner, name: str, tables: Iterable[pa.Table]) -> Output:
    """Stores rows that the driver holds as a stage, from which any worker can read them."""
    shards = {shard_name(number): table for number, table in enumerate(filter(len, tables))}
    fingerprint = digest(CODE_DIGEST, name, [digest(t.to_pylist()) for t in shards.values()])
    folder = StageFolder.within(runner.work.url, name, fingerprint)
    for shard in shards.keys() - folder.markers().keys():
        folder.write(shard, shards[shard], Statistics())
    return Output(folder, folder.markers())


def _settled(folder: StageFolder) -> dict[str, Marker]:
    """Reads the markers, and forgets the shards whose requests a server should get again."""
    markers = folder.markers()
    for name in [name for name in markers if markers[name].statistics.calls.unsettled]:
        folder.forget(name)
        del markers[name]
    return markers


def _run(
    runner: Runner,
    folder: StageFolder,
    markers: Mapping[str, Marker],
    tasks: Sequence[Task],
    transforms: Sequence[Transform],
) -> Output:
    """Makes the shards that have no marker."""
    first = transforms[0]
    names = [shard_name(task.number) for task in tasks]
    if isinstance(first, Regroup) and tasks:
        names = [*map(shard_name, range(first.buckets))]
    if missing := set(names) - markers.keys():
        workload = _workload(tasks, transforms, markers)
        if not isinstance(first, Regroup):
            tasks = [task for task in tasks if shard_name(task.number) in missing]
        runtime = Runtime(files.join(folder.url, "keys"), runner.worker_models)
        steps = [transform.bound(runtime=runtime) for transform in transforms]
        uses_models = any(step.uses_models for step in steps)
        # The embedded runner's one process takes tasks in turn anyway. A cluster's would not.
        in_turn = runner.is_cluster and any(step.shares_limits for step in steps)
        make_graph = _fused_graph if runner.is_cluster else _graph
        with runner.reporting(folder, len(names), workload if uses_models else None):
            for job in [[task] for task in tasks] if in_turn else [tasks]:
                graph = partial(make_graph, job, steps, partial(_write, folder))
                runner.run(graph, [task.source.rows for task in job], uses_models)
        markers = folder.markers()
    runner.require_shards(folder, len(missing), len(set(names) - markers.keys()))
    return Output(folder, {name: markers[name] for name in names}, frozenset(missing))


def _workload(
    tasks: Sequence[Task], transforms: Sequence[Transform], markers: Mapping[str, Marker]
) -> Workload:
    left = [task for task in tasks if shard_name(task.number) not in markers]
    if every := [task.workload.calls or 0 for task in tasks if task.workload]:
        known = [task.workload for task in left if task.workload]
        calls, size = sum(w.calls or 0 for w in known), sum(w.size for w in known)
        return Workload(calls=calls, size=size, finished=sum(every) - calls)
    rows = sum(task.source.rows for task in left) * transforms[-1].turns_per_row
    return Workload(rows, finished=sum(len(m.statistics.calls.used) for m in markers.values()))


def _graph(tasks: Sequence[Task], steps: Iterable[Transform], write: Any, pipeline: Any) -> Any:
    import apache_beam as beam  # after `transforms`, which keeps the import quiet

    batches = pipeline | beam.Create(tasks) | beam.Map(Task.read).with_output_types(Batch)
    return reduce(or_, steps, batches) | "Write" >> beam.Map(write)


def _fused_graph(
    tasks: Sequence[Task], steps: Sequence[Transform], write: Any, pipeline: Any
) -> Any:
    """Does what `_graph` does, with nothing between its steps but the names of a regroup's files.

    Beam's Dask runner keeps all that any step gave until the pipeline ends. With batches between
    steps, the workers would come to hold the stage's whole input.
    """
    import apache_beam as beam

    first, given = steps[0], pipeline | beam.Create(tasks)
    make: _Make = _processed
    if isinstance(first, Regroup):
        given = given | "Keys" >> first.call(_scattered, (), tuple[int, Any]) | beam.GroupByKey()
        make = Regroup.gather
    return given | "Write" >> first.call(partial(_through, make, steps[1:], write), (), Any)


def _processed(first: Transform, task: Task) -> list[Batch]:
    return [first.process(task.read())]


def _scattered(regroup: Regroup, task: Task) -> list[Keyed]:
    return regroup.scatter(task.read())


def _through(
    make: _Make, later: Sequence[Transform], write: Any, first: Transform, given: Any
) -> tuple[()]:
    for made in make(first, given):
        write(reduce(lambda batch, step: step.bound().process(batch), later, made))
    return ()


def _write(folder: StageFolder, batch: Batch) -> None:
    """Stores a batch, unless a transform lost one of its rows without giving a reason."""
    if (entered := batch.entered) not in (None, len(batch.table)):
        raise AssertionError(f"{folder.name} took {entered} rows and gave {len(batch.table)}")
    folder.write(shard_name(batch.number), batch.table, batch.statistics)
