"""Runs a `Shuffle` as an external merge sort in the work folder, in steps that resume by task.

Each task writes sorted runs. Those are merged until there are few, and the next tasks each read a
range of keys from them. Files and requests are linear in the rows at each level of merging, and
nothing passes through the runner's own shuffle.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from rewardsmith.curation.decisions import KEY, MEMBER
from rewardsmith.pipelines.runner import ROWS_WORTH_PROCESSES, Runner
from rewardsmith.pipelines.tasks import Task
from rewardsmith.storage import files, runs
from rewardsmith.storage.runs import KeyRange, Limits, Run
from rewardsmith.storage.shards import StageFolder, shard_name
from rewardsmith.transforms.shuffle import Shuffle

_BYTES_PER_ROW = 2000  # sorting this many bytes takes about as long as a stage takes for a row
Work = Callable[[Any], Iterable[pa.Table]]


def shuffled(
    runner: Runner, folder: StageFolder, shuffle: Shuffle, tasks: Sequence[Task]
) -> list[Task]:
    """Runs a pass, and gives each task what was found about its rows."""
    limits, sizes = shuffle.limits, [task.source.rows for task in tasks]
    sort = _Sort(runner, folder, limits)
    made = [*chain(*sort.step(partial(_keys, shuffle), tasks, KEY, sizes))]
    reducers = shuffle.reducers()
    for number, reducer in enumerate(reducers, 1):
        made = sort.merged(made, KEY, limits.fan_in)
        if made and reducer.is_sequential:
            ranges = [runs.between(made, KEY, limits, None, None)]
        else:
            ranges = runs.partition(made, KEY, limits)
        made = [
            *chain(*sort.step(reducer.reduce, ranges, KEY if number < len(reducers) else MEMBER))
        ]
    # Every batch reads from every run that is left, so the more batches, the fewer runs.
    made = sort.merged(made, MEMBER, max(1, min(limits.fan_in, limits.fan_in**2 // len(tasks))))
    return [replace(t, found=runs.between(made, MEMBER, limits, *t.members)) for t in tasks]


def _keys(shuffle: Shuffle, task: Task) -> list[pa.Table]:
    return [shuffle.keys(task.read())]


@dataclass
class _Sort:
    runner: Runner
    folder: StageFolder
    limits: Limits
    steps: int = 0

    def merged(self, made: list[Run], by: str, most: int) -> list[Run]:
        """Merges runs, level by level, until there are at most so many."""
        while len(made) > most:
            count = -(-len(made) // self.limits.fan_in)
            groups = [runs.partition(made[n::count], by, self.limits) for n in range(count)]
            results = iter(self.step(iter, [*chain(*groups)], by))
            made = [[block for _ in group for block in chain(*next(results))] for group in groups]
        return made

    def step(
        self, work: Work, inputs: Sequence[Task | KeyRange], by: str, sizes: Sequence[int] = ()
    ) -> list[list[Run]]:
        """Stores what `work` makes of each input, unless that is stored. Lists each one's runs."""
        self.steps += 1
        folder = replace(self.folder, url=files.join(self.folder.url, str(self.steps)))
        stems = [files.join(folder.url, shard_name(number)) for number in range(len(inputs))]
        marked = {files.join(folder.url, name) for name in folder.marked()}
        done = [runs.written(stem) if stem in marked else None for stem in stems]
        if missing := [number for number, made in enumerate(done) if made is None]:
            jobs = [(stems[number], inputs[number]) for number in missing]
            weights = [sizes[number] for number in missing] if sizes else _sizes(jobs)
            with self.runner.reporting(folder, len(inputs), None):
                self.runner.map(partial(_store, work, by, self.limits), jobs, weights)
            for number in missing:
                done[number] = runs.written(stems[number])
            self.runner.require_shards(folder, len(missing), done.count(None))
        return [made or [] for made in done]


def _sizes(jobs: Sequence[Any]) -> list[int]:
    """Weighs ranges of keys as rows. Light ones count as one task, which needs no workers."""
    sizes = [keys.size // _BYTES_PER_ROW for _, keys in jobs]
    return sizes if sum(sizes) >= ROWS_WORTH_PROCESSES else [sum(sizes)]


def _store(work: Work, by: str, limits: Limits, stem: str, given: Task | KeyRange) -> None:
    runs.write(stem, work(given), by, limits)
