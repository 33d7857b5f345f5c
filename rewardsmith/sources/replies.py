"""Reads the recorded replies to a row's first user turn, with their labels or scores."""

import re
from statistics import fmean
from typing import Any

from rewardsmith.schemas.records import Completion, Label
from rewardsmith.schemas.source import Source
from rewardsmith.sources import chats, fields
from rewardsmith.sources.chats import Chat, NotAChat
from rewardsmith.text import numbers
from rewardsmith.text.reasoning import has_reasoning_marks, split_reasoning
from rewardsmith.text.repair import repaired

_FINISHED = ("stop", "end_turn", "eos", "eos_token", "stop_sequence", "complete", "completed")
_CUT_OFF = ("length", "max_tokens", "model_length")
_RIGHT = ("true", "1", "1.0", "yes", "y", "right", "correct", "pass")
_WRONG = ("false", "0", "0.0", "no", "n", "wrong", "incorrect", "fail")
_BLANK = ("", "none", "null", "nan", "na", "n/a")


def completions(
    row: Any, chat: Chat, source: Source, column: str | None, model: str, decimal: numbers.Mark
) -> tuple[Completion, ...]:
    """Reads a row's recorded replies. Raises NotAChat for a bad label or score."""
    texts, are_last = _answers(row, chat, column, bool(source.response_field))
    # A row's label grades the end of its conversation.
    marks = _marks(row, source, len(texts), decimal) if are_last else [{}] * len(texts)
    may_quote, finish = any(map(has_reasoning_marks, chat.said("user")[:1])), _finish(row)
    found = []
    for text, mark in zip(texts, marks, strict=True):
        if isinstance(text, str):
            thoughts, reply = map(repaired, split_reasoning(text, may_quote))
            about = {"reasoning": thoughts or None, "finish": finish, **mark}
            found.append(Completion(text=reply, model=model, origin="recorded", **about))
    return tuple(found)


def _answers(row: Any, chat: Chat, column: str | None, is_named: bool) -> tuple[list[Any], bool]:
    """Gives the replies to the first user turn, and whether the row's label speaks of them."""
    cell, (within, *later) = fields.get(row, column) if column else None, chat.exchanges()
    if turns := chats.turns_in(cell):
        in_cell = chats.from_turns(turns)
        if in_cell.opener() != "user":
            in_cell.messages[:0] = [turn for turn in chat.messages if turn.role == "user"]
        is_last = not later and len(in_cell.exchanges()) == 1
        is_same = is_last or in_cell.said("user")[:1] == chat.said("user")[:1]
        beside: list[Any] = in_cell.exchanges()[0] if is_same else []
    else:
        is_several = fields.plain(column) in fields.OTHER_RESPONSES
        listed = fields.decoded(cell) if is_several else cell
        beside = listed if isinstance(listed, list) else [cell] * isinstance(cell, str)
        # A column of its own answers the last turn. A path may lead to the first turn's reply.
        is_path = column and fields.plain(column) not in fields.keys(row)
        is_last = not later or bool(is_path and all(text in within for text in beside))
        beside = beside if is_last else []
    return beside if is_named else [*within, *(t for t in beside if t not in within)], is_last


def _finish(row: Any) -> str:
    """Says why a reply ended. vLLM's `stop_reason` may be any string, so only a cut counts."""
    finish, stop = (fields.get(row, name) for name in ("finish_reason", "stop_reason"))
    said = re.sub(r"\W", "_", finish.strip().lower())[:30] if isinstance(finish, str) else ""
    if said in _CUT_OFF or str(stop).lower() in _CUT_OFF:
        return "length"
    return "stop" if not said or said in _FINISHED else said


def label_of(texts: list[str], source: Source) -> Label:
    """Combines one reply's labels, such as one for each claim, which must all say right."""
    if source.right_values:
        allowed = {value.lower() for value in source.right_values}
        return "right" if allowed.issuperset(texts) else "unknown"
    if odd := [text for text in texts if text not in (*_RIGHT, *_WRONG, *_BLANK, "unknown")]:
        raise NotAChat(f"the label '{odd[0][:40]}' is none of true, false, 1, 0, right and wrong")
    if any(text in _WRONG for text in texts):
        return "wrong"
    return "right" if all(text in _RIGHT for text in texts) else "unknown"


def _mark(values: list[Any], source: Source, decimal: numbers.Mark) -> dict[str, Any]:
    texts = [str(value).strip().lower() for value in values]
    blanks = [text in _BLANK and not source.right_values for text in texts]
    if all(blanks) or (source.score_field and any(blanks)):
        return {}
    if source.label_field:
        return {"label": label_of(texts, source), "labelled_by": "recorded labels"}
    if None in (scores := [numbers.read(value, decimal) for value in values]):
        raise NotAChat(f"the score '{texts[scores.index(None)][:40]}' is not a number such as 7.5")
    score, label = round(fmean(part or 0 for part in scores), 6), None
    if (low := source.wrong_up_to) is not None and (high := source.right_from) is not None:
        label = "right" if score >= high else "wrong" if score <= low else "unknown"
    return {"label": label, "score": score, "labelled_by": "recorded scores"}


def _marks(row: Any, source: Source, replies: int, decimal: numbers.Mark) -> list[dict[str, Any]]:
    column = source.label_field or source.score_field
    cell = fields.decoded(fields.get(row, column)) if column and replies else None
    if cell is None:
        return [{}] * replies
    values = cell if isinstance(cell, list) else [cell]
    if replies == 1:
        return [_mark(values, source, decimal)]
    if len(values) != replies:
        raise NotAChat(f"'{column}' has {len(values)} values for {replies} replies")
    return [_mark([value], source, decimal) for value in values]
