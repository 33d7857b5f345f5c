"""Keeping to the prompts that draw long answers, and finding that out cheaply."""

from collections.abc import Iterable, Iterator, Sequence

from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Completion, Drop, Prompt
from rewardsmith.text.repetition import words_of

TOO_SHORT = "too_short"
_PROBE = 2  # replies


def fault(reply: Completion, min_words: int) -> str | None:
    return TOO_SHORT if len(words_of(reply.text)) < min_words else None


def with_probes(rounds: Iterable[tuple[ChatModel, range]]) -> Iterator[tuple[ChatModel, range]]:
    """Each model's first round is split, so that short answers cost only the probe."""
    for model, numbers in rounds:
        parts = [numbers] if numbers.start else [numbers[:_PROBE], numbers[_PROBE:]]
        yield from ((model, part) for part in parts if part)


def is_terse(prompt: Prompt, model: ChatModel) -> bool:
    replies = prompt.completions or ()
    own = [reply for reply in replies if reply.sample is not None and reply.model == model.name]
    return len(own) >= _PROBE and all(reply.drop == Drop(TOO_SHORT) for reply in own)


def draws_short_answers(prompt: Prompt, models: Sequence[ChatModel]) -> Drop | None:
    has_long = any(not reply.drop for reply in prompt.completions or ())
    if models and not has_long and all(is_terse(prompt, model) for model in models):
        return Drop("draws_short_answers")
    return None
