"""What the pipeline needs from a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rewardsmith.text.reasoning import without_reasoning

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector per text."""


@dataclass(frozen=True)
class Request:
    """One sample from a chat model."""

    prompt: str
    system: str | None
    temperature: float
    top_p: float
    max_tokens: int
    sample: int
    seed: int


@dataclass(frozen=True)
class Reply:
    text: str
    finish: str
    """`stop`, `length` (cut off at `max_tokens`) or `overflow` (the prompt does not fit)."""
    prompt_tokens: int
    completion_tokens: int
    revision: str

    @property
    def answer(self) -> str:
        return without_reasoning(self.text).strip()


class Generator(Protocol):
    def revision(self) -> str:
        """What tells these weights from others of the same name."""

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's position and reply, as soon as that reply is finished."""
