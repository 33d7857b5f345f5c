"""Notices that an input changed during a run, whose results would then describe no one file."""

import os
from dataclasses import dataclass
from typing import Self

from rewardsmith.errors import InputError, RunInterrupted
from rewardsmith.schemas.source import HUB_PREFIX
from rewardsmith.sources.locate import Location
from rewardsmith.storage import files


def _stamp(location: Location) -> object:
    if location.snapshot:
        return location.snapshot.digest
    place = location.url.removeprefix(HUB_PREFIX) if location.source.on_hub else location.url
    try:
        if not location.source.on_hub:
            return files.stamp(place)
        names = files.visible_files(place) if os.path.isdir(place) else ()
        return tuple((name, files.stamp(files.join(place, name))) for name in names)
    except FileNotFoundError as error:
        if files.is_local(place):
            return None
        raise RunInterrupted(  # over HTTP, any failure looks like this
            f"{location.name} is gone, or its server fails. Check it, then run the command again."
        ) from error


@dataclass(frozen=True)
class Version:
    """An input as it was when the run first looked."""

    location: Location
    stamp: object

    @classmethod
    def of(cls, location: Location) -> Self:
        return cls(location, _stamp(location))

    def require_same(self) -> None:
        if _stamp(self.location) != self.stamp:
            raise InputError(
                f"{self.location.name} changed while it was being read. Run the command again "
                "when nothing writes to it."
            )
