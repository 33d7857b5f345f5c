"""The failures that a user is told about in a short message, each with its exit status."""

import errno
import os
import re
from collections.abc import Iterable
from difflib import get_close_matches

_KEPT, _DEBUG = "Finished work is kept.", "--debug shows the traceback."
_BAD_PLACE = (
    errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.ENOTDIR, errno.EISDIR,
    errno.ENOTEMPTY, errno.ENAMETOOLONG, errno.ELOOP, errno.EFBIG, errno.EINVAL, errno.ENOENT,
)  # fmt: skip
# Exceptions of networks, stores, clusters and memory, by name. Others follow from the input.
_PASSING = re.compile(
    r"[Cc]onnect|Timeout|Memory|Pipe|Socket|Rpc|Rendezvous|Comm(?!and)|Killed|Cancel|Protocol|"
    r"Payload|Incomplete|Stream|HTTP|Http|(OS|IO|Client|Response|Read|Write|SSL)Error"
)
_PASSING_CAUSE = re.compile(
    r"out of memory|can't allocate|can't start new thread|disconnected|[Ss]tate:? [A-Z]{4}"
)


class RewardsmithError(Exception):
    """A failure whose message names the cause and the remedy."""

    exit_status = 2


class CheckFailed(RewardsmithError):
    """The run worked, and a check on its result did not pass."""

    exit_status = 1


class InputError(RewardsmithError, ValueError):
    """A file, recipe or argument cannot be used."""

    exit_status = 2


class RunInterrupted(RewardsmithError):
    """A fault stopped the run. Repeating the command resumes it."""

    exit_status = 3


def first_line(error: BaseException, limit: int = 200) -> str:
    """Returns enough of a library's error to quote in one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:limit].rstrip(". ") if lines else type(error).__name__


def _says(fault: str, codes: Iterable[int]) -> bool:
    return any(os.strerror(code) in fault for code in codes)


def is_full_disk(fault: str) -> bool:
    return _says(fault, (errno.ENOSPC, errno.EDQUOT))


def unforeseen(fault: str, where: str = "") -> RewardsmithError:
    """Turns another library's exception into one of ours, by whether a rerun can get past it.

    `fault` is "Type: message", since text is all that some runners send back.
    """
    said, name = f"{where}{fault.rstrip('.')}.", fault.partition(":")[0]
    if is_full_disk(fault):
        return RunInterrupted(f"{said} {_KEPT} Free some disk space, then run the command again.")
    if _says(fault, _BAD_PLACE) or name == "PermissionError":
        return InputError(f"{said} Check that path and your access to it, or choose another.")
    if _PASSING.search(name) or _PASSING_CAUSE.search(fault) or not name.isidentifier():
        return RunInterrupted(f"{said} {_KEPT} Run the command again. {_DEBUG}")
    return RewardsmithError(f"{said} Repeating the command is unlikely to help. {_KEPT} {_DEBUG}")


def choices(given: str, known: Iterable[str]) -> str:
    """Suggests the likely name in place of an unknown one, or else lists them all."""
    names = list(known)
    close = get_close_matches(given, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."
