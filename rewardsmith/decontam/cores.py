"""Gives the form of each item that the embedding check compares."""

from collections.abc import Iterator

import numpy as np

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.templates import LONG, TEMPLATE
from rewardsmith.text import tokens as tk
from rewardsmith.text.code import description
from rewardsmith.text.tokens import Array


class Cores:
    """Lists, by item, its text and what is left of it without templates and code."""

    def __init__(self, corpus: Corpus) -> None:
        entries = np.unique(corpus.items, return_index=True)[1].tolist()
        self.texts = [*map(corpus.texts.text, entries)]
        parts: Iterator[Array] = map(corpus.parts_in, entries)
        self.core_texts = [*map(_without_templates, self.texts, parts)]
        self.descriptions = {
            item: found for item, text in enumerate(self.core_texts) if (found := description(text))
        }
        """Of each item that holds a program."""
        self.compared = [self.descriptions.get(i, text) for i, text in enumerate(self.core_texts)]


def _without_templates(text: str, parts: Array) -> str:
    """Cuts out the long templates, which would drown what an item asks."""
    if (is_shared := parts == TEMPLATE).sum() < LONG:
        return text
    starts = [0, *tk.tokenize([text]).all["start"][1:].tolist(), len(text)]
    runs = np.flatnonzero(np.diff(is_shared, prepend=False, append=False)).reshape(-1, 2)
    for low, high in runs[::-1].tolist():
        if high - low >= LONG:
            text = text[: starts[low]] + text[starts[high] :]
    return text
