"""Asks chat models from any coroutine that `Client.run` is running."""

import types
from collections.abc import Coroutine, Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from rewardsmith.models.protocols import Reply
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Message

T = TypeVar("T")


@dataclass(frozen=True)
class Ask:
    model: ChatModel
    prompt: str
    purpose: str
    """What a build counts the call under."""
    sample: int = 0
    history: tuple[Message, ...] = ()
    """The turns before `prompt`, which is the user's last. It may open with a system turn."""


@types.coroutine
def ask_all(asks: Sequence[Ask]) -> Generator[Any, Any, Sequence[Reply]]:
    replies: Sequence[Reply] = yield asks
    return replies


async def ask(one: Ask) -> Reply:
    (reply,) = await ask_all([one])
    return reply


async def counting_tokens(work: Coroutine[Any, Any, T]) -> tuple[T, int]:
    """Gives the result, and the tokens read and written in its calls, stored or new."""
    tokens, replies = 0, None
    try:
        while True:
            replies = await ask_all(work.send(replies))
            tokens += sum(reply.prompt_tokens + reply.completion_tokens for reply in replies)
    except StopIteration as end:
        return end.value, tokens


def gather(coroutines: Iterable[Coroutine[Any, Any, T]]) -> Coroutine[Any, Any, list[T]]:
    """Runs coroutines side by side, and gives their results in order."""
    # Listed at once: a generator expression that ran later would see its loop's last values.
    return _gather(list(coroutines))


async def _gather(listed: list[Coroutine[Any, Any, T]]) -> list[T]:
    results: dict[int, T] = {}
    received: dict[int, Sequence[Reply] | None] = dict.fromkeys(range(len(listed)))
    while received:
        wanted = {}
        for i, replies in received.items():
            try:
                wanted[i] = listed[i].send(replies)
            except StopIteration as end:
                results[i] = end.value
        answers = iter(await ask_all([one for asks in wanted.values() for one in asks]))
        received = {i: list(islice(answers, len(asks))) for i, asks in wanted.items()}
    return [results[i] for i in range(len(listed))]
