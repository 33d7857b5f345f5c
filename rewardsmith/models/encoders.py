"""Opens the encoders, each behind its cache of vectors."""

from collections.abc import Sequence

from rewardsmith.models import backends
from rewardsmith.models.classifier import Classifier
from rewardsmith.models.vector_cache import CachedEncoder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def encoder(name: str, caches: Sequence[str] = (), *, logits: bool = False) -> CachedEncoder:
    """Returns an encoder that embeds each text once. It loads no weights until it has to.

    Args:
        name: A model on the Hub, or a folder. The `revision` of a folder or of a built-in encoder
            is known without asking the Hub.
        caches: The folders that keep its vectors.
        logits: Whether it is a sequence classifier, whose vector is its logits.
    """
    backend = Classifier if logits else backends.find("encoder", "hf")
    return CachedEncoder(backend(name), name, caches)
