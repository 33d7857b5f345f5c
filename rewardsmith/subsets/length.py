"""Keeping to the prompts that draw long answers, and finding that out cheaply."""

from collections.abc import Iterable, Iterator

from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Completion, Drop, Prompt
from rewardsmith.text.repetition import words_of

_PROBE = 2  # replies
_TOO_SHORT = "too_short"


def fault(reply: Completion, min_words: int) -> str | None:
    return _TOO_SHORT if len(words_of(reply.text)) < min_words else None


def with_probe(rounds: Iterable[tuple[ChatModel, range]]) -> Iterator[tuple[ChatModel, range]]:
    """The first round is split, so that a prompt with short answers costs only the probe."""
    for turn, (model, numbers) in enumerate(rounds):
        parts = [numbers] if turn else [numbers[:_PROBE], numbers[_PROBE:]]
        yield from ((model, part) for part in parts if part)


def draws_short_answers(prompt: Prompt) -> Drop | None:
    own = [reply for reply in prompt.completions or () if reply.sample is not None]
    if len(own) >= _PROBE and all(reply.drop == Drop(_TOO_SHORT) for reply in own):
        return Drop("draws_short_answers")
    return None
