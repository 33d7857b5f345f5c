"""The encoder back end: sentence-transformers, on a GPU when there is one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rewardsmith.models import hub
from rewardsmith.models.protocols import Vectors

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@hub.remembered()
def loaded(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return hub.load(name, SentenceTransformer)


class SentenceEncoder:
    """Loads its model on first use, once per process."""

    def __init__(self, name: str) -> None:
        self._name = name

    def encode(self, texts: Sequence[str]) -> Vectors:
        model = loaded(self._name)
        # On a CPU, padding costs more than larger batches save.
        batch_size = 16 if model.device.type == "cpu" else 256
        vectors = model.encode(
            list(texts), batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, dtype=np.float32)
