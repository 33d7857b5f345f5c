"""What the pipeline needs from a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
TOO_LONG = ("overflow", "prompt_truncated")
"""The endings of a prompt that was refused for its length, and of one that was silently cut."""
UNANSWERED = "unanswered"
"""The ending of a call that kept failing at a server that answers others. It is never stored."""
PROBING = "probing"
"""The purpose of a call that learns about a server, and whose reply no result uses."""
CONTROL_PROMPT = "Reply with OK."


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """One vector per text: a sentence encoder's of unit length, or a classifier's logits."""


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

    @property
    def messages(self) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": self.prompt}]

    @property
    def sent(self) -> str:
        return f"{self.system or ''}\n{self.prompt}"


@dataclass(frozen=True)
class Reply:
    text: str
    finish: str
    """`stop`, `length` (cut off at `max_tokens`), `refusal`, one of TOO_LONG, or a server's own."""
    prompt_tokens: int
    completion_tokens: int
    revision: str
    reasoning: str = ""
    """What a server sent apart from the text."""
    served_by: str = field(default="", compare=False)
    """The model that a fresh reply names as its writer."""
    attempt: int = field(default=0, compare=False)
    """How many stored replies to the same call it takes the place of."""

    @property
    def is_unsettled(self) -> bool:
        """Whether the server rejected or cut the prompt, or sent no completion."""
        wrote = self.text or (self.reasoning and self.finish != "unknown")
        return self.finish in TOO_LONG or not (wrote or self.finish == "length")


class Generator(Protocol):
    """A chat model in this process."""

    def revision(self) -> str:
        """What tells these weights from others of the same name."""

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's position and reply, as soon as that reply is finished."""
