"""Sentence encoders from the Hub or a folder, run by sentence-transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rewardsmith.models import hub
from rewardsmith.models.protocols import Vectors


@hub.remembered()
def _loaded(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return hub.load(name, SentenceTransformer)


class SentenceEncoder:
    """Loads its model on first use, once per process, and on a GPU when there is one."""

    def __init__(self, name: str) -> None:
        self._name = name

    def revision(self) -> str:
        return hub.resolve_revision(self._name)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        model = _loaded(self._name)
        # On a CPU, padding costs more than larger batches save.
        batch_size = 16 if model.device.type == "cpu" else 256
        vectors = model.encode(
            list(texts), batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, dtype=np.float32)


BACKEND = SentenceEncoder
