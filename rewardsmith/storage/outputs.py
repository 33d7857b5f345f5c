"""A command's files in a folder that may also hold the user's. Only its own are ever replaced."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from rewardsmith.errors import InputError
from rewardsmith.storage import files

Marks = dict[str, str | None]
"""By a file's path in the folder: what tells its content from any other, or None if unknown."""

# Of a larger file only this much of each end is read, as a clean copy can have many gigabytes.
_END_BYTES = 4 << 20


def _mark(url: str) -> str:
    with files.open_read(url) as file:
        state, size = hashlib.sha256(file.read(_END_BYTES)), file.seek(0, os.SEEK_END)
        file.seek(min(size, max(size - _END_BYTES, _END_BYTES)))
        state.update(file.read())
    return f"{size}:{state.hexdigest()[:32]}"


def link_in(folder: str, name: str) -> str | None:
    """The first link on the way from a folder to a path within it."""
    steps = [*map(str, reversed(PurePosixPath(name).parents[:-1])), name]
    linked = (step for step in steps if os.path.islink(files.join(folder, step)))
    return next(linked, None) if files.is_local(folder) else None


@dataclass(frozen=True)
class Outputs:
    folder: str
    command: str
    unlisted: Callable[[str], Iterable[str]]
    """Tells the command's files from its results, in a folder that has no list of them."""

    @property
    def _list(self) -> str:
        return files.join(self.folder, f".{self.command}-files.json")

    def listed(self) -> Marks:
        """What the command last wrote. The folder may be a stranger's, so no path leads out."""
        with files.checking_address(self.folder):
            marks = files.read_json_or_none(self._list)
            if not isinstance(marks, dict):
                marks = dict.fromkeys(self.unlisted(self.folder))
        return {n: mark for n, mark in marks.items() if not {"", ".."} & set(n.split("/"))}

    def _is_ours(self, name: str, marks: Marks) -> bool:
        system, path = files.filesystem(url := files.join(self.folder, name))
        if name not in marks or link_in(self.folder, name) or not system.isfile(path):
            return False
        return marks[name] in (None, _mark(url))

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing these would replace something of the user's, or go through a link."""
        marks = self.listed()
        for name in names:
            with files.checking_address(self.folder):
                link, url = link_in(self.folder, name), files.join(self.folder, name)
                if not link and (not files.exists(url) or self._is_ours(name, marks)):
                    continue
            if link:
                cause = "is a link"
            elif name in marks:
                cause = f"has changed since `{self.command}` wrote it"
            else:
                cause = f"no `{self.command}` wrote"
            raise InputError(
                f"{self.folder} already has '{link or name}', which {cause}. It was left alone. "
                "Move it away, or choose another --out."
            )

    def clear(self, names: Iterable[str] = ()) -> None:
        """Remove the command's files, starting with `names`. Changed ones stay."""
        marks = self.listed()
        for name in dict.fromkeys([*names, *marks]):
            if self._is_ours(name, marks):
                files.remove(files.join(self.folder, name))
        inner = {str(step) for name in marks for step in PurePosixPath(name).parents[:-1]}
        for name in sorted(inner, reverse=True) if files.is_local(self.folder) else ():
            if not link_in(self.folder, name):
                files.remove_partial(files.join(self.folder, name))
                with suppress(OSError):  # it holds something of the user's
                    os.rmdir(files.join(self.folder, name))
        files.remove_partial(self.folder)
        files.remove(self._list)

    @contextmanager
    def replacing(self, names: Sequence[str], *, keep_others: bool = False) -> Iterator[None]:
        """For a block that writes some of `names`. The one that marks the results whole is last."""
        self.check(names)
        kept = self.listed() if keep_others else {}
        with files.checking_address(self.folder):
            if not keep_others:
                self.clear(names[-1:])
            # Listed before they are written, so that the next run knows what a killed one left.
            files.write_json(self._list, kept | dict.fromkeys(names))
        try:
            yield
        finally:
            with suppress(OSError):  # then the list above stands
                urls = {name: files.join(self.folder, name) for name in names}
                written = {name: _mark(url) for name, url in urls.items() if files.exists(url)}
                files.write_json(self._list, kept | written)
