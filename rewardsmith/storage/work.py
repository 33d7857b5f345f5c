"""Opens a work folder: stages, staged inputs, indexes and model caches, safe to reuse."""

import os
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Self

from rewardsmith.errors import InputError
from rewardsmith.storage import files, leases

FORMAT_VERSION = 1
# All else in a work folder has a digest in its name, which no file of the user's would.
_REPLACED = {"work.json", "ledger.json"}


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

    def held(self, note: Callable[[str], None]) -> AbstractContextManager[None]:
        """Keeps other runs out of the folder, as two at once would pay for the same calls."""
        return leases.holding(self.url, self.lease, note)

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
