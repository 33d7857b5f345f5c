"""The MinHash check: whole prompts against whole references, confirmed by exact Jaccard."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.evidence import Evidence
from rewardsmith.decontam.lexical import LexicalCheck, TextAt
from rewardsmith.decontam.shingle_index import Scan
from rewardsmith.schemas.records import MatchKind
from rewardsmith.text import tokens as tk
from rewardsmith.text.minhash import PERMUTATIONS, Banding, jaccard
from rewardsmith.text.tokens import Array

# Pairs below this Jaccard are not looked for. The n-gram check covers partial overlap better.
FLOOR = 0.6
BANDING = Banding.for_threshold(FLOOR)
# Jaccard counts boilerplate like any other text, so a pair must share the item's own words too.
_MIN_COVERAGE = 0.6


class MinHashCheck:
    def __init__(self, corpus: Corpus, lexical: LexicalCheck) -> None:
        self._corpus, self._lexical = corpus, lexical
        self._sets: dict[int, Array] = {}

    @staticmethod
    def could_match(scan: Scan) -> Array:
        """Only a text with that share of its shingles in the evals can reach the floor."""
        return np.flatnonzero(scan.known_share >= FLOOR)

    @cached_property
    def _lsh(self) -> Any:
        from datasketch import MinHashLSH

        return MinHashLSH(num_perm=PERMUTATIONS, params=(BANDING.bands, BANDING.rows))

    @cached_property
    def _blank(self) -> Any:
        from datasketch import MinHash

        return MinHash(num_perm=PERMUTATIONS, hashfunc=int)

    @cached_property
    def _sizes(self) -> Array:
        """Per reference that is not sketched yet: its distinct shingles."""
        return np.asarray(np.diff(tk.shingle_sets(self._corpus.tokens)[1]))

    def _sketch(self, shingles: Array) -> Any:
        sketch = self._blank.copy()
        sketch.update_batch(shingles.tolist())
        return sketch

    def _admit(self, size: int) -> None:
        """Sketch the references of a size that could match. Most runs never need the others."""
        fitting = (self._sizes >= FLOOR * size) & (self._sizes * FLOOR <= size)
        for entry in np.flatnonzero(fitting).tolist():
            self._sets[entry] = tk.shingle_set(self._corpus.tokens.of(entry))
            self._lsh.insert(entry, self._sketch(self._sets[entry]), check_duplication=False)
        self._sizes[fitting] = 0

    def find(self, scan: Scan, text_at: TextAt) -> Iterator[Evidence]:
        for position in self.could_match(scan).tolist():
            text = text_at(position)
            shingles = tk.shingle_set(tk.tokenize([text]).all)
            self._admit(len(shingles))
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
