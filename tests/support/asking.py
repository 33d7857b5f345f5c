"""Putting prompts to a model through the cache, as a build does."""

from rewardsmith.models import blocking
from rewardsmith.models.asking import Ask, answering, ask
from rewardsmith.models.client import Client
from rewardsmith.schemas.models import Budget, ChatModel, Endpoint

KEY = "CANARY-123"


def asked(cache, model, prompts, *, endpoint=None, budget=None, **settings):
    """The replies, and how many calls were made. A prompt may be (text, sample index)."""
    chat = ChatModel(model=model, **settings)
    endpoints = (Endpoint(url=chat.url, **endpoint),) if endpoint else ()
    pairs = [(prompt, 0) if isinstance(prompt, str) else prompt for prompt in prompts]
    client = Client(str(cache), 0, endpoints, Budget(**(budget or {})))
    replies, calls = client.run(ask(Ask(chat, text, "test", sample)) for text, sample in pairs)
    return replies, calls.paid.total()


def answered_by(reply_to, coroutine):
    """Runs a coroutine with no cache and no model. `reply_to` turns each `Ask` into a `Reply`."""

    async def answer(asks):
        return [reply_to(question) for question in asks]

    return blocking.run(answering(answer, coroutine))
