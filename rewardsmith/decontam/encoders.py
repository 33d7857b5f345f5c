"""The two encoders of the embedding check, and reference vectors made when first needed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.models.encoders import ENGLISH, MULTILINGUAL, encoder
from rewardsmith.models.protocols import Encoder, Vectors
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.storage import files
from rewardsmith.text.tokens import Array

# Two references this close are one item in two evals. Neither lowers the other's margin.
_TWINS = 0.97
_SEARCH_ROWS = 256


@dataclass
class Encoders:
    """Prompts' vectors are kept in the work folder alone, references' in the user's cache too."""

    work: str | None = None
    _made: list[CachedEncoder] = field(default_factory=list)

    def _pair(self, name: str) -> tuple[Encoder, Encoder]:
        roots = [self.work] if self.work else []
        pair = encoder(name, roots), encoder(name, [*roots, files.user_cache()])
        self._made += pair
        return pair

    def english(self) -> tuple[Encoder, Encoder]:
        """For passages, and for references."""
        return self._pair(ENGLISH)

    def multilingual(self) -> tuple[Encoder, Encoder]:
        return self._pair(MULTILINGUAL)

    @property
    def embedded(self) -> int:
        """How many texts have gone to a model."""
        return sum(encoder.embedded for encoder in self._made)


class ReferenceVectors:
    def __init__(self, corpus: Corpus, passages: Encoder, references: Encoder) -> None:
        self._corpus, self._passages, self._references = corpus, passages, references
        self._ready = np.zeros(len(corpus.texts), bool)
        self._matrix = np.zeros((len(corpus.texts), 0), np.float32)

    def of_passages(self, texts: Sequence[str]) -> Vectors:
        return self._passages.encode(texts) if texts else np.zeros((0, 0), np.float32)

    def prepare(self, entries: Iterable[int]) -> None:
        missing = sorted({entry for entry in entries if not self._ready[entry]})
        if missing:
            vectors = self._references.encode([self._corpus.compared[entry] for entry in missing])
            if not self._matrix.size:
                self._matrix = np.zeros((len(self._ready), vectors.shape[1]), np.float32)
            self._matrix[missing], self._ready[missing] = vectors, True

    def of_references(self, entries: list[int]) -> Vectors:
        return self._matrix[entries]

    def twins(self, entries: list[int]) -> Array:
        return self._matrix[entries] @ self._matrix[entries].T >= _TWINS

    def search(self, vectors: Vectors, members: Array, count: int) -> list[list[int]]:
        """For each vector, the nearest of the references that `members` marks."""
        if not len(vectors):
            return []
        self.prepare(np.flatnonzero(members & ~self._ready).tolist())
        count, nearest = min(count, int(members.sum())), []
        for start in range(0, len(vectors), _SEARCH_ROWS):
            distances = np.where(
                members, -vectors[start : start + _SEARCH_ROWS] @ self._matrix.T, 2
            )
            nearest += np.sort(np.argpartition(distances, count - 1)[:, :count]).tolist()
        return nearest
