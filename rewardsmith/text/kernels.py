"""Compiles functions with numba, and keeps the machine code until any kernel's source changes.

numba itself looks only at a function's own file. After an upgrade in place it would run the old
code of what that calls elsewhere, or fail on a type that is gone.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def _digest() -> str:
    sources = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = (source for source in sources if b"text.kernels import" in source)
    constants = Path(__file__).with_name("folding.py").read_bytes()
    return hashlib.sha256(b"".join([constants, *compiled])).hexdigest()[:8]


_DIGEST = _digest()


def kernel(function: F, inline: str = "never") -> F:
    function.__qualname__ += f"_{_DIGEST}"  # from which numba names the cache's file
    return cast(F, njit(cache=True, inline=inline)(function))


def inlined(function: F) -> F:
    """Makes a kernel that is compiled into those which call it."""
    return kernel(function, "always")
