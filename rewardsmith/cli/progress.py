"""Progress on standard error: bars on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rewardsmith.cli.terminal import safe, say
from rewardsmith.pipelines.options import Progress

if TYPE_CHECKING:
    from rewardsmith.models.forecast import CallStatus
    from rewardsmith.schemas.spent import Spent

_SECONDS_BETWEEN_LINES = 15


class Shown(Progress):
    """A display, which remembers what a command needs for its last lines."""

    def __init__(self) -> None:
        self.notes, self.bill = set[str](), list[str]()

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        text = f"{done}/{total} shards" + (f", {detail}" if detail else "")
        self._show(stage, text, done / total, done == total)

    def calls(self, stage: str, done: int, total: int, status: CallStatus) -> None:
        is_over = done == total and status.done == status.expected and not status.is_estimate
        self._show(stage, str(status), status.done / status.expected, is_over)

    def steps(self, stage: str, done: int, total: int, detail: str = "") -> None:
        self._show(stage, f"{done}/{total} steps, {detail}", done / total, done == total)

    def note(self, message: str) -> None:
        self.notes.add(message)
        self._say(message)

    def spent(self, run: Spent, work_folder: Spent) -> None:
        self.bill = [f"This run:       {run}"] if work_folder.calls else []
        self.bill += [f"All runs:       {work_folder}"] if work_folder.calls != run.calls else []

    def _say(self, message: str) -> None:
        say(message)

    def _show(self, stage: str, text: str, share: float, is_over: bool) -> None:
        raise NotImplementedError


class _Lines(Shown):
    _last, _when = "", -float("inf")

    def _show(self, stage: str, text: str, share: float, is_over: bool) -> None:
        line, is_due = f"{stage}: {text}", time.monotonic() - self._when > _SECONDS_BETWEEN_LINES
        if line != self._last and (is_due or is_over):
            say(line)
            self._last, self._when = line, time.monotonic()


class _Bars(Shown):
    def __init__(self, bars: Any) -> None:
        super().__init__()
        self._bars = bars
        self._tasks: dict[str, Any] = {}

    def _show(self, stage: str, text: str, share: float, is_over: bool) -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage, total=1, text="")
        # A full bar stops its clock, and an estimate may yet grow.
        self._bars.update(self._tasks[stage], completed=is_over or min(share, 0.99), text=text)

    def _say(self, message: str) -> None:
        self._bars.console.print(safe(message), markup=False, highlight=False, emoji=False)


def _bars() -> Any:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(bar_width=16, table_column=Column(no_wrap=True)),
        progress.TimeElapsedColumn(table_column=Column(no_wrap=True)),
        progress.TextColumn("{task.fields[text]}", table_column=Column(overflow="fold")),
    )
    return progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)


@contextmanager
def showing() -> Iterator[Shown]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    with _bars() as bars:
        yield _Bars(bars)
