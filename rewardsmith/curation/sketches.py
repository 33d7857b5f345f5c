"""Computes the keys of templates."""

import numpy as np
from numba import njit

from rewardsmith.text import tokens as tk
from rewardsmith.text.tokens import Array, Tokens

TEMPLATE_TOKENS = 12


@njit(cache=True)
def template_keys(tokens: Tokens) -> tuple[Array, Array]:
    texts = np.flatnonzero(np.diff(tokens.offsets) > TEMPLATE_TOKENS)
    keys = np.zeros(len(texts), np.uint64)
    for i, text in enumerate(texts):
        for at in range(tokens.offsets[text], tokens.offsets[text] + TEMPLATE_TOKENS):
            keys[i] = tk.mix(keys[i], tk.folded(tokens.all[at]), 2)
    return keys, texts
