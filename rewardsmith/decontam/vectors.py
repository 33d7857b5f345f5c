"""Embeds passages, and each reference when it is first needed, and searches among those."""

from collections.abc import Iterable, Sequence

import numpy as np

from rewardsmith.decontam.cores import Cores
from rewardsmith.models.encoders import encoder
from rewardsmith.models.protocols import Vectors
from rewardsmith.storage import files
from rewardsmith.text.tokens import Array

# Two references this close are one item in two evals. Neither lowers the other's margin.
_TWINS = 0.97
_SEARCH_ROWS = 256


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

    def nearest(self, vectors: Vectors, members: Array) -> list[int]:
        """Returns, for each vector, the nearest of the references that `members` marks."""
        if not len(vectors):
            return []
        entries = np.flatnonzero(members)
        self.prepare(entries.tolist())
        among = self._matrix[entries]
        blocks = np.split(vectors, range(_SEARCH_ROWS, len(vectors), _SEARCH_ROWS))
        return [int(entries[at]) for part in blocks for at in (part @ among.T).argmax(axis=1)]
