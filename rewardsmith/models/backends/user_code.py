"""Imports what `py:MODULE:NAME` names, and reports its errors in one line."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rewardsmith.errors import InputError, first_line
from rewardsmith.models.remote.failures import RequestFailed

_sources: dict[str, tuple[str, bytes | None]] = {}
"""Each module that was imported from the current folder: its relative path, and its content."""


def imported(model: str) -> Any:
    """Returns the object, from the installed packages or else from the current folder.

    Modules that came from that folder are imported afresh if one has been edited, so that a
    notebook does not go on running the old code.
    """
    _, module, name = model.split(":")
    if any(_content(path) != content for path, content in _sources.values()):
        while _sources:
            sys.modules.pop(_sources.popitem()[0], None)
    invalidate_caches()
    # Python takes bytecode for current if an edit keeps the file's size and second.
    before, usual, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        # Only if needed, or any library's optional import could run a file from that folder.
        if not (module in sys.modules or "" in sys.path or find_spec(module.partition(".")[0])):
            sys.path.append("")
        return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {model}: {first_line(error)}. Put the module in the current folder, "
            "or install it wherever the command runs."
        ) from error
    finally:
        sys.dont_write_bytecode = usual
        for added in sys.modules.keys() - before:
            for path in (added.replace(".", os.sep) + end for end in (".py", "/__init__.py")):
                if os.path.abspath(path) == getattr(sys.modules[added], "__file__", None):
                    _sources[added] = path, _content(path)


def _content(path: str) -> bytes | None:
    return Path(path).read_bytes() + os.getcwdb() if os.path.isfile(path) else None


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
            f"{name} raised {type(error).__name__} {task}: {first_line(error)}. Correct it; "
            "--debug shows the traceback."
        ) from error
