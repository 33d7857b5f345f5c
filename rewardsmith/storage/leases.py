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
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import filelock

from rewardsmith.errors import InputError, RunInterrupted
from rewardsmith.storage import files

BEAT, SILENCE = 2.0, 20.0  # seconds
_LEASE = re.compile("[0-9a-f]{32}")


def _taken(folder: str) -> RunInterrupted:
    return RunInterrupted(
        f"Another run is using {folder}. Wait for it to end, then run this again."
    )


def _lock(path: str, stack: ExitStack) -> bool:
    """Locks a file until the stack closes. Returns False on a file system that has no locks."""
    # A soft lock would outlive a killed run, where a lease does not.
    lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False, preserve_lock_file=True)
    try:
        stack.enter_context(lock)
    except (filelock.Timeout, PermissionError):
        raise
    except OSError:
        return False
    return True


def _others(lease: str) -> dict[str, bytes]:
    """Reads the other leases in the folder, by their URLs."""
    found = {}
    names = filter(_LEASE.fullmatch, files.names_in(files.parent(lease)))
    for name in set(names) - {files.basename(lease)}:
        url = files.join(files.parent(lease), name)
        with suppress(FileNotFoundError):
            found[url] = files.read_bytes(url)
    return found


def _is_any_alive(lease: str, others: dict[str, bytes]) -> bool:
    deadline = time.monotonic() + SILENCE
    while others and time.monotonic() < deadline:
        time.sleep(BEAT / 2)
        now = _others(lease)
        if any(now[url] != beat for url, beat in others.items() if url in now):
            return True
        others = {url: beat for url, beat in others.items() if url in now}
    return False


def _renew(lease: str, ended: threading.Event) -> None:
    for beat in count(1):
        if ended.wait(BEAT):
            return
        with suppress(Exception):  # the run itself will meet a fault that lasts
            if files.exists(lease):
                files.write_bytes(lease, b"%d" % beat)


@contextmanager
def _renewed(lease: str) -> Iterator[None]:
    ended = threading.Event()
    renewing = threading.Thread(target=_renew, args=(lease, ended), daemon=True)
    files.write_bytes(lease, b"0")
    renewing.start()
    try:
        yield
    finally:
        ended.set()
        renewing.join(BEAT)
        with suppress(Exception):  # a lease that stays only makes the next run wait
            files.remove(lease)


@contextmanager
def holding(folder: str, lease: str, note: Callable[[str], None]) -> Iterator[None]:
    """Holds a lease in a folder. Where a real lock can be had, it shows other runs to be dead."""
    with ExitStack() as stack:
        try:
            is_locked = files.is_local(folder) and _lock(files.join(folder, "lock"), stack)
            stack.enter_context(_renewed(lease))
        except filelock.Timeout:
            raise _taken(folder) from None
        except PermissionError:
            raise InputError(
                f"Cannot write to {folder}. Choose a --work or --out where you can."
            ) from None
        others = _others(lease)
        if must_wait := others and not is_locked:
            note(f"Another run was here. Waiting up to {SILENCE:.0f} seconds to see if it lives.")
            if _is_any_alive(lease, others):
                raise _taken(folder)
        for url in others:
            files.remove(url)
        if must_wait:
            time.sleep(BEAT)  # for the dead run's workers to notice
        yield


class LeaseCheck:
    """Stops a cluster's workers, which outlive their driver, from paying beside the next run."""

    def __init__(self, lease: str | None) -> None:
        self._lease, self._checked = lease, -math.inf

    def check(self) -> None:
        """Raises if the run that this work belongs to has ended or been replaced."""
        if self._lease and time.monotonic() - self._checked > BEAT / 2:
            self._checked = time.monotonic()
            if not files.exists(self._lease):
                raise RunInterrupted(
                    "Another run has taken over the work folder. Wait for it, then run this again."
                )
