"""Matches whole prompts with whole references by MinHash, and confirms by exact Jaccard."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit

from rewardsmith.decontam.corpus import Corpus, Evidence
from rewardsmith.decontam.lexical import LexicalCheck, TextAt
from rewardsmith.decontam.shingle_index import Scan
from rewardsmith.decontam.templates import COMMON, CORE
from rewardsmith.schemas.records import MatchKind
from rewardsmith.text import tokens as tk
from rewardsmith.text.minhash import PERMUTATIONS, Banding, jaccard, lean_minhash
from rewardsmith.text.tokens import Array

# Pairs below this Jaccard are not looked for. The n-gram check covers partial overlap better.
FLOOR = 0.6
BANDING = Banding.for_threshold(FLOOR)
# Jaccard counts boilerplate like any other text, so a pair must share the item's own words too.
_MIN_COVERAGE = 0.6
_MARK_BITS = 20  # a collision only has a reference sketched in vain


@njit(cache=True)
def _marked_share(shingles: Array, offsets: Array, marked: Array) -> Array:
    shares = np.zeros(len(offsets) - 1)
    for entry in range(len(shares)):
        count = 0
        for k in range(offsets[entry], offsets[entry + 1]):
            count += marked[shingles[k] >> (32 - _MARK_BITS)]
        shares[entry] = count / max(offsets[entry + 1] - offsets[entry], 1)
    return shares


class MinHashCheck:
    def __init__(self, corpus: Corpus, lexical: LexicalCheck) -> None:
        self._corpus, self._lexical = corpus, lexical
        self._sets: dict[int, Array] = {}

    @staticmethod
    def could_match(scan: Scan) -> Array:
        """Returns the texts that have enough of their shingles in the evals to reach the floor."""
        return np.flatnonzero(scan.known_share >= FLOOR)

    @cached_property
    def _lsh(self) -> Any:
        from datasketch import MinHashLSH

        return MinHashLSH(num_perm=PERMUTATIONS, params=(BANDING.bands, BANDING.rows))

    @cached_property
    def _shingles(self) -> tuple[Array, Array]:
        """Each reference's distinct shingles, end to end, and where each one's start."""
        sets: tuple[Array, Array] = tk.shingle_sets(self._corpus.tokens)
        return sets

    @cached_property
    def _common(self) -> set[int]:
        distinct, counts = np.unique(self._shingles[0], return_counts=True)
        return set(distinct[counts > COMMON].tolist())

    def _sketch(self, shingles: Array) -> Any:
        """Sketches a set without its common shingles, which would match a whole family of items."""
        own = [key for key in shingles.tolist() if key not in self._common]
        return lean_minhash(np.array(own, np.uint32))

    def _index_candidates(self, seen: Array) -> None:
        """Indexes the references that have enough of their shingles among these to match."""
        shingles, offsets = self._shingles
        marked = np.zeros(1 << _MARK_BITS, np.bool_)
        marked[seen >> (32 - _MARK_BITS)] = True
        for entry in np.flatnonzero(_marked_share(shingles, offsets, marked) >= FLOOR).tolist():
            if entry not in self._sets:
                self._sets[entry] = shingles[offsets[entry] : offsets[entry + 1]]
                # The Jaccard of an item that is mostly shared text says nothing of its core.
                is_core = (self._corpus.parts_in(entry) == CORE).mean() >= FLOOR
                if is_core and not (sketch := self._sketch(self._sets[entry])).is_empty():
                    self._lsh.insert(entry, sketch, check_duplication=False)

    def find(self, scan: Scan, text_at: TextAt) -> Iterator[Evidence]:
        positions = self.could_match(scan).tolist()
        if not positions:
            return
        texts = [text_at(position) for position in positions]
        every, offsets = tk.shingle_sets(tk.tokenize(texts))
        self._index_candidates(every)
        for i, (position, text) in enumerate(zip(positions, texts, strict=True)):
            shingles = every[offsets[i] : offsets[i + 1]]
            candidates = sorted(self._lsh.query(self._sketch(shingles)))
            scores = {entry: jaccard(shingles, self._sets[entry]) for entry in candidates}
            pairs = [(0, e, 0, scan.lengths[position]) for e in candidates if scores[e] >= FLOOR]
            if not pairs:
                continue
            for found in self._lexical.measure(tk.pack([text]), np.array(pairs, np.int64)):
                entry = int(found["reference"])
                if found["coverage"] >= _MIN_COVERAGE and not self._lexical.ends_differently(found):
                    renumbered = found["other_numbers"] and not found["edits"]
                    kind: MatchKind = "number_variant" if renumbered else "near_duplicate"
                    spans = (0, len(text)), (0, len(self._corpus.texts[entry]))
                    yield Evidence(position, entry, kind, "minhash", scores[entry], *spans)
