"""Makes digests, ids and random draws that depend on content alone."""

import hashlib
import json
import random
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def digest(*parts: object) -> str:
    """Returns the SHA-256 of JSON values, whatever the order of their keys."""
    encoded = json.dumps(parts, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(encoded.encode()).hexdigest()


def text_id(text: str) -> str:
    """Returns a text's id: 80 bits, the same for any spacing or Unicode composition of it."""
    canonical = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.sha256(canonical.encode("utf-8", "replace")).hexdigest()[:20]


def draw(seed: int, identity: str, purpose: str) -> float:
    """Returns a uniform number in [0, 1) that is fixed by the seed, the record and the purpose."""
    raw = hashlib.sha256(f"{seed}\0{identity}\0{purpose}".encode()).digest()
    return (int.from_bytes(raw[:8], "big") >> 11) / 2**53


class Draws:
    """A stream of draws for one record and one purpose.

    Built on `random()` alone, the one method whose output Python keeps the same across versions.
    """

    def __init__(self, seed: int, identity: str, purpose: str) -> None:
        self._random = random.Random(int(draw(seed, identity, purpose) * 2**53)).random

    def between(self, low: int, high: int) -> int:
        """Returns an integer from `low` to `high`, both included."""
        return low + int(self._random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        return sorted(options, key=lambda _: self._random())
