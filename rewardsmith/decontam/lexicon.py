"""Glosses any language's word pieces with the evals' own, by the nearness of their vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rewardsmith.models.word_vectors import WordVectors
from rewardsmith.text.tokens import Array

_GLOSSES = 64
# The odds that two pieces translate each other grow e-fold with each sixteenth of cosine. They stop
# growing where the best translations lie, so that pieces which are only spelt alike prove no more.
_SHARPNESS, _NEAREST = 16, 0.6
# A few items cannot say which pieces are usual, so they stand among this many unseen pieces,
# whose odds are the mean of unrelated ones.
_PRIOR_PIECES, _USUAL_ODDS = 4000, 3
# Sums of products of whole numbers this small are exact, so a gloss never depends on its batch.
_STEPS = 255
_AT_ONCE = 256


class Glosses(NamedTuple):
    """A row for each piece of a prompt."""

    terms: Array
    """Its nearest pieces, as positions in the vocabulary."""
    ratios: Array
    """How many times likelier it makes each of those in a translation than in any item."""
    rest: Array
    """That ratio for all other pieces."""


class Lexicon:
    def __init__(self, vectors: WordVectors, items: Sequence[Array]) -> None:
        """Takes the pieces of each item."""
        held = np.concatenate([np.unique(pieces) for pieces in items])
        self.vocabulary, counts = np.unique(held, return_counts=True)
        total = len(held) + 2 * len(counts) + _PRIOR_PIECES
        self.shares = ((counts + 2) / total).astype(np.float32)
        self._prior_odds = _USUAL_ODDS * _PRIOR_PIECES / total
        self._vectors = vectors
        self._known = self._rounded(self.vocabulary)
        self._glossed: dict[int, tuple[Array, Array, float]] = {}

    def _rounded(self, ids: Array) -> Array:
        return np.rint(self._vectors.of(ids) * _STEPS)

    def glosses(self, ids: Array) -> Glosses:
        """Glosses distinct pieces. It keeps each result, which takes half a kilobyte."""
        new = np.array([id for id in ids.tolist() if id not in self._glossed], int)
        for start in range(0, len(new), _AT_ONCE):
            some = new[start : start + _AT_ONCE]
            self._glossed.update(
                zip(some.tolist(), zip(*self._gloss(some), strict=True), strict=True)
            )
        return Glosses(
            *map(np.array, zip(*map(self._glossed.__getitem__, ids.tolist()), strict=True))
        )

    def _gloss(self, ids: Array) -> Glosses:
        odds, count = self._rounded(ids) @ self._known.T, min(_GLOSSES, len(self._known))
        terms = np.argpartition(odds, -count)[:, -count:].astype(np.int32)
        odds -= np.einsum("ij,j->i", odds, self.shares)[:, None]
        odds *= _SHARPNESS / _STEPS**2
        np.exp(np.minimum(odds, _SHARPNESS * _NEAREST, out=odds), out=odds)
        usual = np.einsum("ij,j->i", odds, self.shares) + self._prior_odds
        ratios = np.take_along_axis(odds, terms, 1) / usual[:, None]
        return Glosses(terms, ratios, (1 - (ratios * self.shares[terms]).sum(axis=1)).clip(0))
