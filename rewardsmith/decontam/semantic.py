"""Finds rewordings, ports and translations, which share few n-grams, by their embeddings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rewardsmith.decontam.classifier import Features, fitted, meaning_features
from rewardsmith.decontam.cores import Cores
from rewardsmith.decontam.corpus import Evidence
from rewardsmith.decontam.passages import Passage, TextBatch
from rewardsmith.decontam.terms import NEIGHBOURS, TermIndex
from rewardsmith.decontam.vectors import ReferenceVectors
from rewardsmith.models.backends import replacement
from rewardsmith.models.encoders import ENGLISH, MULTILINGUAL
from rewardsmith.schemas.policy import NEAR_MISS
from rewardsmith.text.language import UNKNOWN, language_of, prose_language
from rewardsmith.text.tokens import Array

Rewrite = Literal["paraphrase", "translation"]

# A language counts as one of an eval's when this share of its items is in it. Formulas and names
# are taken for all sorts of languages, and a few of those must not make an English eval foreign.
_LANGUAGE_SHARE = 0.1
# Two endings this close ask the same question; unrelated questions on one passage stay below 0.7.
_SAME_ENDING = 0.75
_LEAST_COSINE = 0.45


@dataclass(frozen=True)
class TextPair:
    passage: Passage
    entry: int
    rewrite: Rewrite
    features: Features


class SemanticCheck:
    def __init__(self, cores: Cores, evals: Sequence[str], cache_root: str | None) -> None:
        """Prepares the check. `evals` names the eval of each item."""
        self._cores, self._evals = cores, evals
        self._index = TermIndex(cores)
        self._english = ReferenceVectors(cores, ENGLISH, cache_root)
        self._multilingual = ReferenceVectors(cores, MULTILINGUAL, cache_root)

    @property
    def calls(self) -> int:
        """How many texts have gone to a model."""
        return self._english.calls + self._multilingual.calls

    @cached_property
    def _languages(self) -> Array:
        """Each reference's language. One that is rare in its eval becomes that eval's usual one."""
        found = [language_of(text[:1000]) for text in self._cores.core_texts]
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for name, language in zip(self._evals, found, strict=True):
            counts[name][language] += language != UNKNOWN

        def settle(name: str, language: str) -> str:
            if counts[name][language] > _LANGUAGE_SHARE * counts[name].total():
                return language
            return counts[name].most_common(1)[0][0] if counts[name].total() else "en"

        return np.array([*map(settle, self._evals, found)])

    @cached_property
    def _eval_languages(self) -> set[str]:
        return set(self._languages.tolist())

    def _is_foreign(self, language: str) -> bool:
        return language != UNKNOWN and self._eval_languages != {language}

    def gate_features(self, passage: Passage) -> Features:
        bags = [self._index.bag(entry) for entry in passage.neighbours[:2]]
        return next(passage.wording(bags))

    def batch(self, texts: Sequence[str]) -> TextBatch:
        return TextBatch(texts, self._index)

    def find(
        self, texts: Sequence[str], lexical: Sequence[Evidence], exhaustive: bool
    ) -> tuple[list[Evidence], set[int]]:
        """Returns the evidence, and which of the texts had a passage embedded."""
        batch = self.batch(texts)
        copied: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for found in lexical:
            if found.score >= 0.95 and not exhaustive:
                copied[found.text].append(found.text_span)

        def is_open(passage: Passage) -> bool:
            start, end = passage.span
            overlaps = (
                min(end, high) - max(start, low) for low, high in copied.get(passage.text, ())
            )
            return max(overlaps, default=0) < 0.8 * (end - start)

        gate = fitted().gate
        gated = [
            p for p in batch.resembling() if is_open(p) and gate.score(self.gate_features(p)) >= 0.5
        ]
        everything = range(len(texts))
        foreign = [i for i in everything if any(map(self._is_foreign, batch.languages(i)))]
        translated = self.foreign([p for p in batch.covering(foreign) if is_open(p)])
        covering = list(batch.covering(everything)) if exhaustive else []
        pairs = [
            *self.paraphrase_pairs(gated, search=False),
            *self.paraphrase_pairs(covering, search=True),
            *self.translation_pairs(translated, exhaustive),
        ]
        embedded = {p.text for p in (*gated, *covering, *(p for p, _ in translated))}
        return self._scored(pairs, lexical, texts), embedded

    def foreign(self, passages: Sequence[Passage]) -> list[tuple[Passage, str]]:
        """Returns the passages that are in another language than some eval, with that language."""
        tagged = ((passage, prose_language(passage.content)) for passage in passages)
        return [(passage, language) for passage, language in tagged if self._is_foreign(language)]

    def paraphrase_pairs(self, passages: Sequence[Passage], search: bool) -> Iterator[TextPair]:
        """Pairs each passage with the nearest in wording and, with `search`, in meaning."""
        in_english = self._languages == "en"
        for vectors, members in ((self._english, in_english), (self._multilingual, ~in_english)):
            if search:
                chosen = list(passages) if members.any() else []
            else:
                chosen = [passage for passage in passages if members[passage.neighbours[0]]]
            embedded = vectors.of_passages([passage.content for passage in chosen])
            nearest = vectors.search(embedded, members, 1) if search else [[] for _ in chosen]
            candidates = [
                list(dict.fromkeys([*passage.neighbours, *found]))
                for passage, found in zip(chosen, nearest, strict=True)
            ]
            yield from self._pairs(chosen, embedded, candidates, vectors, "paraphrase")

    def translation_pairs(
        self, tagged: Sequence[tuple[Passage, str]], exhaustive: bool = False
    ) -> Iterator[TextPair]:
        """Pairs each passage with the nearest references in other languages than its own."""
        if not tagged:
            return
        # The estimates are of the built-in encoder's vectors, for English.
        vectors, is_estimated = self._multilingual, not (exhaustive or replacement("encoder"))
        shortlisted = (self._languages == "en") & is_estimated
        embedded = vectors.of_passages([passage.content for passage, _ in tagged])
        for language in sorted({language for _, language in tagged}):
            rows = [i for i, (_, tag) in enumerate(tagged) if tag == language]
            members = self._languages != language
            nearest = vectors.search(embedded[rows], members, NEIGHBOURS, shortlisted)
            passages = [tagged[i][0] for i in rows]
            # Numbers, names and formulas survive translation, so wording proposes candidates too.
            candidates = [
                list(dict.fromkeys([*found, *(e for e in passage.neighbours if members[e])]))
                for passage, found in zip(passages, nearest, strict=True)
            ]
            yield from self._pairs(passages, embedded[rows], candidates, vectors, "translation")

    def _pairs(
        self,
        passages: Sequence[Passage],
        embedded: Array,
        candidates: Sequence[list[int]],
        vectors: ReferenceVectors,
        rewrite: Rewrite,
    ) -> Iterator[TextPair]:
        vectors.prepare(entry for entries in candidates for entry in entries)
        for passage, vector, entries in zip(passages, embedded, candidates, strict=True):
            cosines = (vectors.of_references(entries) @ vector).tolist()
            if max(cosines, default=0) < _LEAST_COSINE:
                continue
            wordings = list(passage.wording([self._index.bag(entry) for entry in entries]))
            for i, twins in enumerate(vectors.twins(entries)):
                if cosines[i] >= _LEAST_COSINE:
                    rivals = [cosine for k, cosine in enumerate(cosines) if not twins[k]]
                    features = wordings[i] | meaning_features(cosines[i], rivals)
                    yield TextPair(passage, entries[i], rewrite, features)

    def _scored(
        self, pairs: list[TextPair], lexical: Sequence[Evidence], texts: Sequence[str]
    ) -> list[Evidence]:
        copies = {(found.text, found.entry): found for found in lexical if found.score >= 0.5}
        best: dict[tuple[int, int], Evidence] = {}
        for pair in pairs:
            key = (pair.passage.text, pair.entry)
            score = getattr(fitted(), pair.rewrite).score(pair.features)
            entry_span = (0, len(self._cores.texts[pair.entry]))
            if score >= (best[key].score if key in best else NEAR_MISS):
                best[key] = Evidence(
                    *key, pair.rewrite, "embedding", score, pair.passage.span, entry_span
                )
        return [
            found
            for key, found in best.items()
            if key not in copies
            or not copies[key].ends_differently
            or self._ends_alike(copies[key], texts)
        ]

    def _ends_alike(self, shared: Evidence, texts: Sequence[str]) -> bool:
        """Compares only what follows a shared passage, which would make any texts look alike."""
        theirs = self._cores.texts[shared.entry][shared.entry_span[1] :]
        ours = texts[shared.text][shared.text_span[1] :][: 3 * len(theirs)]
        vectors = self._english if self._languages[shared.entry] == "en" else self._multilingual
        first, second = vectors.of_passages([ours, theirs])
        return bool(first @ second >= _SAME_ENDING)
