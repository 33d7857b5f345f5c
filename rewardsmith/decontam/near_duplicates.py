"""Matches whole prompts with whole references by MinHash, and confirms by exact Jaccard."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rewardsmith.decontam.corpus import Corpus, Evidence
from rewardsmith.decontam.holders import Chunks, positions_in
from rewardsmith.decontam.lexical import LexicalCheck, TextAt
from rewardsmith.decontam.proposals import Scan
from rewardsmith.decontam.templates import COMMON, CORE
from rewardsmith.schemas.records import MatchKind
from rewardsmith.text import tokens as tk
from rewardsmith.text.kernels import kernel
from rewardsmith.text.minhash import PERMUTATIONS, Banding, jaccard, lean_minhash
from rewardsmith.text.tokens import Array

# Pairs below this Jaccard are not looked for. The n-gram check covers partial overlap better.
FLOOR = 0.6
BANDING = Banding.for_threshold(FLOOR)
# Jaccard counts boilerplate like any other text, so a pair must share the item's own words too.
_MIN_COVERAGE = 0.6
_MARK_BITS = 20  # a collision only has a reference sketched in vain


class ShingleSets(NamedTuple):
    all: Array
    """Each reference's distinct shingles, end to end."""
    offsets: Array
    common: Array
    """Those that more than `COMMON` references hold, sorted."""

    def of(self, entry: int) -> Array:
        return self.all[self.offsets[entry] : self.offsets[entry + 1]].copy()


def sets_of(chunks: Chunks) -> ShingleSets:
    made = [tk.shingle_sets(chunk.tokens) for chunk in chunks]
    sizes = np.concatenate([np.diff(offsets) for _, offsets in made])
    every = np.concatenate([shingles for shingles, _ in made])
    del made
    ordered = np.sort(every)
    common = np.unique(ordered[COMMON:][ordered[COMMON:] == ordered[:-COMMON]])
    return ShingleSets(every, np.append(0, np.cumsum(sizes)), common)


@kernel
def _mostly_among(sets: ShingleSets, seen: Array) -> Array:
    """Finds the references that have enough of their shingles among these to match."""
    marked = np.zeros(1 << _MARK_BITS, np.bool_)
    marked[seen >> (32 - _MARK_BITS)] = True
    is_among = np.zeros(len(sets.offsets) - 1, np.bool_)
    for entry in range(len(is_among)):
        count, size = 0, sets.offsets[entry + 1] - sets.offsets[entry]
        for k in range(sets.offsets[entry], sets.offsets[entry + 1]):
            count += marked[sets.all[k] >> (32 - _MARK_BITS)]
        is_among[entry] = count / max(size, 1) >= FLOOR
    return np.flatnonzero(is_among)


class MinHashCheck:
    def __init__(self, corpus: Corpus, sets: ShingleSets, lexical: LexicalCheck) -> None:
        self._corpus, self._sets, self._lexical = corpus, sets, lexical

    @staticmethod
    def could_match(scan: Scan) -> Array:
        """Returns the texts that have enough of their shingles in the evals to reach the floor."""
        return np.flatnonzero(scan.known_share >= FLOOR)

    def _sketch(self, shingles: Array) -> Any:
        """Sketches a set without its common shingles, which would match a whole family of items."""
        return lean_minhash(shingles[positions_in(self._sets.common, shingles) < 0])

    def _index(self, entries: Sequence[int]) -> Any:
        from datasketch import MinHashLSH

        index = MinHashLSH(num_perm=PERMUTATIONS, params=(BANDING.bands, BANDING.rows))
        for entry in entries:
            # The Jaccard of an item that is mostly shared text says nothing of its core.
            is_core = (self._corpus.parts_in(entry) == CORE).mean() >= FLOOR
            if is_core and not (sketch := self._sketch(self._sets.of(entry))).is_empty():
                index.insert(entry, sketch, check_duplication=False)
        return index

    def find(self, scan: Scan, text_at: TextAt) -> Iterator[Evidence]:
        if not (positions := self.could_match(scan).tolist()):
            return
        texts = [text_at(position) for position in positions]
        every, offsets = tk.shingle_sets(tk.tokenize(texts))
        if not (entries := _mostly_among(self._sets, every).tolist()):
            return
        index = self._index(entries)
        for i, (position, text) in enumerate(zip(positions, texts, strict=True)):
            shingles = every[offsets[i] : offsets[i + 1]]
            candidates = sorted(index.query(self._sketch(shingles)))
            scores = {entry: jaccard(shingles, self._sets.of(entry)) for entry in candidates}
            pairs = [(0, e, 0, scan.lengths[position]) for e in candidates if scores[e] >= FLOOR]
            if not pairs:
                continue
            for found in self._lexical.measure(tk.tokenize([text]), np.array(pairs, np.int64)):
                entry = int(found["reference"])
                if found["coverage"] >= _MIN_COVERAGE and not self._lexical.ends_differently(found):
                    renumbered = found["other_numbers"] and not found["edits"]
                    kind: MatchKind = "number_variant" if renumbered else "near_duplicate"
                    spans = (0, len(text)), (0, len(self._corpus.texts.text(entry)))
                    yield Evidence(position, entry, kind, "minhash", scores[entry], *spans)
