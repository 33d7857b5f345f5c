"""Calls the user's own code, which a recipe may name and a data file never can."""

import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from rewardsmith.errors import InputError, first_line
from rewardsmith.models.blocking import outside_loop
from rewardsmith.models.user_code import imported
from rewardsmith.storage import files


def version(path: str, folder: str) -> str | None:
    """Hashes the named module's file, so that editing it repeats the stages that use it."""
    imported(path, folder)
    return _digest(sys.modules[path.partition(":")[0]])


@cache  # an installed module is not imported again after an edit, so its first digest stands
def _digest(module: ModuleType) -> str | None:
    file = getattr(module, "__file__", None)
    return files.sha256(file) if file else None


def called(path: str, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Calls the user's function, and turns its exception into a short error."""
    try:
        with outside_loop():  # it may start one of its own
            return function(*arguments, **options)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} raised {type(error).__name__}: {first_line(error)}. Correct it and run the "
            "command again; --debug shows the traceback."
        ) from error


def verdict(path: str, function: Callable[..., Any], /, *args: Any, **options: Any) -> bool | None:
    result = called(path, function, *args, **options)
    if not isinstance(result, bool | np.bool_ | None):
        raise InputError(f"{path} returned {result!r:.40}. Return True, False, or None if unsure.")
    return None if result is None else bool(result)
