"""Gives an encoder's word pieces and their input vectors, without running or importing torch."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rewardsmith.models import backends, hub
from rewardsmith.models.encoders import encoder
from rewardsmith.models.protocols import Vectors
from rewardsmith.text.tokens import Array


class Pieces(NamedTuple):
    """One text's word pieces, in lower case."""

    ids: Array
    ends: Array
    """In characters."""


class WordVectors(Protocol):
    def split(self, texts: Sequence[str]) -> list[Pieces]: ...

    def of(self, ids: Array) -> Vectors:
        """Returns a unit vector for each piece."""


def word_vectors(name: str) -> WordVectors:
    return _Embedded(name) if backends.replacement("encoder") else _table(name)


class _Table:
    """The first layer of a BERT-like encoder."""

    def __init__(self, name: str) -> None:
        from safetensors import safe_open
        from tokenizers import Tokenizer, normalizers

        with hub.loading(name):
            self._tokenizer = tokenizer = Tokenizer.from_file(
                hub.model_file(name, "tokenizer.json")
            )
            with safe_open(hub.model_file(name, "model.safetensors"), "numpy") as file:
                self._rows = file.get_tensor("embeddings.word_embeddings.weight")
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.normalizer = normalizers.Sequence([tokenizer.normalizer, normalizers.Lowercase()])
        self._centre = self._rows[::16].mean(axis=0)

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        encoded = (self._tokenizer.encode(text, add_special_tokens=False) for text in texts)
        return [
            Pieces(
                np.array(each.ids, np.int32), np.array([end for _, end in each.offsets], np.int32)
            )
            for each in encoded
        ]

    def of(self, ids: Array) -> Vectors:
        rows = self._rows[ids] - self._centre
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


_table = hub.remembered(2)(_Table)


class _Embedded:
    """Asks an encoder that was passed in, and has no such layer to read, for each whole word."""

    def __init__(self, name: str) -> None:
        self._encoder = encoder(name)
        self._ids: dict[str, int] = {}

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        def pieces(words: list[re.Match[str]]) -> Pieces:
            ids = [self._ids.setdefault(word[0].lower(), len(self._ids)) for word in words]
            return Pieces(np.array(ids, np.int32), np.array([w.end() for w in words], np.int32))

        return [pieces([*re.finditer(r"\w+", text)]) for text in texts]

    def of(self, ids: Array) -> Vectors:
        words = list(self._ids)
        return self._encoder.encode([words[id] for id in ids])
