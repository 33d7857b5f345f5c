"""Imports the user's code that a recipe or a command names, and reports its errors in one line."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from rewardsmith.errors import InputError, first_line
from rewardsmith.models.remote.failures import RequestFailed


class _Source(NamedTuple):
    """The file of a module that was imported from a user's folder, as it was then."""

    folder: Path
    file: Path
    content: bytes

    def is_edited(self) -> bool:
        return not self.file.is_file() or self.file.read_bytes() != self.content


_sources: dict[str, _Source] = {}
_added_folders: list[str] = []


def is_in(folder: str, path: str) -> bool:
    """Says whether a folder holds the module or package of `[py:]module:name`."""
    package = os.path.join(folder, path.split(":")[-2].partition(".")[0])
    return os.path.isfile(f"{package}.py") or os.path.isdir(package)


def imported(path: str, folder: str = "") -> Any:
    """Returns `[py:]module:name`, from the installed packages or else from `folder`.

    The default is the current folder. Modules from a folder are imported afresh after an edit, or
    when another folder is asked for one of their names, so that a notebook never runs old code.
    """
    (module, name), root = path.split(":")[-2:], Path(os.path.abspath(folder))
    package = module.partition(".")[0]
    is_elsewhere = (folder or is_in(str(root), path)) and any(
        known.partition(".")[0] == package and source.folder != root
        for known, source in _sources.items()
    )
    if is_elsewhere or any(map(_Source.is_edited, _sources.values())):
        _forget()
    invalidate_caches()
    # Python takes bytecode for current if an edit keeps the file's size and second.
    before, usual, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        # Only if needed, or any library's optional import could run a file from that folder.
        if not (module in sys.modules or str(root) in sys.path or find_spec(package)):
            sys.path.append(str(root))
            _added_folders.append(str(root))
        return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        place = "beside the recipe" if folder else "in the current folder"
        raise InputError(
            f"Cannot import {path}: {first_line(error)}. Put the module {place}, or install it "
            "wherever the command runs."
        ) from error
    finally:
        sys.dont_write_bytecode = usual
        for added in sys.modules.keys() - before:
            stem = root.joinpath(*added.split("."))
            for file in (stem.with_suffix(".py"), stem / "__init__.py"):
                if str(file) == getattr(sys.modules[added], "__file__", None):
                    _sources[added] = _Source(root, file, file.read_bytes())


def _forget() -> None:
    while _sources:
        sys.modules.pop(_sources.popitem()[0], None)
    sys.path[:] = [entry for entry in sys.path if entry not in _added_folders]
    _added_folders.clear()


@contextmanager
def running(name: str, task: str) -> Iterator[None]:
    """Turns an exception in the user's code into a short error, or into a failure to retry."""
    try:
        yield
    except (ConnectionError, TimeoutError) as error:
        timed_out = isinstance(error, TimeoutError)
        raise RequestFailed(0, first_line(error), timed_out=timed_out) from error
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{name} raised {type(error).__name__} {task}: {first_line(error)}. Correct it. On "
            "the command line, --debug shows the traceback."
        ) from error
