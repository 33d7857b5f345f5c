"""Runs the checks that need no model, on each text and item both as given and as respelled.

Respelling alone would lose the copies in which LaTeX is damaged, such as those with no backslashes.
"""

from collections.abc import Sequence

import pyarrow as pa

from rewardsmith.decontam import symbols
from rewardsmith.decontam.catalogue import Catalogue
from rewardsmith.decontam.corpus import Evidence
from rewardsmith.decontam.lexical import WORTH_A_LOOK, LexicalCheck
from rewardsmith.decontam.near_duplicates import MinHashCheck
from rewardsmith.text import spelling
from rewardsmith.text import tokens as tk


def _rank(found: Evidence) -> tuple[float, bool]:
    return found.score, found.kind == "exact"


class CopyCheck:
    def __init__(self, catalogue: Catalogue) -> None:
        self._corpus = catalogue.corpus
        self._lexical = LexicalCheck(self._corpus, catalogue.shingles)
        self._minhash = MinHashCheck(self._corpus, catalogue.sets, self._lexical)

    def find(self, texts: pa.Array) -> tuple[list[Evidence], set[int]]:
        """Returns evidence by item, with spans as given, and the texts that reached MinHash."""
        changed = dict(spelling.changes(texts))
        found, minhashed = self._scan(texts)
        evidence = [self._as_given(each) for each in found if not self._is_respelled(each)]
        others = [self._as_given(each) for each in found if self._is_respelled(each)]
        if positions := list(changed):
            found, seen = self._scan(pa.array([new.text for new in changed.values()], pa.string()))
            minhashed |= {positions[at] for at in seen}
            for each in map(self._as_given, found):
                span = changed[position := positions[each.text]].given_span(each.text_span)
                others.append(each._replace(text=position, text_span=span))
        best = {each.pair: _rank(each) for each in sorted(evidence, key=_rank)}
        for each in sorted(others, key=_rank, reverse=True):
            if _rank(each) > best.get(each.pair, (0, False)):
                best[each.pair] = _rank(each)
                evidence.append(each)
        return evidence, minhashed

    def _scan(self, texts: pa.Array) -> tuple[list[Evidence], set[int]]:
        def text_at(position: int) -> str:
            return str(texts[position].as_py())

        scan = self._lexical.scan(tk.pack(texts))
        found = [*self._lexical.find(scan, text_at), *self._minhash.find(scan, text_at)]
        return found, set(self._minhash.could_match(scan).tolist())

    def _is_respelled(self, found: Evidence) -> bool:
        items = self._corpus.items
        return bool(found.entry and items[found.entry - 1] == items[found.entry])

    def _as_given(self, found: Evidence) -> Evidence:
        item, span = int(self._corpus.items[found.entry]), found.entry_span
        if self._is_respelled(found):
            span = spelling.respelled(self._corpus.text_of(item)).given_span(span)
        return found._replace(entry=item, entry_span=span)

    def heeding_symbols(self, evidence: Sequence[Evidence], texts: pa.Array) -> list[Evidence]:
        """Marks down all evidence of a pair such as C++ and C#, since no check reads symbols."""
        unlike = {
            found.pair
            for found in evidence
            if found.method in ("exact", "ngram")
            and found.score > WORTH_A_LOOK
            and symbols.differ(
                texts[found.text].as_py(),
                found.text_span,
                self._corpus.text_of(found.entry),
                found.entry_span,
            )
        }
        return [
            found._replace(kind="near_duplicate", score=min(found.score, WORTH_A_LOOK))
            if found.pair in unlike
            else found
            for found in evidence
        ]
