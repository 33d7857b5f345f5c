"""Pairs passages with the items in their own language that they may reword."""

from collections.abc import Iterator, Sequence

from rewardsmith.decontam.classifier import meaning_features
from rewardsmith.decontam.cores import Cores
from rewardsmith.decontam.languages import Languages
from rewardsmith.decontam.passages import Passage, TextBatch, TextPair
from rewardsmith.decontam.terms import TermIndex
from rewardsmith.decontam.vectors import ReferenceVectors
from rewardsmith.models.encoders import ENGLISH, MULTILINGUAL
from rewardsmith.models.protocols import Vectors

_LEAST_COSINE = 0.45


class ParaphraseCheck:
    def __init__(
        self, cores: Cores, index: TermIndex, languages: Languages, cache_root: str | None
    ) -> None:
        self._index, self._in_english = index, languages.of_items == "en"
        self._english = ReferenceVectors(cores, ENGLISH, cache_root)
        self._multilingual = ReferenceVectors(cores, MULTILINGUAL, cache_root)

    @property
    def calls(self) -> int:
        return self._english.calls + self._multilingual.calls

    def vectors_for(self, entry: int) -> ReferenceVectors:
        return self._english if self._in_english[entry] else self._multilingual

    def candidates(self, batch: TextBatch) -> Iterator[TextPair]:
        """Yields the pairs that are nearest in wording, with the features that need no encoder."""
        for passage in batch.resembling():
            bags = [self._index.bag(entry) for entry in passage.neighbours[:2]]
            yield TextPair(passage, passage.neighbours[0], next(passage.wording(bags)))

    def embedded(self, passages: Sequence[Passage]) -> Iterator[TextPair]:
        """Pairs each passage with its neighbours in wording."""
        for vectors in (self._english, self._multilingual):
            own = [each for each in passages if self.vectors_for(each.neighbours[0]) is vectors]
            embedded = vectors.of_passages([passage.content for passage in own])
            yield from self._pairs(own, embedded, [[*each.neighbours] for each in own], vectors)

    def searched(self, passages: Sequence[Passage]) -> Iterator[TextPair]:
        """Pairs each passage with those neighbours and with the nearest of all items in meaning."""
        english = self._in_english
        for vectors, members in ((self._english, english), (self._multilingual, ~english)):
            if members.any():
                embedded = vectors.of_passages([passage.content for passage in passages])
                nearest = zip(passages, vectors.nearest(embedded, members), strict=True)
                entries = [[*dict.fromkeys([*each.neighbours, found])] for each, found in nearest]
                yield from self._pairs(passages, embedded, entries, vectors)

    def _pairs(
        self,
        passages: Sequence[Passage],
        embedded: Vectors,
        candidates: Sequence[list[int]],
        vectors: ReferenceVectors,
    ) -> Iterator[TextPair]:
        vectors.prepare(entry for entries in candidates for entry in entries)
        for passage, vector, entries in zip(passages, embedded, candidates, strict=True):
            cosines = (vectors.of_references(entries) @ vector).tolist()
            if max(cosines) < _LEAST_COSINE:
                continue
            wordings = list(passage.wording([self._index.bag(entry) for entry in entries]))
            for i, twins in enumerate(vectors.twins(entries)):
                if cosines[i] >= _LEAST_COSINE:
                    rivals = [cosine for k, cosine in enumerate(cosines) if not twins[k]]
                    features = wordings[i] | meaning_features(cosines[i], rivals)
                    yield TextPair(passage, entries[i], features)
