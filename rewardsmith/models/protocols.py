"""What the pipeline needs from a chat model and an encoder, and what it sends to any model.

The protocol of reward models is `rewards.RewardBackend`.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rewardsmith.schemas.models import ChatModel, Endpoint
from rewardsmith.schemas.records import Message, transcript
from rewardsmith.text.reasoning import has_reasoning_marks
from rewardsmith.text.repair import repaired
from rewardsmith.text.size import fewest_tokens, likely_tokens

Vectors = NDArray[np.float32]
WINDOW_FULL = "window_full"
"""The ending of a reply that reached the end of the model's window before its `max_tokens`."""
TOO_LONG = ("overflow", "prompt_truncated", WINDOW_FULL)
"""The first two are of a prompt that was refused for its length, and one that was silently cut."""
UNANSWERED = "unanswered"
"""The ending of a call that kept failing at a server that answers others. It is never stored."""
PROBING = "probing"
"""The purpose of a call that learns about a server, and whose reply no result uses."""
CONTROL_PROMPT = "Reply with OK."
SMALLEST_WINDOW = 256
"""No model's window is smaller, so a lower count is a server's placeholder and not a cut."""
_ENDINGS = dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence", "complete"), "stop")
_ENDINGS |= {"max_tokens": "length", "model_length": "length"}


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

    @property
    def mentions_reasoning(self) -> bool:
        """Whether the conversation holds a mark such as `</think>`, which a reply may quote."""
        return any(map(has_reasoning_marks, (self.prompt, *(m.content for m in self.history))))

    def was_cut(self, prompt_tokens: int, window: int | None) -> bool:
        """Whether a server's count shows that it cut the prompt, as Ollama does without a word."""
        if window and prompt_tokens >= window - 1:
            return True
        return SMALLEST_WINDOW <= prompt_tokens < 0.9 * fewest_tokens(self.sent)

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
    """A chat model's answer to one request."""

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
    dropped: Sequence[str] = field(default=(), compare=False)
    """The settings that Rewardsmith had added, and left out because the server refused them."""

    def notes(self, model: ChatModel) -> set[str]:
        """Returns what the user should know of how it was made."""
        return {
            f"'{model.name}' refuses the `{name}` that Rewardsmith adds, so its default applies."
            for name in self.dropped
        }

    @property
    def is_unsettled(self) -> bool:
        """Whether the server rejected the prompt, cut it or its reply, or sent no completion."""
        wrote = self.text or (self.reasoning and self.finish != "unknown")
        return self.finish in TOO_LONG or not (wrote or self.finish == "length")

    def normalised(self, request: Request) -> Self:
        """Returns it with its ending in our words. If a server names none, the cap tells which."""
        finish = self.finish.lower()
        if finish.startswith("content_filter"):  # Gemini adds its reason
            finish = "content_filter"
        elif finish == "unknown" and self.text:
            finish = "stop" if self.completion_tokens < request.max_tokens else "length"
        return replace(self, finish=_ENDINGS.get(finish, finish))


class ChatBackend:
    """A model that answers prompts. A subclass needs only `complete`, or for batches `generate`.

    The cache, the budget, rate limits and retries are added round it. Making one must cost nothing.
    """

    def __init__(self, model: ChatModel, endpoints: Sequence[Endpoint] = ()) -> None:
        self.model, self._endpoints = model, endpoints

    async def complete(self, request: Request) -> Reply:
        """Makes one attempt at a reply, and raises `RequestFailed` if that fails."""
        raise NotImplementedError

    async def generate(self, requests: Sequence[Request]) -> AsyncIterator[tuple[int, Reply]]:
        """Yields each request's position and reply as it ends. Used for models in this process."""
        for position, request in enumerate(requests):
            yield position, await self.complete(request)

    async def check(self) -> str:
        """Returns what a dry run can learn for free, or raises an error that names the remedy."""
        return "found; it runs in process"

    async def window(self) -> int | None:
        """Returns the tokens that a prompt and its reply may have together, if a server says."""
        return None

    async def aclose(self) -> None:
        """Closes what `complete` has opened."""

    @cached_property
    def endpoint(self) -> Endpoint:
        """Its key and limits. Models whose endpoints have one `url` share them."""
        url = self.model.url or self.model.name
        listed = (endpoint for endpoint in self._endpoints if endpoint.url == url)
        return next(listed, None) or Endpoint.model_construct(url=url)

    def make_reply(
        self,
        request: Request,
        text: str,
        finish: str = "stop",
        reasoning: str = "",
        usage: tuple[int, int] = (0, 0),
    ) -> Reply:
        """Builds a reply from the tokens read and written, and estimates a count that is 0."""
        read, written = usage
        estimate = min(likely_tokens(reasoning + text), request.max_tokens)
        return Reply(
            repaired(text),
            "prompt_truncated" if request.was_cut(read, self.model.context) else finish,
            read or likely_tokens(request.sent),
            written or estimate,
            self.revision(),
            repaired(reasoning),
        ).normalised(request)

    @property
    def has_branches(self) -> bool:
        """Whether its revision may be a branch, which a work folder holds at one commit."""
        return False

    def revision(self) -> str:
        """Returns what a release records of its weights. For a branch, that is today's commit."""
        return self.model.revision or ""

    def identity(self) -> list[object]:
        """Returns the model's part of each call's key. Change it, and every call is paid again."""
        options = [self.model.extra_body] if self.model.extra_body else []
        return [self.model.model, self.model.revision, *options]


class Exchange(NamedTuple):
    """What a reward model scores: a reply to the user's last turn."""

    prompt: str
    reply: str
    history: tuple[Message, ...] = ()
    """The turns before `prompt`."""

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = *self.history, Message("user", self.prompt), Message("assistant", self.reply)
        return [{"role": turn.role, "content": repaired(turn.content)} for turn in turns]

    @property
    def context(self) -> str:
        """All that comes before the reply, for a model that reads it as one text."""
        return transcript(self.history, self.prompt)

    def record(self) -> list[Any]:
        """Returns the exchange as it is stored and keyed, which is without an empty history."""
        return [self.prompt, self.reply, *([as_dicts(self.history)] if self.history else [])]

    @classmethod
    def from_record(cls, record: Sequence[Any]) -> Self:
        history = (Message(**turn) for turns in record[2:] for turn in turns)
        return cls(record[0], record[1], tuple(history))
