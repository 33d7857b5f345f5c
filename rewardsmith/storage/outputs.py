"""Writes a command's results into a folder that may also hold the user's files.

A hidden list in the folder records each file that the command wrote, with a digest. Only a file
that still matches the list is replaced or removed, and no link is followed.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from rewardsmith.errors import InputError
from rewardsmith.storage import files
from rewardsmith.storage.jobs import Job, Spread, in_turn

FileContent = bytes | BaseModel | Callable[[str], object] | Job | None
"""A file's bytes, a model to save as JSON, a function that writes to a URL, a job that writes the
file, or None for no file."""
Digests = dict[str, str | None]
"""Each file's digest, by its path in the folder. None if it is not known."""

# Of a larger file only this much of each end is read, as a clean copy can have many gigabytes.
_END_BYTES = 4 << 20


def _digest(url: str) -> str:
    with files.open_read(url, files.GLANCE) as file:
        state, size = hashlib.sha256(file.read(_END_BYTES)), file.seek(0, os.SEEK_END)
        file.seek(min(size, max(size - _END_BYTES, _END_BYTES)))
        state.update(file.read())
    return f"{size}:{state.hexdigest()[:32]}"


def _is_file(url: str) -> bool:
    system, path = files.filesystem(url)
    return bool(system.isfile(path))


def _encoded(content: FileContent) -> FileContent:
    if isinstance(content, BaseModel):
        return files.json_text(content.model_dump(mode="json")).encode()
    return content


def _holds(url: str, content: FileContent) -> bool:
    if not files.exists(url):
        return content is None
    return isinstance(content := _encoded(content), bytes) and files.read_bytes(url) == content


def _put(url: str, content: FileContent) -> None:
    if isinstance(content := _encoded(content), bytes):
        files.write_bytes(url, content)
    elif callable(content):
        content(url)
    elif content is None:
        files.remove(url)


@dataclass(frozen=True)
class OutputFolder:
    """The `--out` of one command."""

    url: str
    command: str
    summary: str
    """The JSON file that is written last, so that a folder which has it is complete."""
    unlisted: Callable[[str, dict[str, Any]], Iterable[str]]
    """Names the command's files in a folder with no list, from its URL and its summary."""

    def path(self, name: str) -> str:
        return files.join(self.url, name)

    def subfolder(self, name: str) -> str:
        """Returns the URL of a folder within this one, and refuses one that lies behind a link."""
        if link := self._link_to(name):
            raise self._refusal(link, "is a link")
        return self.path(name)

    def listed(self) -> Digests:
        """Returns what the command last wrote. No path leads out, even in a stranger's folder."""
        with files.checking_address(self.url):
            found = files.read_json_or_none(self._list)
            if not isinstance(found, dict):
                stored = files.read_json_or_none(self.path(self.summary))
                summary = stored if isinstance(stored, dict) else {}
                found = dict.fromkeys(self.unlisted(self.url, summary))
        return {name: found[name] for name in found if not {"", ".."} & set(name.split("/"))}

    def covers(self, names: Collection[str], url: str) -> bool:
        """Says whether a URL is one of these files or folders or lies in one, even by a link."""
        pairs = [(self.url, url)]
        if files.is_local(self.url) and files.is_local(url):
            pairs.append((os.path.realpath(self.url), os.path.realpath(url)))
        return any(
            f"{path}/".startswith(f"{root}/{name}/") for root, path in pairs for name in names
        )

    def require_apart(self, names: Collection[str], inputs: Iterable[str]) -> None:
        """Refuses an input that writing these files or folders would replace."""
        for path in inputs:
            if self.covers(names, files.absolute(path)):
                raise InputError(f"{path} would be replaced by the results. Choose another --out.")

    def may_write(self, name: str) -> bool:
        """Says whether a file is absent, or is as the command left it."""
        return self._is_free(name, self.listed())

    def check(self, names: Iterable[str]) -> None:
        """Refuses if writing these would replace something of the user's, or go through a link."""
        with files.checking_address(self.url):
            if _is_file(self.url):
                raise InputError(f"{self.url} is a file. Give a folder as --out.")
            listed = self.listed()
            for name in (name for name in names if not self._is_free(name, listed)):
                if link := self._link_to(name):
                    raise self._refusal(link, "is a link")
                if name in listed:
                    raise self._refusal(name, f"has changed since `{self.command}` wrote it")
                raise self._refusal(name, f"no `{self.command}` wrote")

    def replace(self, contents: Mapping[str, FileContent], spread: Spread = in_turn) -> None:
        """Removes the command's earlier results, and writes these."""
        self.check(contents)
        with files.checking_address(self.url):
            self.clear()
        self.update(contents, spread=spread)

    def update(
        self,
        contents: Mapping[str, FileContent],
        *,
        keep_summary: bool = False,
        spread: Spread = in_turn,
    ) -> None:
        """Writes these files, the summary last, and leaves the command's others in place.

        The old summary is removed first, unless `keep_summary` says that a rerun needs it.
        """
        self.check(contents)
        if all(_holds(self.path(name), content) for name, content in contents.items()):
            return
        with files.checking_address(self.url):
            kept = self._with_digests(self.listed())
            # Listed before they are written, so that the next run knows what a killed one left.
            files.write_json(self._list, kept | dict.fromkeys(contents))
            if self.summary in contents and not keep_summary:
                files.remove(self.path(self.summary))
        try:
            spread("write", [job for job in contents.values() if isinstance(job, Job)])
            for name in sorted(contents, key=lambda name: name == self.summary):
                _put(self.path(name), contents[name])
        finally:
            with suppress(OSError):  # then the list above stands
                files.write_json(self._list, self._with_digests(kept | dict.fromkeys(contents)))

    def clear(self) -> None:
        """Removes the command's files, the summary first. Those that have changed stay."""
        listed = self.listed()
        for name in dict.fromkeys([self.summary, *listed]):
            if self._is_ours(name, listed):
                files.remove(self.path(name))
        inner = {str(step) for name in listed for step in PurePosixPath(name).parents[:-1]}
        for name in sorted(inner, reverse=True) if files.is_local(self.url) else ():
            if not self._link_to(name):
                files.remove_partial(self.path(name))
                with suppress(OSError):  # it holds something of the user's
                    os.rmdir(self.path(name))
        files.remove_partial(self.url)
        files.remove(self._list)

    @property
    def _list(self) -> str:
        return self.path(f".{self.command}-files.json")

    def _link_to(self, name: str) -> str | None:
        """Returns the first link on the way to a path in the folder."""
        steps = [*map(str, reversed(PurePosixPath(name).parents[:-1])), name]
        linked = (step for step in steps if os.path.islink(self.path(step)))
        return next(linked, None) if files.is_local(self.url) else None

    def _is_ours(self, name: str, listed: Digests) -> bool:
        if name not in listed or self._link_to(name) or not _is_file(self.path(name)):
            return False
        return listed[name] is None or listed[name] == _digest(self.path(name))

    def _is_free(self, name: str, listed: Digests) -> bool:
        is_absent = not self._link_to(name) and not files.exists(self.path(name))
        return is_absent or self._is_ours(name, listed)

    def _with_digests(self, listed: Digests) -> Digests:
        """Fills in the missing digests, so that a later edit is noticed. Absent files drop out."""
        known = (name for name in listed if listed[name] or self._is_ours(name, listed))
        return {name: listed[name] or _digest(self.path(name)) for name in known}

    def _refusal(self, name: str, cause: str) -> InputError:
        return InputError(
            f"{self.url} already has '{name}', which {cause}. It was left alone. "
            "Move it away, or choose another --out."
        )
