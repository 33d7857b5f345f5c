"""For each prompt, others that are near it in topic and still ask for something else."""

from collections.abc import Sequence

import numpy as np

from rewardsmith.models.protocols import Vectors

_NEIGHBOURS = 6
# Above this cosine, two prompts often ask the same thing, and one's answer would serve the other.
_TOO_NEAR = 0.5


def nearest(vectors: Vectors, groups: Sequence[str]) -> list[list[int]]:
    """Positions, nearest first, among the prompts of the same group."""
    found, names = [], np.array(groups)
    for i, vector in enumerate(vectors.astype(float)):
        cosines = (vectors @ vector).round(4)
        allowed = np.flatnonzero((cosines <= _TOO_NEAR) & (names == names[i]))
        found.append(allowed[np.argsort(-cosines[allowed], kind="stable")][:_NEIGHBOURS].tolist())
    return found
