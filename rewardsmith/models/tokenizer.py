"""Counts tokens as a named model does, without loading torch."""

from typing import Any

from rewardsmith.models import hub
from rewardsmith.storage import files


@hub.remembered()
def loaded(name: str) -> Any:
    from tokenizers import Tokenizer

    path = hub.model_file(name, "tokenizer.json")
    with hub.loading(name):
        tokenizer = Tokenizer.from_file(path)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def token_starts(model: str, text: str) -> list[int]:
    """Returns the character at which each token starts."""
    encoding = loaded(hub.location(model)).encode(text, add_special_tokens=False)
    return [start for start, _ in encoding.offsets]


def revision(model: str) -> str:
    """Returns a digest of the tokenizer's one file."""
    return files.sha256(hub.model_file(hub.location(model), "tokenizer.json"))[:40]
