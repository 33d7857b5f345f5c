"""Any Hub sequence classifier, as an encoder whose vector is its logits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rewardsmith.errors import InputError
from rewardsmith.models import hub
from rewardsmith.models.protocols import Vectors
from rewardsmith.storage import files

_BATCH_ROWS = 16


@hub.remembered()
def loaded(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    # Unless it is told, transformers asks on the terminal whether to run a repository's code.
    network, tokenizer = (
        partial(auto.from_pretrained, trust_remote_code=False)
        for auto in (AutoModelForSequenceClassification, AutoTokenizer)
    )
    model, report = hub.load(name, partial(network, output_loading_info=True))
    if report["missing_keys"]:
        raise InputError(
            f"'{name}' has no trained classification head. Use a fine-tuned classifier."
        )
    return hub.load(name, tokenizer), model.float().to(hub.device()).eval()


def labels(name: str) -> list[str]:
    """Reads the classifier's labels in the order of its logits, without loading it."""
    config = files.read_json(hub.model_file(name, "config.json"))
    named = config.get("id2label") or {i: f"LABEL_{i}" for i in range(config.get("num_labels", 2))}
    return [named[key] for key in sorted(named, key=int)]


class Classifier:
    """Gives each text's logits, from as much of the text as the model's window holds."""

    def __init__(self, name: str) -> None:
        self._name = name

    def revision(self) -> str:
        return hub.resolve_revision(self._name)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        import torch

        tokenizer, model = loaded(self._name)
        limit = min(
            tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 512)
        )
        step = _BATCH_ROWS if model.config.pad_token_id is not None else 1
        logits = []
        for start in range(0, len(texts), step):
            batch = list(texts[start : start + step])
            encoded = tokenizer(
                batch, padding=step > 1, truncation=True, max_length=limit, return_tensors="pt"
            )
            with torch.inference_mode():
                logits.append(model(**encoded.to(model.device)).logits.cpu().numpy())
        return np.concatenate(logits)
