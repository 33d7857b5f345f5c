"""Finds every near-copy between two lists of texts, by exact Jaccard, with all numbers alike.

Deduplication samples candidates with MinHash and tells numbers apart. This is for the few texts
that get published, where a miss would put one question in both `dev` and `test`.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from rewardsmith.text import tokens as tk
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array, Tokens

LEAST_JACCARD = 0.8
_ROWS = 256  # compared at a time, as shared boilerplate makes the product dense


@kernel
def _shingles(tokens: Tokens) -> tuple[Array, Array]:
    """Lists each shingle with the text that it is in. A very short text is one shingle."""
    hashes = np.empty(len(tokens.all), np.uint64)
    owners, count = np.empty(len(tokens.all), np.int64), 0
    for text in range(len(tokens.offsets) - 1):
        words = tokens.all[tokens.offsets[text] : tokens.offsets[text + 1]]
        for at in range(max(len(words) - tk.SHINGLE + 1, min(len(words), 1))):
            if len(words) < tk.SHINGLE:
                hashes[count] = tk.mix(tk.folded(words[0]), tk.folded(words[-1]), len(words))
            else:
                hashes[count] = tk.folded_shingle(words, at)
            owners[count], count = text, count + 1
    return hashes[:count], owners[:count]


def near_copies(texts: Sequence[str], others: Sequence[str]) -> dict[int, tuple[int, float]]:
    """Maps the position of each text that has a near-copy to the nearest one and their Jaccard."""
    if not (texts and others):
        return {}
    hashes, owners = _shingles(tk.tokenize([*texts, *others]))
    distinct, columns = np.unique(hashes, return_inverse=True)
    shape = (len(texts) + len(others), len(distinct))
    sets = sparse.csr_array((np.ones(len(owners), bool), (owners, columns)), shape).astype(np.int32)
    sizes, theirs = sets.sum(axis=1), sets[len(texts) :].T.tocsr()
    found: dict[int, tuple[int, float]] = {}
    for start in range(0, len(texts), _ROWS):
        shared = (sets[start : min(start + _ROWS, len(texts))] @ theirs).tocoo()
        rows = shared.row + start
        scores = shared.data / (sizes[rows] + sizes[shared.col + len(texts)] - shared.data)
        near = np.flatnonzero(scores >= LEAST_JACCARD)
        for k in near[np.lexsort((shared.col[near], -scores[near]))]:
            found.setdefault(int(rows[k]), (int(shared.col[k]), float(scores[k])))
    return found
