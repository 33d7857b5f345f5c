"""Running one stage as one Beam pipeline: what is left to do, on which runner, and how it went."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import or_
from typing import Any

from rewardsmith import errors
from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.models import spending, vector_cache, worker_models
from rewardsmith.pipelines.cluster import Cluster
from rewardsmith.pipelines.progress import Progress
from rewardsmith.storage import files
from rewardsmith.storage.shards import Output, Stage, Task
from rewardsmith.storage.work import WorkFolder
from rewardsmith.transforms.shards import (
    MapShards,
    ReadShards,
    Regroup,
    Step,
    WriteShards,
    bucket_names,
)

# Starting worker processes costs about three seconds, which fewer rows than this do not repay.
_ROWS_WORTH_PROCESSES = 200_000
_MOST_PROCESSES = 8
_OUR_ERROR = re.compile(r"rewardsmith\.errors\.(\w+): (.*?)(?= \[while running|\n\n|\Z)", re.DOTALL)
_ANY_ERROR = re.compile(r"^(?:\w+\.)*([A-Z_]\w*(?:Error|Exception)): (.*)", re.MULTILINE)


def _take_option(flags: list[str], name: str) -> str | None:
    """Remove `--name=value` or `--name value` from the flags, and return the value."""
    for i, flag in enumerate(flags):
        key, equals, value = flag.partition("=")
        if key == name:
            del flags[i]
            return value if equals or i == len(flags) else flags.pop(i)
    return None


@dataclass
class Runner:
    work: WorkFolder
    workers: int | None = None
    beam_options: Sequence[str] = ()
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        self._flags = list(self.beam_options)
        self._cluster = Cluster.named(_take_option(self._flags, "--runner") or "", self._flags)
        self._kit: worker_models.WorkerModels | None = None
        if not self._cluster:
            asked = _take_option(self._flags, "--direct_num_workers")
            if asked and asked.isdigit():
                self.workers = int(asked) or os.cpu_count()
            # Worker processes are started here, in a way that survives their death.
            _take_option(self._flags, "--direct_running_mode")
        if self.workers is not None and self.workers < 1:
            raise InputError("--workers must be 1 or more.")

    def reaches(self, url: str) -> bool:
        """Whether the workers can be relied on to open a URL themselves."""
        return not url.startswith("memory:") and not (self._cluster and files.is_local(url))

    def carry(self, models: Iterable[str]) -> None:
        """Give a cluster's workers what they need to load these models as the driver would."""
        if self._cluster:
            self._kit = worker_models.pack(models, self.work.path("models"))

    def map(self, stage: Stage, tasks: Sequence[Task], *transforms: MapShards) -> Output:
        """A stage with one shard out for each task in. Only unfinished tasks run."""
        names = [task.name for task in tasks]
        return self._run(
            stage, names, transforms, lambda missing: [t for t in tasks if t.name in missing]
        )

    def regroup(self, tasks: Sequence[Task], transform: Regroup) -> Output:
        """A stage in which every shard out depends on every task in."""
        names = bucket_names(transform.buckets if tasks else 0)
        return self._run(transform.stage, names, [transform], lambda _: tasks)

    def _run(
        self,
        stage: Stage,
        names: list[str],
        transforms: Sequence[Step],
        needed: Callable[[set[str]], Sequence[Task]],
    ) -> Output:
        markers = stage.markers()
        missing = set(names) - markers.keys()
        if missing:
            tasks, uses_models = needed(missing), any(step.uses_models for step in transforms)

            # The embedded runner's one process takes tasks in turn anyway. A cluster's would not.
            in_turn = self._cluster and any(step.one_at_a_time for step in transforms)
            for step in transforms:
                step.kit = self._kit

            def graph(own: Sequence[Task], pipeline: Any) -> object:
                return reduce(or_, transforms, pipeline | ReadShards(own)) | WriteShards(stage)

            with self._reporting(stage, len(names), uses_models), _short_errors(stage):
                for own in [[task] for task in tasks] if in_turn else [tasks]:
                    self._execute(partial(graph, own), self._processes(own, uses_models))
            markers = stage.markers()
        if lost := set(names) - markers.keys():
            # Workers that finish every task and leave no shard here would do the same again.
            raise (InputError if lost == missing else RunInterrupted)(
                f"Stage '{stage.name}' ended without {len(lost)} of its shards. Check that the "
                f"workers write to the same {self.work.url} as this machine, then run it again."
            )
        return Output(stage, {name: markers[name] for name in names}, frozenset(missing))

    def _processes(self, tasks: Sequence[Task], uses_models: bool) -> int:
        # One torch process uses every core, and two on the same cores slow each other fivefold.
        if uses_models or self.work.url.startswith("memory:"):
            return 1
        is_large = sum(task.source.rows for task in tasks) >= _ROWS_WORTH_PROCESSES
        wanted = self.workers or (min(os.cpu_count() or 1, _MOST_PROCESSES) if is_large else 1)
        return min(wanted, len(tasks))

    def _execute(self, graph: Callable[[Any], object], processes: int) -> None:
        from rewardsmith.pipelines import embedded

        if self._cluster:
            self._cluster.run(graph)
        else:
            embedded.run(graph, self._flags, processes)

    @contextmanager
    def _reporting(self, stage: Stage, total: int, uses_models: bool) -> Iterator[None]:
        """Beam's counters arrive only at the end, so progress is read from the markers."""
        stop = threading.Event()

        def made() -> dict[str, float]:
            if not uses_models:
                return {}
            calls = spending.spent(self.work.cache)["calls"]
            return {"vectors": vector_cache.stored_count(self.work.cache), "calls": calls}

        before = made()

        def report() -> None:
            with suppress(Exception):  # the run itself will meet a fault that lasts
                since = {unit: number - before[unit] for unit, number in made().items()}
                detail = ", ".join(f"{number:,} {unit}" for unit, number in since.items() if number)
                self.progress.update(stage.name, len(stage.marked()), total, detail)

        def watch() -> None:
            while not stop.wait(0.5 if files.is_local(stage.url) else 5):
                report()

        watcher = threading.Thread(target=watch, daemon=True)
        report()
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
        report()


@contextmanager
def _short_errors(stage: Stage) -> Iterator[None]:
    """Beam logs a failure, and wraps it in another exception or sends only its traceback."""
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    except Exception as error:
        message = re.sub(r" \[while running .*", "", str(error).strip(), flags=re.DOTALL)
        if isinstance(error, RewardsmithError):
            raise type(error)(message) from error
        if found := _OUR_ERROR.findall(str(error)):
            raise getattr(errors, found[-1][0])(found[-1][1].strip()) from error
        if "KeyboardInterrupt" in str(error) or isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        # The last exception that a worker's traceback names is the cause. Beam's own is a wrapper.
        named = _ANY_ERROR.findall(message)
        cause = ": ".join(named[-1] if named else (type(error).__name__, message.strip("'\"")))
        cause = cause.splitlines()[0][:300]
        raise errors.unforeseen(cause, f"Stage '{stage.name}' failed: ") from error
    finally:
        logger.setLevel(level)
