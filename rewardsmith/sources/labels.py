"""The labels, or scores, that recorded replies came with."""

import math
from typing import Any

from rewardsmith.schemas.records import Label
from rewardsmith.schemas.source import Source
from rewardsmith.sources import fields
from rewardsmith.sources.chats import NotAChat

_RIGHT = ("true", "1", "1.0", "yes", "y", "right", "correct", "pass")
_WRONG = ("false", "0", "0.0", "no", "n", "wrong", "incorrect", "fail")
_BLANK = ("", "none", "null", "nan", "na", "n/a")


def _from_label(text: str) -> Label:
    if text not in (*_RIGHT, *_WRONG, "unknown"):
        raise NotAChat(f"the label '{text[:40]}' is none of true, false, 1, 0, right and wrong")
    return "right" if text in _RIGHT else "wrong" if text in _WRONG else "unknown"


def _from_score(text: str, right_from: float, wrong_up_to: float) -> Label:
    try:
        score = float(text)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise NotAChat(f"the score '{text[:40]}' is not a number such as 7.5")
    return "right" if score >= right_from else "wrong" if score <= wrong_up_to else "unknown"


def labels_of(row: Any, source: Source, replies: int) -> list[Label | None]:
    """One for each reply, None where the cell is blank. Raises NotAChat for any other value."""
    column = source.label_field or source.score_field
    cell = fields.decoded(fields.get(row, column)) if column and replies else None
    if cell is None:
        return []
    values = cell if isinstance(cell, list) else [cell]
    if len(values) != replies:
        raise NotAChat(f"'{column}' has {len(values)} values for {replies} replies")
    texts = [str(value).strip().lower() for value in values]
    low, high = source.wrong_up_to, source.right_from
    if low is None or high is None:
        return [None if text in _BLANK else _from_label(text) for text in texts]
    return [None if text in _BLANK else _from_score(text, high, low) for text in texts]
