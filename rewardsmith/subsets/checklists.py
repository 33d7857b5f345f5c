"""Scoring a long reply by a weighted checklist that a judge wrote for its prompt."""

import re
from collections.abc import Sequence

from rewardsmith.models import judging
from rewardsmith.models.scripts import Ask, Script, ask
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Criterion, Drop
from rewardsmith.subsets import verdicts

# A line may be numbered, or be a row of a table.
_CRITERION = re.compile(r"^\W*(?:\d+\s*[.)|]\W*)?([1-5])\W*\|\s*(\S.*?)[\s|]*$", re.MULTILINE)
_SCORES = re.compile(r"\[\[([\d\s.,]+)\]\]")
MISSING = "no_checklist"
_FEWEST, _MOST = 3, 8
_TOP = 10


def written(judge: ChatModel, prompt: str, aim: str) -> Script[tuple[Criterion, ...] | Drop]:
    """The judge sees no reply, so the list cannot be fitted to one."""
    question = verdicts.template("checklist", prompt=judging.shown(prompt), aim=aim)
    reply = yield from ask(Ask(judge, question, "judging"))
    lines = _CRITERION.findall(reply.text) if reply.finish == "stop" else []
    if not _FEWEST <= len(lines) <= _MOST:
        return Drop(MISSING, f"{judge.name} gave {len(lines)} criteria")
    return tuple(Criterion(text, int(weight)) for weight, text in lines)


def _marks(text: str, criteria: int) -> list[float] | None:
    lists = {tuple(found.replace(",", " ").split()) for found in _SCORES.findall(text)}
    try:
        (given,) = lists
        marks = [float(mark) for mark in given]
    except ValueError:
        return None
    return marks if len(marks) == criteria and max(marks) <= _TOP else None


def score(
    judge: ChatModel, prompt: str, reply: str, checklist: Sequence[Criterion]
) -> Script[float | Drop]:
    """The weighted mean, from 0 to 10. A failed reading is no score, and never a zero."""
    question = verdicts.template(
        "score", prompt=judging.shown(prompt), reply=judging.shown(reply), checklist=checklist
    )
    said = yield from ask(Ask(judge, question, "judging"))
    marks = _marks(said.text, len(checklist)) if said.finish == "stop" else None
    if marks is None:
        return Drop("judge_gave_no_verdict", judge.name)
    total = sum(mark * one.weight for mark, one in zip(marks, checklist, strict=True))
    return round(total / sum(one.weight for one in checklist), 4)


def is_better(judges: Sequence[ChatModel], prompt: str, reply: str, other: str) -> Script[bool]:
    """Whether every judge prefers `reply`, both when it is shown first and when it is second."""
    for letter, (first, second) in {"A": (reply, other), "B": (other, reply)}.items():
        question = verdicts.template(
            "better",
            prompt=judging.shown(prompt),
            first=judging.shown(first),
            second=judging.shown(second),
        )
        if (yield from judging.agreed(judges, question, ["A", "B", "TIE"])) != letter:
            return False
    return True
