"""The faults that keep a reply out of an item. A broken reply would be too easy to reject."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.subsets.base import PoolSubset
from rewardsmith.subsets.settings import PoolPlan
from rewardsmith.text.endings import looks_cut_off
from rewardsmith.text.hashing import text_id
from rewardsmith.text.reasoning import has_reasoning_marks
from rewardsmith.text.refusals import refuses
from rewardsmith.text.repetition import loops

_ENDINGS = {
    "length": "cut_off",
    "overflow": "prompt_too_long",
    "prompt_truncated": "prompt_truncated",
    "content_filter": "content_filter",
    "server_refused": "server_refused",
    "repetition": "looping",
}
# A word, a mathematical sign such as ∞, or an emoji.
_SAYS_SOMETHING = re.compile(r"[\w\u2190-\u2bff\U0001f000-\U0001faff]")
# What scripts write into a log in place of the reply that they did not get.
_LOGGED_ERROR = re.compile(r"[\W_]?(?:\w*Error|ERROR|API error)(?:[\W_]?|(?: code)?:.{0,300})")


def _fault(reply: Completion, prompt: Candidate, subset: PoolSubset[PoolPlan]) -> str | None:
    text = reply.text
    if reply.finish not in ("stop", "refusal"):
        return _ENDINGS.get(reply.finish, f"ended_with_{reply.finish}")
    if not _SAYS_SOMETHING.search(text):
        return "empty"
    is_logged = reply.sample is None
    if is_logged and _LOGGED_ERROR.fullmatch(text.strip()):
        return "error_message"
    if is_logged and looks_cut_off(text):
        return "cut_off"
    if loops(text):
        return "looping"
    if has_reasoning_marks(text) and not has_reasoning_marks(prompt.text):
        return "stray_reasoning"
    if not subset.keeps_refusals and (reply.finish == "refusal" or refuses(text)):
        return "refusal"
    return subset.fault(prompt, reply)


def _key(reply: Completion) -> str:
    return text_id(reply.text.casefold().strip().rstrip(".!"))


def screened(
    new: Sequence[Completion],
    earlier: Sequence[Completion],
    prompt: Candidate,
    subset: PoolSubset[PoolPlan],
) -> list[Completion]:
    """The new replies, each unusable one with its reason."""
    seen = {_key(reply) for reply in earlier if reply.finish in ("stop", "refusal")}
    labels = {(_key(reply), reply.label) for reply in new}
    checked = []
    for reply in new:
        fault, key = None if reply.drop else _fault(reply, prompt, subset), _key(reply)
        if {(key, "right"), (key, "wrong")} <= labels:
            fault = "labels_disagree"
        if not (fault or reply.drop):
            fault = "duplicate" if key in seen else None
            seen.add(key)
        checked.append(replace(reply, drop=Drop(fault)) if fault else reply)
    return checked
