"""Progress on standard error: bars on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rewardsmith.cli.terminal import safe, say
from rewardsmith.pipelines.options import Progress

_SECONDS_BETWEEN_LINES = 15


class _Lines(Progress):
    def __init__(self) -> None:
        self._last, self._when = "", 0.0

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        line = f"{stage}: {done}/{total} shards" + (f", {detail}" if detail else "")
        is_due = time.monotonic() - self._when > _SECONDS_BETWEEN_LINES
        if line != self._last and (is_due or done == total):
            say(line)
            self._last, self._when = line, time.monotonic()

    def note(self, message: str) -> None:
        say(message)


class _Bars(Progress):
    def __init__(self, bars: Any) -> None:
        self._bars = bars
        self._tasks: dict[str, Any] = {}

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage, total=total, detail="")
        self._bars.update(self._tasks[stage], completed=done, detail=detail)

    def note(self, message: str) -> None:
        self._bars.console.print(safe(message), markup=False, highlight=False, emoji=False)


@contextmanager
def showing() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}"),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        yield _Bars(bars)
