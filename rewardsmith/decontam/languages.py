"""Tells the language of each item, and which texts are in another."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from rewardsmith.text.language import UNKNOWN, language_of

# A language counts as one of an eval's when this share of its items is in it. Formulas and names
# are taken for all sorts of languages, and a few of those must not make an English eval foreign.
_LANGUAGE_SHARE = 0.1


class Languages:
    def __init__(self, texts: Sequence[str], evals: Sequence[str]) -> None:
        """Takes each item and its eval. A language that is rare there becomes the usual one."""
        found = [language_of(text[:1000]) for text in texts]
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for name, language in zip(evals, found, strict=True):
            counts[name][language] += language != UNKNOWN

        def settle(name: str, language: str) -> str:
            if counts[name][language] > _LANGUAGE_SHARE * counts[name].total():
                return language
            return counts[name].most_common(1)[0][0] if counts[name].total() else "en"

        self.of_items = np.array([*map(settle, evals, found)])
        self.names: list[str] = np.unique(self.of_items).tolist()

    def is_foreign(self, language: str) -> bool:
        """Whether some item is in another language."""
        return language != UNKNOWN and self.names != [language]
