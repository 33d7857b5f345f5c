"""Interleaves several groups."""

from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import TypeVar

T = TypeVar("T")


def interleave(groups: Iterable[Iterable[T]]) -> list[T]:
    """Returns the first of each group, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*groups)) if item is not None]
