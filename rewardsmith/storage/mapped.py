"""Keeps large arrays in files that all the processes of a machine map, and so hold only once.

A value is a named tuple whose fields are arrays, or further such tuples.
"""

import ctypes
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
import pyarrow as pa
from filelock import FileLock

from rewardsmith.storage import files, sealed

T = TypeVar("T", bound=tuple[Any, ...])
KEPT = 3
"""How many values a folder keeps. The one that was used longest ago goes first."""
_CHECKSUMS = "checksums.json"


def _arrays(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    for name, field in value._asdict().items():
        if isinstance(field, tuple):
            yield from _arrays(field, f"{path}{name}.")
        else:
            yield f"{path}{name}.npy", field


def frozen(value: T) -> T:
    """Makes a value read-only, as a mapped one is, so that numba compiles its kernels once."""
    for _, array in _arrays(value):
        array.flags.writeable = False
    return value


def release_memory() -> None:
    """Hands freed memory back to the system, which Arrow and glibc would each keep for later."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _map(kind: Any, folder: Path, path: str = "") -> Any:
    return kind._make(
        _map(field, folder, f"{path}{name}.")
        if hasattr(field, "_fields")
        else np.asarray(np.load(folder / f"{path}{name}.npy", mmap_mode="r"))
        for name, field in get_type_hints(kind).items()
    )


def _checksums(folder: Path) -> dict[str, int]:
    found = {}
    for path in folder.glob("*.npy"):
        with path.open("rb") as file:
            found[path.name] = 0
            while block := file.read(1 << 20):
                found[path.name] = zlib.crc32(block, found[path.name])
    return found


def _store(value: Any, folder: Path) -> None:
    files.remove(str(folder))
    files.remove_partial(str(folder.parent))
    others = sorted(folder.parent.glob("*/"), key=os.path.getmtime, reverse=True)
    for other in others[KEPT - 1 :]:  # a process that has mapped one goes on with it
        files.remove(str(other))
    with files.draft_of(str(folder)) as draft:
        os.mkdir(draft)
        for name, array in _arrays(value):
            np.save(Path(draft, name), array)
        sealed.write(files.join(draft, _CHECKSUMS), _checksums(Path(draft)))


def shared(kind: type[T], url: str, build: Callable[[], T]) -> T:
    """Maps the value in a folder, which the first process to find it absent or damaged builds.

    Where the folder cannot be written, each process has a value of its own.
    """
    folder, value = Path(url), None
    if files.is_local(url):
        with suppress(OSError), FileLock(folder.with_name(".lock")):
            if sealed.read(str(folder / _CHECKSUMS)) != _checksums(folder):
                _store(value := build(), folder)
            os.utime(folder)
            value = _map(kind, folder)
            release_memory()  # of the value as it was built
    return value or build()
