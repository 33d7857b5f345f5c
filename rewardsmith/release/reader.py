"""Opening a release, in a folder, at a URL or on the Hub."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa
from pydantic import ValidationError

from rewardsmith.errors import InputError, first_line
from rewardsmith.release.hub import download
from rewardsmith.release.layout import (
    CONFIG_OF_FOLDER,
    DATA_FILE,
    MANIFEST,
    REMOVED,
)
from rewardsmith.schemas import arrow
from rewardsmith.schemas.manifest import FORMAT_VERSION, Manifest, Removal
from rewardsmith.schemas.records import Drop, Item, Needle
from rewardsmith.schemas.settings import describe
from rewardsmith.storage import files

Place = str | os.PathLike[str]
_RESTORE = "Restore it from a copy, or build its recipe again with another --out."
_WITHDRAWN = ("contaminated", "suspect", "erratum", "disputed")


@dataclass(frozen=True)
class Part:
    """One Parquet file. It is read when needed, so that only one is in memory."""

    config: str
    split: str
    read: Callable[[], pa.Table]


@dataclass(frozen=True)
class Release:
    url: str
    name: str
    """What messages call it: the place as it was given."""
    manifest: Manifest

    @classmethod
    def open(cls, place: Place) -> Self:
        """A folder, an fsspec URL, or `hf:OWNER/NAME` with an optional `@REVISION`."""
        name = os.fspath(place)
        url = download.readable(name)
        with files.checking_address(name):
            if not files.exists(files.join(url, MANIFEST)):
                raise InputError(
                    f"{name} is not a release, as it has no {MANIFEST}. "
                    "Name a folder such as releases/NAME/1.0.0, or hf:OWNER/NAME@1.0.0."
                )
            stored = files.read_json_or_none(files.join(url, MANIFEST))
        return cls(url, name, _manifest(stored, name))

    def path(self, name: str) -> str:
        return files.join(self.url, name)

    def damage(self, name: str) -> str | None:
        """How a listed file differs from what was published, if it does."""
        if not files.exists(self.path(name)):
            return "is missing"
        is_whole = files.sha256(self.path(name)) == self.manifest.files[name]
        return None if is_whole else "has changed since it was published"

    def _intact(self, name: str) -> str:
        if damage := self.damage(name):
            raise InputError(f"{self.name}: {name} {damage}. {_RESTORE}")
        return self.path(name)

    def bytes(self, name: str) -> bytes:
        """Empty for a file that the release does not list."""
        return files.read_bytes(self._intact(name)) if name in self.manifest.files else b""

    def text(self, name: str) -> str:
        return self.bytes(name).decode()

    def _table(self, name: str) -> pa.Table:
        try:
            return files.read_table(self._intact(name))
        except pa.ArrowException as error:
            raise InputError(
                f"{self.name}: cannot read {name}: {first_line(error)}. {_RESTORE}"
            ) from error

    def parts(self, config: str | None = None) -> list[Part]:
        found = (DATA_FILE.fullmatch(name) for name in sorted(self.manifest.files))
        return [
            Part(CONFIG_OF_FOLDER[name[1]], name[2], partial(self._table, name[0]))
            for name in found
            if name and config in (None, CONFIG_OF_FOLDER[name[1]])
        ]

    def items(self, config: str = "default") -> Iterator[tuple[str, Item]]:
        """Each row with its split. Those of a needle config are `Needle`s."""
        record = Item if config == "default" else Needle
        for part in self.parts(config):
            yield from ((part.split, item) for item in arrow.from_table(record, part.read()))

    def removals(self) -> list[Removal]:
        return [Removal.model_validate_json(line) for line in self.bytes(REMOVED).splitlines()]

    def withdrawn(self, *, haystacks: bool = False) -> dict[str, Drop]:
        """By prompt id, what leaks, errata and reviews took out of this version or earlier."""
        return {
            one.prompt_id: Drop(one.reason, one.evidence)
            for one in self.removals()
            if one.reason in _WITHDRAWN and one.is_haystack == haystacks
        }


def _manifest(stored: object, name: str) -> Manifest:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format {version}, and this version of Rewardsmith reads up to format "
            f"{FORMAT_VERSION}. Upgrade Rewardsmith."
        )
    try:
        return Manifest.model_validate(stored)
    except ValidationError as error:
        cause = describe(error).splitlines()[0] if stored else "it is not JSON"
        raise InputError(
            f"{name}: {MANIFEST} is not a Rewardsmith manifest ({cause}). Restore that file."
        ) from None


def require_outside_releases(*places: Place | None) -> None:
    """Refuse to write where a file would become part of a published version."""
    for place in filter(None, places):
        url = files.absolute(place)
        url, inner = os.path.realpath(url) if files.is_local(url) else url, None
        while url != inner and not url.endswith((":", ":/", "//")):
            stored = None
            with suppress(Exception):  # a store may forbid reading above the user's own prefix
                stored = files.read_json_or_none(files.join(url, MANIFEST))
            if isinstance(stored, dict) and {"content_digest", "format_version"} <= stored.keys():
                raise InputError(
                    f"{os.fspath(place)} is within the release {url}, which never changes. "
                    "Choose a place elsewhere."
                )
            url, inner = files.parent(url), url
