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
    """A module that was imported from a user's folder, with what its file held then."""

    folder: str
    content: bytes | None


_sources: dict[str, _Source] = {}
_added_folders: list[str] = []


def file_in(folder: str, module: str) -> Path | None:
    """Returns the file that a folder has for a module or a package, if it has one."""
    stem = Path(os.path.abspath(folder), *module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


def _source(folder: str, module: str) -> _Source:
    file = file_in(folder, module)
    return _Source(folder, file.read_bytes() if file else None)


def _came_from(folder: str, module: str) -> bool:
    """Says whether a loaded module is a folder's file, or a subfolder with no `__init__.py`."""
    loaded = sys.modules.get(module)
    places = [getattr(loaded, "__file__", None), *getattr(loaded, "__path__", ())]
    stem = os.path.join(folder, *module.split("."))
    return stem in places or f"{stem}.py" in places


def imported(path: str, folder: str = "") -> Any:
    """Returns `[py:]module:name`, from the installed packages or else from a recipe's `folder`.

    The default is the current folder. Modules from a folder are imported afresh after an edit, or
    when another folder has their name, so that a notebook never runs old code.
    """
    (module, name), root = path.split(":")[-2:], os.path.abspath(folder)
    package, is_here = module.partition(".")[0], file_in(root, module)
    if folder and module not in _sources and _came_from(root, module):
        del sys.modules[module]  # the caller imported it, and may have edited it since
    foreign = (known for known, source in _sources.items() if source.folder != root)
    is_taken = any(file_in(root, known) or (folder and known == module) for known in foreign)
    is_edited = any(source != _source(source.folder, known) for known, source in _sources.items())
    if is_edited or is_taken:
        _forget()
    invalidate_caches()
    # Python takes bytecode for current if an edit keeps the file's size and second.
    before, usual, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        # Only if needed, or any library's optional import could run a file from that folder.
        if is_here and root not in sys.path and not _is_installed(package):
            sys.path.append(root)
            _added_folders.append(root)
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
            if _came_from(root, added):
                _sources[added] = _source(root, added)


def _is_installed(package: str) -> bool:
    """Says whether Python can import a package already. A mere folder of its name is none."""
    spec = find_spec(package)
    return bool(spec and spec.origin)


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
