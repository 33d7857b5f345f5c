"""Pairs passages with the items in other languages that they may translate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np

from rewardsmith.decontam import classifier
from rewardsmith.decontam.alignment import LONGEST, Aligner
from rewardsmith.decontam.cores import Cores
from rewardsmith.decontam.languages import Languages
from rewardsmith.decontam.passages import TextBatch, TextPair, Window
from rewardsmith.decontam.terms import TermIndex
from rewardsmith.decontam.vectors import ReferenceVectors
from rewardsmith.models.encoders import BITEXT, MULTILINGUAL
from rewardsmith.models.word_vectors import WordVectors, word_vectors
from rewardsmith.text.language import OTHER, UNKNOWN, prose_language
from rewardsmith.text.tokens import Array

_WINDOW = 96  # word pieces
_KEPT = 3  # of the items that align with one passage
# Two items this close in wording are one item in two evals. Neither lowers the other's margin.
_TWINS = 0.9
# The languages on the encoder's model card. Its word vectors align others too, but less well, so
# the gate asks less of those.
_CARD = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_TRAINED = {*_CARD.split(), OTHER, UNKNOWN}


def _windows(low: int, high: int) -> Iterator[Window]:
    """Yields a stretch of pieces whole if an item can be as long, and in parts if it is long."""
    if 0 < high - low <= LONGEST:
        yield low, high
    if high - low > 1.5 * _WINDOW:
        starts = np.linspace(low, high - _WINDOW, 1 + 3 * (high - low) // (2 * _WINDOW), dtype=int)
        yield from ((start, start + _WINDOW) for start in starts.tolist())


class TranslationCheck:
    def __init__(
        self, cores: Cores, index: TermIndex, languages: Languages, cache_root: str | None
    ) -> None:
        self._cores, self._index, self._languages = cores, index, languages
        self._aligners: dict[str, Aligner] = {}
        self._bitext = ReferenceVectors(cores, BITEXT, cache_root)

    @property
    def calls(self) -> int:
        return self._bitext.calls

    @cached_property
    def _vectors(self) -> WordVectors:
        return word_vectors(MULTILINGUAL)

    def _foreign_spans(self, batch: TextBatch, view: int) -> dict[Window, str]:
        """Returns the foreign ones among a text, its paragraphs and their runs in one language."""
        text, is_foreign = batch.views[view], self._languages.is_foreign
        if not batch.has_words(view):
            return {}
        tagged = {span: prose_language(text[slice(*span)]) for span in batch.paragraph_spans(view)}
        known = [span for span, tag in tagged.items() if tag != UNKNOWN]
        for tag, run in groupby(known, tagged.__getitem__):
            spans = list(run)
            tagged[spans[0][0], spans[-1][1]] = tag
        if (0, len(text)) not in tagged:
            tagged[0, len(text)] = prose_language(text)
        return {span: tag for span, tag in tagged.items() if is_foreign(tag)}

    def candidates(self, batch: TextBatch) -> Iterator[TextPair]:
        """Yields the best aligned pairs, with the features that need no encoder."""
        views = range(len(batch.views))
        foreign = {view: spans for view in views if (spans := self._foreign_spans(batch, view))}
        if not foreign:
            return
        pieces = self._vectors.split([batch.views[view] for view in foreign])
        breaks: list[int] = []  # where each sentence starts in its text's tokens
        bounds: list[int] = []  # and in the pieces of all texts
        windows, offset = [], 0
        for (view, spans), own in zip(foreign.items(), pieces, strict=True):
            tokens, characters = batch.sentences(view)
            for span, tag in spans.items():
                low, high = (offset + np.searchsorted(own.ends, span, "right")).tolist()
                first, stop = (len(breaks) + np.searchsorted(characters, span)).tolist()
                windows += [(view, tag, (*at, first, stop)) for at in _windows(low, high)]
            breaks += tokens
            bounds += (offset + np.searchsorted(own.ends, characters, "right")).tolist()
            offset += len(own.ids)
        joined = np.concatenate([own.ids for own in pieces])
        for language in self._languages.names:
            if others := [(view, window) for view, tag, window in windows if tag != language]:
                owners, places = zip(*others, strict=True)
                found = self._aligned(language, joined, np.array(bounds), np.array(places))
                for view, rows in groupby(zip(owners, found, strict=True), itemgetter(0)):
                    yield from self._best(batch, view, np.hstack([row for _, row in rows]), breaks)

    def embedded(self, pairs: Sequence[TextPair]) -> Iterator[TextPair]:
        """Adds each pair's cosine to its features."""
        self._bitext.prepare(entries := [pair.entry for pair in pairs])
        passages = self._bitext.of_passages([pair.passage.content for pair in pairs])
        items = self._bitext.of_references(entries)
        for pair, passage, item in zip(pairs, passages, items, strict=True):
            yield replace(pair, features=pair.features | {"cosine": float(passage @ item)})

    def _aligned(self, language: str, pieces: Array, sentences: Array, windows: Array) -> Array:
        entries = np.flatnonzero(self._languages.of_items == language)
        if language not in self._aligners:
            items = [self._cores.compared[entry] for entry in entries]
            self._aligners[language] = Aligner(self._vectors, items)
        found = self._aligners[language].align(pieces, sentences, windows)
        found["entry"] = entries[found["entry"]]
        return found

    def _best(
        self, batch: TextBatch, view: int, found: Array, breaks: Sequence[int]
    ) -> Iterator[TextPair]:
        """Yields each item at its best run of sentences, unless several others beat it there."""
        found = found[np.lexsort((found["entry"], -found["nats"]))]
        found = found[np.sort(np.unique(found["entry"], return_index=True)[1])]
        nats, first, stop = found["nats"], found["first"], found["stop"]
        for at in np.flatnonzero(nats > 0).tolist():
            rivals = np.flatnonzero((first < stop[at]) & (stop > first[at]))
            if (rivals < at).sum() >= _KEPT:
                continue
            entry = int(found["entry"][at])
            passage = batch.passage(view, (breaks[first[at]], breaks[stop[at]]))
            languages = {prose_language(passage.content), self._languages.of_items[entry]}
            if len(languages) == 1:
                continue
            bag = self._index.bag(entry)
            others = [
                float(nats[rival])
                for rival in rivals[: 2 * _KEPT].tolist()
                if rival != at
                and classifier.term_cosine(bag, self._index.bag(found["entry"][rival])) < _TWINS
            ]
            features = classifier.alignment_features(found[at], others)
            features |= classifier.number_features(passage.bag, bag)
            features["is_whole"] = float(passage.is_whole)
            features["is_untrained"] = float(not languages <= _TRAINED)
            yield TextPair(passage, entry, features)
