"""Asks chat models from any coroutine that `Client.run` is running."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from rewardsmith.models.protocols import Reply
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Message

T = TypeVar("T")


@dataclass(frozen=True)
class Ask:
    """One question for a chat model."""

    model: ChatModel
    prompt: str
    purpose: str
    """What a build counts the call under."""
    sample: int = 0
    history: tuple[Message, ...] = ()
    """The turns before `prompt`, which is the user's last. It may open with a system turn."""


Answerer = Callable[[Sequence[Ask]], Awaitable[Sequence[Reply]]]
_answerer = ContextVar[Answerer]("the Client.run that answers this coroutine")


async def answering(answerer: Answerer, work: Awaitable[T]) -> T:
    """Returns the result of `work`, whose questions go to `answerer`."""
    token = _answerer.set(answerer)
    try:
        return await work
    finally:
        _answerer.reset(token)


async def ask_all(asks: Sequence[Ask]) -> Sequence[Reply]:
    """Returns a reply to each question, in order. They are all asked at once."""
    return await _answerer.get()(asks)


async def ask(question: Ask) -> Reply:
    (reply,) = await ask_all([question])
    return reply


async def counting_tokens(work: Awaitable[T]) -> tuple[T, int]:
    """Returns the result, and the tokens read and written in its calls, stored or new."""
    answerer, replies = _answerer.get(), list[Reply]()

    async def noting(asks: Sequence[Ask]) -> Sequence[Reply]:
        replies.extend(answers := await answerer(asks))
        return answers

    result = await answering(noting, work)
    return result, sum(reply.prompt_tokens + reply.completion_tokens for reply in replies)


def gather(coroutines: Iterable[Coroutine[Any, Any, T]]) -> Coroutine[Any, Any, list[T]]:
    """Runs coroutines side by side, and returns their results in order."""
    # Listed at once: a generator expression that ran later would see its loop's last values.
    return _gather(list(coroutines))


async def _gather(coroutines: list[Coroutine[Any, Any, T]]) -> list[T]:
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:  # once one has failed, the others would pay for nothing
            task.cancel()
