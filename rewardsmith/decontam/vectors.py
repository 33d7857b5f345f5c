"""Embeds passages, and each reference when it is first needed, and searches among those."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from rewardsmith.decontam import estimates
from rewardsmith.decontam.cores import Cores
from rewardsmith.models.encoders import encoder
from rewardsmith.models.protocols import Vectors
from rewardsmith.storage import files
from rewardsmith.text.tokens import Array

# Two references this close are one item in two evals. Neither lowers the other's margin.
_TWINS = 0.97
_SEARCH_ROWS = 256
SHORTLIST = 128
"""Among 16,000 items, this many by their estimates hold the original of 98% of translations."""
# Where the evals have many items on a text's topic, the estimates tell those apart less well.
_SAME_TOPIC, _LONG_LIST = 0.6, 8 * SHORTLIST


class ReferenceVectors:
    """Prompts' vectors are kept in the work folder alone, references' in the user's cache too."""

    def __init__(self, cores: Cores, model: str, cache_root: str | None) -> None:
        roots = [cache_root] if cache_root else []
        self._cores, self._passages = cores, encoder(model, roots)
        self._references = encoder(model, [*roots, files.user_cache()])
        self._is_embedded = np.zeros(len(cores.texts), bool)
        self._matrix = np.zeros((len(cores.texts), 0), np.float32)

    @property
    def calls(self) -> int:
        """How many texts have gone to the model."""
        return self._passages.embedded + self._references.embedded

    def of_passages(self, texts: Sequence[str]) -> Vectors:
        return self._passages.encode(texts) if texts else np.zeros((0, 0), np.float32)

    def prepare(self, entries: Iterable[int]) -> None:
        missing = sorted({entry for entry in entries if not self._is_embedded[entry]})
        if missing:
            vectors = self._references.encode([self._cores.compared[entry] for entry in missing])
            if not self._matrix.size:
                self._matrix = np.zeros((len(self._matrix), vectors.shape[1]), np.float32)
            self._matrix[missing], self._is_embedded[missing] = vectors, True

    def of_references(self, entries: list[int]) -> Vectors:
        return self._matrix[entries]

    def twins(self, entries: list[int]) -> Array:
        return self._matrix[entries] @ self._matrix[entries].T >= _TWINS

    def search(
        self, vectors: Vectors, members: Array, count: int, shortlisted: Array | None = None
    ) -> list[list[int]]:
        """Returns, for each vector, the nearest of the references that `members` marks.

        Of those that `shortlisted` marks too, only the likeliest are embedded and compared.
        """
        if not len(vectors):
            return []
        many = np.flatnonzero(members & shortlisted) if shortlisted is not None else np.arange(0)
        many = many if len(many) > 2 * SHORTLIST else many[:0]
        rest = np.setdiff1d(np.flatnonzero(members), many)
        self.prepare(rest.tolist())
        lists = [*rest[_nearest(vectors, self._matrix[rest], count)]]
        if len(many):
            lists = [*map(np.append, lists, self._shortlists(vectors, many))]
        return [
            np.sort(entries[np.argsort(-self._matrix[entries] @ vector)[:count]]).tolist()
            for vector, entries in zip(vectors, lists, strict=True)
        ]

    def _shortlists(self, vectors: Vectors, entries: Array) -> list[Array]:
        """Embeds each vector's likeliest entries, and more of them where some prove to be near."""

        def likeliest(some: Vectors, count: int) -> Array:
            lists = entries[_nearest(some, self._estimates[entries], count)]
            self.prepare(np.unique(lists).tolist())
            return lists

        lists = [*likeliest(vectors, SHORTLIST)]
        best = [(self._matrix[own] @ vectors[row]).max() for row, own in enumerate(lists)]
        near = np.flatnonzero(np.array(best) >= _SAME_TOPIC)
        for row, longer in zip(near, likeliest(vectors[near], _LONG_LIST), strict=True):
            lists[row] = longer
        return lists

    @cached_property
    def _estimates(self) -> Vectors:
        return estimates.estimated(self._cores.compared)


def _nearest(vectors: Vectors, among: Vectors, count: int) -> Array:
    """Gives, in no order, the positions of each vector's nearest."""
    if len(among) <= count:
        return np.tile(np.arange(len(among)), (len(vectors), 1))
    blocks = np.split(vectors, range(_SEARCH_ROWS, len(vectors), _SEARCH_ROWS))
    return np.vstack([np.argpartition(-part @ among.T, count)[:, :count].copy() for part in blocks])
