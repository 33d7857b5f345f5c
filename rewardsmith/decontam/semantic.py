"""Finds rewordings, ports and translations, which share few n-grams, by their embeddings."""

from collections import defaultdict
from collections.abc import Sequence

from rewardsmith.decontam.classifier import GATE, Logistic, fitted
from rewardsmith.decontam.cores import Cores
from rewardsmith.decontam.corpus import Evidence
from rewardsmith.decontam.languages import Languages
from rewardsmith.decontam.paraphrases import ParaphraseCheck
from rewardsmith.decontam.passages import TextBatch, TextPair
from rewardsmith.decontam.terms import TermIndex
from rewardsmith.decontam.translations import TranslationCheck
from rewardsmith.schemas.policy import NEAR_MISS
from rewardsmith.schemas.records import MatchKind

# Two endings this close ask the same question; unrelated questions on one passage stay below 0.7.
_SAME_ENDING = 0.75
_EXHAUSTIVE_GATE = 0.05


class SemanticCheck:
    def __init__(self, cores: Cores, evals: Sequence[str], cache_root: str | None) -> None:
        """Prepares the check. `evals` names the eval of each item."""
        self._cores, self._index = cores, TermIndex(cores)
        languages = Languages(cores.core_texts, evals)
        self.paraphrases = ParaphraseCheck(cores, self._index, languages, cache_root)
        self.translations = TranslationCheck(cores, self._index, languages, cache_root)

    @property
    def calls(self) -> int:
        """How many texts have gone to a model."""
        return self.paraphrases.calls + self.translations.calls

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

        def passes(pair: TextPair, gate: Logistic) -> bool:
            start, end = pair.passage.span
            spans = copied.get(pair.passage.text, ())
            if any(min(end, high) - max(start, low) >= 0.8 * (end - start) for low, high in spans):
                return False
            return gate.score(pair.features) >= (_EXHAUSTIVE_GATE if exhaustive else GATE)

        models, paraphrases, translations = fitted(), self.paraphrases, self.translations
        reworded = [
            pair.passage
            for pair in paraphrases.candidates(batch)
            if passes(pair, models.paraphrase_gate)
        ]
        aligned = [p for p in translations.candidates(batch) if passes(p, models.translation_gate)]
        covering = list(batch.covering(range(len(texts)))) if exhaustive else []
        pairs: dict[MatchKind, list[TextPair]] = {
            "paraphrase": [
                *paraphrases.embedded(batch.with_descriptions(reworded)),
                *paraphrases.searched(covering),
            ],
            "translation": [*translations.embedded(aligned)],
        }
        embedded = {p.text for p in (*reworded, *covering, *(pair.passage for pair in aligned))}
        return self._scored(pairs, lexical, texts), embedded

    def _scored(
        self,
        pairs: dict[MatchKind, list[TextPair]],
        lexical: Sequence[Evidence],
        texts: Sequence[str],
    ) -> list[Evidence]:
        copies = {(found.text, found.entry): found for found in lexical if found.score >= 0.5}
        best: dict[tuple[int, int], Evidence] = {}
        for kind, pair in ((kind, pair) for kind, own in pairs.items() for pair in own):
            key = (pair.passage.text, pair.entry)
            score = getattr(fitted(), kind).score(pair.features)
            entry_span = (0, len(self._cores.texts[pair.entry]))
            if score >= (best[key].score if key in best else NEAR_MISS):
                best[key] = Evidence(*key, kind, "embedding", score, pair.passage.span, entry_span)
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
        first, second = self.paraphrases.vectors_for(shared.entry).of_passages([ours, theirs])
        return bool(first @ second >= _SAME_ENDING)
