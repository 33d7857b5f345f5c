"""The faults that keep a reply out of an item. A broken reply would be too easy to reject."""

from collections.abc import Sequence
from dataclasses import replace

from rewardsmith.schemas.records import Completion, Drop, Prompt
from rewardsmith.schemas.subsets import PoolPlan
from rewardsmith.subsets.base import Subset
from rewardsmith.text.hashing import text_id
from rewardsmith.text.repetition import loops
from rewardsmith.text.style import looks_cut_off, refusal_phrases

_ENDINGS = {
    "length": "cut_off",
    "overflow": "prompt_too_long",
    "prompt_truncated": "prompt_truncated",
    "content_filter": "content_filter",
    "server_refused": "server_refused",
    "repetition": "looping",
}


def _fault(reply: Completion, prompt: Prompt, subset: Subset[PoolPlan]) -> str | None:
    text = reply.text
    if reply.finish not in ("stop", "refusal"):
        return _ENDINGS.get(reply.finish, f"ended_with_{reply.finish}")
    if not text.strip():
        return "empty"
    if reply.sample is None and looks_cut_off(text):
        return "cut_off"
    if loops(text):
        return "looping"
    if "</think>" in text and "think>" not in prompt.text:
        return "stray_reasoning"
    if not subset.keeps_refusals and (reply.finish == "refusal" or refusal_phrases(text)):
        return "refusal"
    return None if subset.is_an_answer(prompt, text) else "not_an_answer"


def screened(
    new: Sequence[Completion],
    earlier: Sequence[Completion],
    prompt: Prompt,
    subset: Subset[PoolPlan],
) -> list[Completion]:
    """The new replies, each unusable one with its reason."""
    seen = {text_id(reply.text) for reply in earlier if reply.finish in ("stop", "refusal")}
    checked = []
    for reply in new:
        fault = None if reply.drop else _fault(reply, prompt, subset)
        if not (fault or reply.drop):
            fault = "duplicate" if text_id(reply.text) in seen else None
            seen.add(text_id(reply.text))
        checked.append(replace(reply, drop=Drop(fault)) if fault else reply)
    return checked
