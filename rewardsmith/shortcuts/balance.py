"""Chooses among each prompt's offers, so that no blind rule beats chance over the whole subset.

The sums are integers, so that the choice is the same on every machine.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Giveaways = Mapping[str, float]
_UNIT = 2520  # one item's credit: divisible by any number of ties up to ten
_PASSES = 3


def _allowed(items: int) -> int:
    """Returns one standard deviation of what a blind pick among four earns, or else one item."""
    return round(_UNIT * max(1, math.sqrt(items * 3 / 16)))


def _choose(offers: Sequence[NDArray[np.int64]]) -> list[int]:
    """Gives each prompt in turn the offer that brings the sums nearest zero."""
    picks, total = [0] * len(offers), np.sum([options[0] for options in offers], axis=0)
    for _ in range(_PASSES):
        for i, options in enumerate(offers):
            others = total - options[picks[i]]
            picks[i] = int(((others + options) ** 2).sum(1).argmin())
            total = others + options[picks[i]]
    return picks


def _trim(picked: NDArray[np.int64], most: int) -> dict[int, int]:
    """Maps each row to drop to the rule it favoured. Drops none if over `most` would go."""
    total, dropped = picked.sum(0), dict[int, int]()
    while total.max() > _allowed(len(picked) - len(dropped)):
        if len(dropped) == most:
            return {}
        left = (np.maximum(total - picked, 0) ** 2).sum(1)
        left[list(dropped)] = np.iinfo(np.int64).max
        row = int(left.argmin())
        dropped[row] = int((np.maximum(total, 0) * picked[row]).argmax())
        total = total - picked[row]
    return dropped


def balance(offers: Sequence[Sequence[Giveaways]], max_trim: float) -> list[int | str]:
    """Returns for each prompt the offer to take, or the name of the rule for which it is dropped.

    Trimming is all or nothing. Going part of the way would keep a shortcut, and could shrink the
    subset until the gate no longer sees it.
    """
    names = sorted({name for options in offers for offer in options for name in offer})
    if not names:
        return [0] * len(offers)
    vectors = [
        np.array([[round(_UNIT * offer.get(name, 0)) for name in names] for offer in options])
        for options in offers
    ]
    picks = _choose(vectors)
    picked = np.array([options[pick] for options, pick in zip(vectors, picks, strict=True)])
    dropped = _trim(picked, int(max_trim * len(offers)))
    return [names[dropped[i]] if i in dropped else pick for i, pick in enumerate(picks)]
