"""Finding the replies in a row: those to its first prompt for a build, or all for an audit."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from rewardsmith.sources import chats, fields
from rewardsmith.sources.chats import Chat

Wanted = Literal["none", "first", "all"]

_WHOLE = ("stop", "end_turn", "eos", "eos_token", "stop_sequence", "complete", "completed")
_CUT_OFF = ("length", "max_tokens", "model_length")


def finish_of(row: Any) -> str:
    """vLLM's `stop_reason` may be any stop string, so there only a cut counts."""
    finish, stop = (fields.get(row, name) for name in ("finish_reason", "stop_reason"))
    said = re.sub(r"\W", "_", finish.strip().lower())[:30] if isinstance(finish, str) else ""
    if said in _CUT_OFF or str(stop).lower() in _CUT_OFF:
        return "length"
    return "stop" if not said or said in _WHOLE else said


def in_cell(value: Any) -> list[str]:
    """A cell holds one reply, a list of them, or a conversation."""
    if chats.is_turn_list(turns := fields.decoded(value)):
        return chats.from_turns(turns).replies
    return [text for text in (value if isinstance(value, list) else [value]) if type(text) is str]


def everywhere(row: Any, chat: Chat) -> Iterator[str]:
    """Preference data keeps several replies in a row, and any of them can hold a leak."""
    yield from chat.replies
    for name, value in row.items() if isinstance(row, dict) else ():
        if fields.plain(name) in (*fields.RESPONSE, *fields.OTHER_RESPONSES):
            yield from in_cell(value)
