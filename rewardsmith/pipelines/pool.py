"""Keeps the embedded runner's worker processes, so that a run's stages need not each start some."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing import Pipe

from rewardsmith.errors import RunInterrupted


def _import_path() -> list[str]:
    """Lists where the driver imports from, as workers must. A user's code can add to it."""
    return [*map(os.path.abspath, sys.path)]


class Worker:
    """A process that serves one pipeline after another, and ends when its pipe closes."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:  # -P, as the current folder may be someone else's
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rewardsmith.pipelines.worker", str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(_import_path())},
                pass_fds=[theirs.fileno()],
            )

    def serve(self, variables: Mapping[str, str]) -> None:
        """Works for the pipeline that Beam's environment variables describe, until that ends."""
        try:
            self._pipe.send(({**os.environ, **variables}, _import_path()))
            self._pipe.recv()
        except (EOFError, OSError):
            raise RunInterrupted(
                "A worker process died, perhaps for lack of memory. "
                "Run the command again to resume, with fewer --workers if it recurs."
            ) from None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


class Pool:
    def __init__(self) -> None:
        self._workers, self._users = list[Worker](), 0

    @property
    def is_warm(self) -> bool:
        return bool(self._workers)

    def first(self, count: int) -> list[Worker]:
        """Returns so many workers, and starts those that are not there yet."""
        self._workers += [Worker() for _ in range(len(self._workers), count)]
        return self._workers[:count]

    def stop(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Keeps the workers until the outermost such block ends, or any of them fails."""
        self._users += 1
        try:
            yield
        except BaseException:
            self.stop()
            raise
        finally:
            self._users -= 1
            if not self._users:
                self.stop()
