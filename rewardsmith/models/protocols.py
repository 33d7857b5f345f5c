"""What the pipeline needs from a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rewardsmith.schemas.records import Message

Vectors = NDArray[np.float32]
TOO_LONG = ("overflow", "prompt_truncated")
"""The endings of a prompt that was refused for its length, and of one that was silently cut."""
UNANSWERED = "unanswered"
"""The ending of a call that kept failing at a server that answers others. It is never stored."""
PROBING = "probing"
"""The purpose of a call that learns about a server, and whose reply no result uses."""
CONTROL_PROMPT = "Reply with OK."


class EncoderBackend(Protocol):
    """A model that turns texts into vectors."""

    def revision(self) -> str:
        """Returns what tells these weights from others of the same name."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """Returns one vector per text: of unit length, or else a classifier's logits."""


class Encoder(Protocol):
    """An `EncoderBackend` as synchronous code uses it, behind its cache."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Returns one vector per text."""


def as_dicts(messages: Sequence[Message]) -> list[dict[str, str]]:
    """Returns messages as chat templates, servers and stored records take them."""
    return [{"role": message.role, "content": message.content} for message in messages]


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
    history: tuple[Message, ...] = ()
    """The turns before `prompt`, which is the user's last."""

    @property
    def messages(self) -> list[dict[str, str]]:
        """The whole conversation. Chat templates take one system turn, so two are joined."""
        turns = as_dicts([*self.history, Message("user", self.prompt)])
        if not self.system:
            return turns
        asked_for = [turns.pop(0)["content"]] if turns[0]["role"] == "system" else []
        return [{"role": "system", "content": "\n\n".join([self.system, *asked_for])}, *turns]

    @property
    def sent(self) -> str:
        """All the text that the model reads, for estimates of its size."""
        earlier = (message.content for message in self.history)
        return "\n".join([self.system or "", *earlier, self.prompt])

    def record(self) -> dict[str, Any]:
        """Returns the request as it is stored and keyed.

        A changed key makes users pay for every call again. So a new field is named here, and
        only when it is not empty.
        """
        record = {
            "prompt": self.prompt,
            "system": self.system,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "max_tokens": self.max_tokens,
            "sample": self.sample,
            "seed": self.seed,
        }
        return record | ({"history": as_dicts(self.history)} if self.history else {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        history = tuple(Message(**turn) for turn in record.get("history", ()))
        return cls(**{**record, "history": history})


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
