"""Runs a `Shuffle` as an external merge sort in the work folder, in steps that resume by task.

Each task writes sorted runs. Those are merged until there are few, and the next tasks each read a
range of keys from them. Files and requests are linear in the rows at each level of merging, and
nothing passes through the runner's own shuffle.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from rewardsmith.curation.decisions import KEY, MEMBER
from rewardsmith.pipelines.runner import ROWS_WORTH_PROCESSES, Runner
from rewardsmith.pipelines.tasks import Task
from rewardsmith.storage import files, runs, sealed
from rewardsmith.storage.runs import KeyRange, Limits, Run
from rewardsmith.storage.shards import StageFolder, shard_name
from rewardsmith.transforms.shuffle import Shuffle

_BYTES_PER_ROW = 2000  # sorting this many bytes takes about as long as a stage takes for a row
_FINISHED = "finished.json"
Work = Callable[[Any], Iterable[pa.Table]]
Step = Callable[[Work, Sequence[KeyRange], str], list[list[Run]]]


class Sort:
    """The passes of one stage. Only the last finished step keeps its runs, beside the next."""

    def __init__(self, runner: Runner, scratch: StageFolder) -> None:
        self._runner, self._scratch, self._steps = runner, scratch, 0
        # What a finished step was made from is gone, so no part of it can be made again alone.
        if not all(map(self._is_sound, files.names_in(scratch.url))):
            files.remove(scratch.url)

    def shuffled(self, name: str, shuffle: Shuffle, tasks: Sequence[Task]) -> list[Task]:
        """Runs a pass, and gives each task what was found about its rows."""
        limits, sizes = shuffle.limits, [task.source.rows for task in tasks]
        step = partial(self._step, name, limits)
        made = [*chain(*step(partial(_keys, shuffle), tasks, KEY, sizes))]
        reducers = shuffle.reducers()
        for number, reducer in enumerate(reducers, 1):
            made = _merged(step, limits, made, KEY, limits.fan_in)
            if made and reducer.is_sequential:
                ranges = [runs.between(made, KEY, limits, None, None)]
            else:
                ranges = runs.partition(made, KEY, limits)
            made = [
                *chain(*step(reducer.reduce, ranges, KEY if number < len(reducers) else MEMBER))
            ]
        # Every batch reads from every run that is left, so the more batches, the fewer runs.
        most = max(1, min(limits.fan_in, limits.fan_in**2 // len(tasks)))
        made = _merged(step, limits, made, MEMBER, most)
        return [replace(t, found=runs.between(made, MEMBER, limits, *t.members)) for t in tasks]

    def _step(
        self,
        name: str,
        limits: Limits,
        work: Work,
        inputs: Sequence[Task | KeyRange],
        by: str,
        sizes: Sequence[int] = (),
    ) -> list[list[Run]]:
        """Stores what `work` makes of each input, unless that is stored. Lists each one's runs."""
        previous, self._steps = self._url(self._steps), self._steps + 1
        folder = replace(self._scratch, name=name, url=self._url(self._steps))
        stems = [files.join(folder.url, shard_name(number)) for number in range(len(inputs))]
        marked = {files.join(folder.url, name) for name in folder.marked()}
        done = [runs.written(stem) if stem in marked else None for stem in stems]
        if missing := [number for number, made in enumerate(done) if made is None]:
            jobs = [(stems[number], inputs[number]) for number in missing]
            weights = [sizes[number] for number in missing] if sizes else _sizes(jobs)
            with self._runner.reporting(folder, len(inputs), None):
                self._runner.map(partial(_store, work, by, limits), jobs, weights)
            for number in missing:
                done[number] = runs.written(stems[number])
            self._runner.require_shards(folder, len(missing), done.count(None))
        sealed.write(files.join(folder.url, _FINISHED), {"tasks": len(inputs)})
        runs.discard(previous)
        return [made or [] for made in done]

    def _url(self, step: int | str) -> str:
        return files.join(self._scratch.url, str(step))

    def _is_sound(self, step: str) -> bool:
        """Says whether a step is unfinished, or still has the marker of every task."""
        count = (sealed.read(files.join(self._url(step), _FINISHED)) or {}).get("tasks", 0)
        stems = (files.join(self._url(step), shard_name(number)) for number in range(count))
        return all(runs.written(stem) is not None for stem in stems)


def _keys(shuffle: Shuffle, task: Task) -> list[pa.Table]:
    return [shuffle.keys(task.read())]


def _merged(step: Step, limits: Limits, made: list[Run], by: str, most: int) -> list[Run]:
    """Merges runs, level by level, until there are at most so many."""
    while len(made) > most:
        count = -(-len(made) // limits.fan_in)
        groups = [runs.partition(made[n::count], by, limits) for n in range(count)]
        results = iter(step(iter, [*chain(*groups)], by))
        made = [[block for _ in group for block in chain(*next(results))] for group in groups]
    return made


def _sizes(jobs: Sequence[Any]) -> list[int]:
    """Weighs ranges of keys as rows. Light ones count as one task, which needs no workers."""
    sizes = [keys.size // _BYTES_PER_ROW for _, keys in jobs]
    return sizes if sum(sizes) >= ROWS_WORTH_PROCESSES else [sum(sizes)]


def _store(work: Work, by: str, limits: Limits, stem: str, given: Task | KeyRange) -> None:
    runs.write(stem, work(given), by, limits)
