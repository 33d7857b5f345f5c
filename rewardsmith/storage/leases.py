"""Allows one run at a time in a folder, also on an object store, which has no locks.

A run writes a lease and then looks for others, so of two that start together at least one sees
the other. It rewrites its lease as it goes. One that stands still is a dead run's: that test
compares no clocks.
"""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from rewardsmith.errors import RunInterrupted
from rewardsmith.storage import files

_BEAT, _SILENCE = 2.0, 20.0  # seconds
_LEASE = re.compile("[0-9a-f]{32}")


class Taken(Exception):
    """Another run is alive in the folder."""


def _others(lease: str) -> dict[str, bytes]:
    """Reads the other leases in the folder, by their URLs."""
    found = {}
    names = filter(_LEASE.fullmatch, files.names_in(files.parent(lease)))
    for name in set(names) - {files.basename(lease)}:
        url = files.join(files.parent(lease), name)
        with suppress(FileNotFoundError):
            found[url] = files.read_bytes(url)
    return found


def _require_dead(lease: str, others: dict[str, bytes], note: Callable[[str], None]) -> None:
    note(f"Another run has been here. Waiting up to {_SILENCE:.0f} seconds to see if it is alive.")
    deadline = time.monotonic() + _SILENCE
    while others and time.monotonic() < deadline:
        time.sleep(_BEAT / 2)
        now = _others(lease)
        if any(now[url] != beat for url, beat in others.items() if url in now):
            raise Taken
        others = {url: beat for url, beat in others.items() if url in now}


def _renew(lease: str, ended: threading.Event) -> None:
    for beat in count(1):
        if ended.wait(_BEAT):
            return
        with suppress(Exception):  # the run itself will meet a fault that lasts
            if files.exists(lease):
                files.write_bytes(lease, b"%d" % beat)


@contextmanager
def holding(lease: str, note: Callable[[str], None], *, is_alone: bool) -> Iterator[None]:
    """Holds a lease. `is_alone` says that a real lock has shown every other run to be dead."""
    ended = threading.Event()
    renewing = threading.Thread(target=_renew, args=(lease, ended), daemon=True)
    files.write_bytes(lease, b"0")
    renewing.start()
    try:
        others = _others(lease)
        if others and not is_alone:
            _require_dead(lease, others, note)
        for url in others:
            files.remove(url)
        if others and not is_alone:
            time.sleep(_BEAT)  # for the dead run's workers to notice
        yield
    finally:
        ended.set()
        renewing.join(_BEAT)
        with suppress(Exception):  # a lease that stays only makes the next run wait
            files.remove(lease)


class LeaseCheck:
    """Stops a cluster's workers, which outlive their driver, from paying beside the next run."""

    def __init__(self, lease: str | None) -> None:
        self._lease, self._checked = lease, -math.inf

    def check(self) -> None:
        """Raises if the run that this work belongs to has ended or been replaced."""
        if self._lease and time.monotonic() - self._checked > _BEAT / 2:
            self._checked = time.monotonic()
            if not files.exists(self._lease):
                raise RunInterrupted(
                    "Another run has taken over the work folder. Wait for it, then run this again."
                )
