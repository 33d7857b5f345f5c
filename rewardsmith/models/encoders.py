"""Sentence encoders and sequence classifiers from the Hub or a folder, each behind its cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rewardsmith.errors import InputError
from rewardsmith.models import backends, devices, hub
from rewardsmith.models.protocols import Vectors
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.storage import files

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BITEXT = "sentence-transformers/LaBSE"
"""Tells a translation from a text on its topic, in 109 languages, at four times the cost."""
_CLASSIFIER_ROWS = 16
# The tokens in a batch. On a CPU, padding costs more than larger batches save.
_TOKENS_A_CORE, _TOKENS_ON_A_GPU = 256, 1 << 16
_TOKEN_BYTES = 4  # holds across scripts far better than a count of characters would
_REMEDY = "Free memory, or use a smaller model."


def encoder(name: str, caches: Sequence[str] = (), *, logits: bool = False) -> CachedEncoder:
    """Returns an encoder that embeds each text once. It loads no weights until it has to.

    Args:
        name: A model on the Hub, or a folder. The `revision` of a folder or of a built-in encoder
            is known without asking the Hub.
        caches: The folders that keep its vectors.
        logits: Whether it is a sequence classifier, whose vector is its logits.
    """
    backend = Classifier if logits else backends.replacement("encoder") or SentenceEncoder
    return CachedEncoder(backend(name), name, caches)


def classifier_labels(name: str) -> list[str]:
    """Reads a classifier's labels in the order of its logits, without loading it."""
    config = files.read_json(hub.model_file(name, "config.json"))
    named = config.get("id2label") or {i: f"LABEL_{i}" for i in range(config.get("num_labels", 2))}
    return [named[key] for key in sorted(named, key=int)]


@dataclass
class SentenceEncoder:
    """Loads its model on first use, once per process, and on a GPU when there is one."""

    name: str

    def revision(self) -> str:
        return hub.resolve_revision(self.name)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        import torch

        model, limit = _sentence_transformer(self.name)
        window, on_cpu = model.max_seq_length or 512, model.device.type == "cpu"
        tokens = _TOKENS_A_CORE * torch.get_num_threads() if on_cpu else _TOKENS_ON_A_GPU

        def encode(part: list[str]) -> Any:
            return model.encode(
                part, batch_size=len(part), normalize_embeddings=True, show_progress_bar=False
            )

        sizes = (len(text.encode("utf-8", "replace")) for text in texts)
        widths = [min(size // _TOKEN_BYTES + 2, window) for size in sizes]
        batches = devices.by_length(range(len(texts)), widths.__getitem__, tokens)
        return _vectors(encode, texts, batches, limit, window)


class Classifier(SentenceEncoder):
    """Gives each text's logits, from as much of the text as the model's window holds."""

    def inputs(self, texts: Sequence[str]) -> list[list[str]]:
        """Gives the tokenizer's positional arguments."""
        return [list(texts)]

    async def embed(self, texts: Sequence[str]) -> Vectors:
        import torch

        tokenizer, model, limit = _classifier(self.name)
        window = getattr(model.config, "max_position_embeddings", 512)
        cut = {"truncation": True, "max_length": min(tokenizer.model_max_length, window)}
        step = _CLASSIFIER_ROWS if model.config.pad_token_id is not None else 1

        def classify(part: list[str]) -> Any:
            encoded = tokenizer(*self.inputs(part), padding=step > 1, return_tensors="pt", **cut)
            with torch.inference_mode():
                return model(**encoded.to(model.device)).logits.cpu().numpy()

        batches = (range(len(texts))[at : at + step] for at in range(0, len(texts), step))
        return _vectors(classify, texts, batches, limit, cut["max_length"])


def _vectors(
    compute: Callable[[list[str]], Any],
    texts: Sequence[str],
    batches: Iterable[Sequence[int]],
    limit: devices.BatchLimit,
    width: int,
) -> Vectors:
    """Computes a vector for each text, a batch at a time or as much of one as memory allows."""

    def work(rows: list[int]) -> Any:
        return zip(rows, compute([texts[row] for row in rows]), strict=True)

    found = dict(pair for rows in batches for pair in limit.run(work, rows, width))
    return np.asarray([found[row] for row in range(len(texts))], dtype=np.float32)


@hub.remembered()
def _sentence_transformer(name: str) -> tuple[Any, devices.BatchLimit]:
    from sentence_transformers import SentenceTransformer

    return hub.load(name, SentenceTransformer), devices.BatchLimit(name, _REMEDY)


@hub.remembered()
def _classifier(name: str) -> tuple[Any, Any, devices.BatchLimit]:
    from transformers import AutoModelForSequenceClassification

    model, report = devices.load(name, AutoModelForSequenceClassification, None, dtype="float32")
    if report["missing_keys"]:
        raise InputError(
            f"'{name}' has no trained classification head. Use a fine-tuned classifier."
        )
    return hub.load_tokenizer(name), model, devices.BatchLimit(name, _REMEDY)
