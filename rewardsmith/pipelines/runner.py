"""Runs Beam pipelines on the runner that the user chose, and reports how they go."""

import logging
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from rewardsmith import errors
from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.models import worker_models
from rewardsmith.models.forecast import Workload
from rewardsmith.pipelines.cluster import Cluster
from rewardsmith.pipelines.options import Progress, RunOptions
from rewardsmith.pipelines.pool import Pool
from rewardsmith.pipelines.watching import Watcher
from rewardsmith.sources.inputs import Staging
from rewardsmith.storage import files, sealed
from rewardsmith.storage.jobs import Job, in_turn
from rewardsmith.storage.shards import MARKER, StageFolder, shard_name
from rewardsmith.storage.work import WorkFolder

# Starting worker processes costs about three seconds, which fewer rows than this do not repay.
ROWS_WORTH_PROCESSES = 200_000
SECONDS_WORTH_WORKERS = 10
SECONDS_WORTH_RUNNING_WORKERS = 1
_MOST_PROCESSES = 8
_OUR_ERROR = re.compile(r"rewardsmith\.errors\.(\w+): (.*?)(?= \[while running|\n\n|\Z)", re.DOTALL)
_ANY_ERROR = re.compile(r"^(?:\w+\.)*([A-Z_]\w*(?:Error|Exception)): (.*)", re.MULTILINE)


def _take_option(flags: list[str], name: str) -> str | None:
    """Removes `--name=value` or `--name value` from the flags, and returns the value."""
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
        self.watcher = Watcher(self.work, self.progress, self.is_cluster)
        self.pool = Pool()
        self.worker_models: worker_models.WorkerModels | None = None
        if not self._cluster:
            asked = _take_option(self._flags, "--direct_num_workers")
            if asked and asked.isdigit():
                self.workers = int(asked) or os.cpu_count()
            # Worker processes are started here, in a way that survives their death.
            _take_option(self._flags, "--direct_running_mode")
        if self.workers is not None and self.workers < 1:
            raise InputError("--workers must be 1 or more.")

    @classmethod
    def of(cls, work: WorkFolder, options: RunOptions) -> Self:
        """Makes the runner that a command's keyword options ask for."""
        for name in options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{name}'")
        progress = options.get("progress") or Progress()
        return cls(work, options.get("workers"), options.get("beam_options") or (), progress)

    @property
    def is_cluster(self) -> bool:
        return self._cluster is not None

    @property
    def staging(self) -> Staging:
        return Staging(self.work.path("staged"), not self.is_cluster, self.spread)

    def spread(self, name: str, jobs: Sequence[Job]) -> list[Any]:
        """Gives the workers the jobs that they can do, if those take long enough to be worth it."""
        sent = {shard_name(number): job for number, job in enumerate(jobs) if job.seconds}
        sizes = [ROWS_WORTH_PROCESSES] * len(sent)
        worth = SECONDS_WORTH_RUNNING_WORKERS if self.pool.is_warm else SECONDS_WORTH_WORKERS
        if sum(job.seconds for job in jobs) < worth or not (
            self._cluster or self._processes(sizes, False) > 1
        ):
            return in_turn(name, jobs)
        folder = StageFolder.within(self.work.url, name, uuid.uuid4().hex)
        urls = {shard: files.join(folder.url, shard + MARKER) for shard in sent}
        with self.reporting(folder, len(sent), None):
            self.map(_run_job, [(urls[shard], sent[shard].run) for shard in sent], sizes)
        done = {shard: record for shard, url in urls.items() if (record := sealed.read(url))}
        self.require_shards(folder, len(sent), len(sent) - len(done))
        files.remove(folder.url)
        return [
            done[shard_name(number)]["result"] if job.seconds else job.run()
            for number, job in enumerate(jobs)
        ]

    def require_shards(self, folder: StageFolder, asked: int, lost: int) -> None:
        """Stops the run if some of the shards that workers were asked for are not there."""
        if lost:
            # Workers that finish every task and leave no shard here would do the same again.
            raise (InputError if lost == asked else RunInterrupted)(
                f"Stage '{folder.name}' ended without {lost} of its shards. Check that the "
                f"workers write to the same {self.work.url} as this machine, then run it again."
            )

    def send_models(self, models: Iterable[str]) -> None:
        """Gives a cluster's workers what they need to load these models as the driver would."""
        if self._cluster:
            self.worker_models = worker_models.pack(models, self.work.path("models"))

    def run(self, graph: Callable[[Any], object], sizes: Sequence[int], uses_models: bool) -> None:
        """Runs one pipeline, whose tasks have `sizes` rows."""
        from rewardsmith.pipelines import embedded

        if self._cluster:
            self._cluster.run(graph)
            return
        if uses_models:
            self.pool.stop()  # a model needs their memory
        count = self._processes(sizes, uses_models)
        with self.pool.kept():
            embedded.run(graph, self._flags, self.pool.first(count) if count > 1 else ())

    def map(
        self, work: Callable[..., None], jobs: Sequence[tuple[Any, ...]], sizes: Sequence[int]
    ) -> None:
        """Calls `work` on the workers with each job's arguments. It must store its own result."""
        self.run(partial(_each, work, jobs), sizes, False)

    def _processes(self, sizes: Sequence[int], uses_models: bool) -> int:
        # One torch process uses every core, and two on the same cores slow each other fivefold.
        if uses_models or self.work.url.startswith("memory:"):
            return 1
        is_large = sum(sizes) >= ROWS_WORTH_PROCESSES
        wanted = self.workers or (min(os.cpu_count() or 1, _MOST_PROCESSES) if is_large else 1)
        return min(wanted, len(sizes))

    @contextmanager
    def reporting(self, stage: StageFolder, total: int, calls: Workload | None) -> Iterator[None]:
        """Shows a stage's progress, and shortens its errors."""
        watched = self.watcher.stage(stage.name, calls, lambda: len(stage.marked()), total)
        with watched, _short_errors(stage.name):
            yield


def _each(work: Callable[..., None], jobs: Sequence[tuple[Any, ...]], pipeline: Any) -> Any:
    import apache_beam as beam  # after `transforms`, which keeps the import quiet

    return pipeline | beam.Create(jobs) | beam.MapTuple(work)


def _run_job(url: str, run: Callable[[], Any]) -> None:
    sealed.write(url, {"result": run()})


@contextmanager
def _short_errors(stage: str) -> Iterator[None]:
    """Recovers our own error from Beam's, which wraps it or holds only its traceback."""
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
        raise errors.unforeseen(cause, f"Stage '{stage}' failed: ") from error
    finally:
        logger.setLevel(level)
