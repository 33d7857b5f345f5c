"""Tells the user how a run's stages go, and what it has spent."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from rewardsmith.models import backlog, spending, tally, vector_cache
from rewardsmith.models.batches.notices import announcing
from rewardsmith.models.forecast import Forecast, Workload
from rewardsmith.pipelines.options import Progress
from rewardsmith.schemas.spent import Spent
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.wording import counted, duration

_SHARDS_PER_LISTING = 500  # with their markers, one page of an object store's listing


def _embedding(made: int) -> str:
    """Describes how the vectors stand. The time is for one shard's, and only in this process."""
    waiting, seconds = backlog.left(time.monotonic())
    parts = [counted(made, "vector")] * bool(made)
    parts += [f"about {duration(seconds)} left for the next {waiting:,}"] * bool(seconds)
    return ", ".join(parts)


@dataclass
class Watcher:
    """Reports on one run, from a thread of its own."""

    work: WorkFolder
    progress: Progress
    has_workers: bool = False
    """Whether other processes call the models."""
    _said: set[str] = field(default_factory=set)

    def note_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.progress.note(message)

    @contextmanager
    def stage(
        self,
        name: str,
        workload: Workload | None,
        marked: Callable[[], int] | None = None,
        shards: int = 1,
    ) -> Iterator[None]:
        """Reports on a stage. Its `marked` shards tell, as Beam's counters come only at the end.

        One with no `workload` uses no model, and one with no `marked` runs in the driver.
        """
        stop, forecast, cache = threading.Event(), Forecast(workload or Workload()), self.work.cache
        vectors = vector_cache.stored_count(cache) if workload else 0

        def report(is_over: bool = False) -> None:
            with suppress(Exception):  # the run itself will meet a fault that lasts
                done, reading = marked() if marked else is_over * shards, read()
                for note in sorted(reading.notes):
                    self.note_once(note)
                status = forecast.status(reading, time.monotonic(), is_over)
                if status.expected:
                    self.progress.calls(name, done, shards, status)
                elif marked:
                    made = vector_cache.stored_count(cache) - vectors if workload else 0
                    self.progress.update(name, done, shards, _embedding(made))

        def watch() -> None:
            # Each report lists the stage's folder, so a large one is looked at less often.
            pause = (0.5 if files.is_local(self.work.url) else 5) * max(
                1, shards / _SHARDS_PER_LISTING
            )
            while not stop.wait(pause):
                report()

        with tally.listening(self.work.lease, self.has_workers and bool(workload)) as read:
            report()
            (watcher := threading.Thread(target=watch, daemon=True)).start()
            try:
                with announcing(cache, self.progress.note):
                    yield
            finally:
                stop.set()
                watcher.join()
            report(is_over=True)

    @contextmanager
    def billing(self) -> Iterator[Callable[[], Spent]]:
        """Yields a function for what the block has spent so far, and reports that however it ends.

        Hold the work folder meanwhile, or another run's spending would count too.
        """
        before = spending.on_all_models(self.work.cache)

        def so_far() -> Spent:
            now = spending.on_all_models(self.work.cache)
            return Spent.of({unit: now[unit] - before[unit] for unit in now})

        try:
            yield so_far
        finally:
            with suppress(Exception):  # the work folder may be what failed
                self.progress.spent(so_far(), Spent.of(spending.on_all_models(self.work.cache)))
