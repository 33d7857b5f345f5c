"""Estimates the multilingual encoder's vector of an English text, at a hundredth of the cost.

The estimate is a linear function of the text's word vectors, which `benchmarks/fit.py` fits. It is
too rough to score a pair by, and good enough to say which few items are worth embedding.
"""

from collections.abc import Sequence
from importlib import resources

import numpy as np

from rewardsmith.models import hub
from rewardsmith.models.encoders import MULTILINGUAL
from rewardsmith.models.protocols import Vectors

WEIGHTS = resources.files(__package__).joinpath("estimates.npy")
"""A matrix, and in its last row the intercept."""
_TOKENS = 128  # what the encoder reads
_CHARACTERS, _TEXTS_AT_ONCE = 8 * _TOKENS, 5000


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), "f4")


def pooled(texts: Sequence[str]) -> Vectors:
    """Adds up each text's word vectors, a repeated word's by the root of its count."""
    from safetensors import safe_open
    from scipy import sparse
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hub.model_file(MULTILINGUAL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_TOKENS)
    with safe_open(hub.model_file(MULTILINGUAL, "model.safetensors"), "numpy") as file:
        words = file.get_tensor("embeddings.word_embeddings.weight")
    sums, centre = [], words.mean(axis=0)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = [text[:_CHARACTERS] for text in texts[start : start + _TEXTS_AT_ONCE]]
        ids = [each.ids for each in tokenizer.encode_batch_fast(some, add_special_tokens=False)]
        rows = np.repeat(np.arange(len(ids)), [*map(len, ids)])
        cells = np.ones(len(rows), "f4"), (rows, [id for own in ids for id in own])
        weights = sparse.csr_array(cells, (len(ids), len(words))).sqrt()
        sums.append(_unit(weights @ words - np.outer(weights.sum(axis=1), centre)))
    return np.concatenate(sums)


def estimated(texts: Sequence[str]) -> Vectors:
    with WEIGHTS.open("rb") as file:
        weights = np.load(file).astype(np.float32)
    return _unit(pooled(texts) @ weights[:-1] + weights[-1])
