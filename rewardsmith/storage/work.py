"""The work folder: stages, staged inputs, indexes and model caches, all safe to reuse."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Self

import filelock

from rewardsmith.errors import InputError, RunInterrupted
from rewardsmith.storage import files, leases
from rewardsmith.storage.shards import Stage
from rewardsmith.text.hashing import digest

FORMAT_VERSION = 1
# All else in a work folder has a digest in its name, which no file of the user's would.
_REPLACED = {"work.json", "ledger.json"}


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


@dataclass(frozen=True)
class WorkFolder:
    url: str
    borrowed_cache: str | None = None
    """Another work folder's cache, for a run that repeats every stage and no model call."""
    run: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)

    @classmethod
    def open(cls, url: str | os.PathLike[str], *, create: bool = True) -> Self:
        work = cls(files.absolute(url))
        with files.checking_address(url):
            about = files.read_json_or_none(work.path("work.json"))
            if about is None and create:
                present = set(files.names_in(work.url))
                if not present & {"stages", "cache"} and (theirs := sorted(present & _REPLACED)):
                    raise InputError(
                        f"{url} is not a work folder, and has a {theirs[0]} of its own. Choose "
                        "another --work."
                    )
                files.write_json(work.path("work.json"), {"format_version": FORMAT_VERSION})
                return work
        if not isinstance(about, dict):
            raise InputError(f"{url} is not a work folder. A build prints where its own is.")
        if about.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{url} has format {about.get('format_version')}, and this version of Rewardsmith "
                f"reads format {FORMAT_VERSION}. Upgrade Rewardsmith."
            )
        return work

    @contextmanager
    def held(self, note: Callable[[str], None]) -> Iterator[None]:
        """Keeps other runs out of the folder, as two at once would pay for the same calls."""
        with ExitStack() as stack:
            try:
                is_alone = files.is_local(self.url) and _lock(self.path("lock"), stack)
                stack.enter_context(leases.holding(self.lease, note, is_alone=is_alone))
            except (filelock.Timeout, leases.Taken):
                raise RunInterrupted(
                    f"Another run is using {self.url}. Wait for it to end, then run this again."
                ) from None
            except PermissionError:
                raise InputError(
                    f"Cannot write to {self.url}. Choose a --work or --out where you can."
                ) from None
            yield

    def require_held(self) -> None:
        """Stops a run that was suspended and taken for dead. Call it before writing results."""
        leases.LeaseCheck(self.lease).check()

    @property
    def lease(self) -> str:
        """The file that exists for as long as this run holds the folder."""
        return self.path("leases", self.run)

    def path(self, *names: str) -> str:
        return files.join(self.url, *names)

    @property
    def cache(self) -> str:
        return self.borrowed_cache or self.path("cache")

    def stage(self, name: str, *depends_on: object) -> Stage:
        fingerprint = digest(name, *depends_on)
        return self.stage_at(name, fingerprint)

    def stage_at(self, name: str, fingerprint: str) -> Stage:
        return Stage(name, self.path("stages", f"{name}-{fingerprint[:16]}"), fingerprint)
