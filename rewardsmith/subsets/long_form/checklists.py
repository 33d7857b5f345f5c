"""Scoring a long reply by a weighted checklist that a judge wrote for its prompt."""

import re
from collections.abc import Sequence

from rewardsmith.models import guard, judging, verdict
from rewardsmith.models.asking import Ask, ask
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Criterion, Drop
from rewardsmith.subsets import verdicts

# A line may be numbered, or be a row of a table.
_CRITERION = re.compile(r"^\W*(?:\d+\s*[.)|]\W*)?([1-5])\W*\|\s*(\S.*?)[\s|]*$", re.MULTILINE)
MISSING = "no_checklist"
_FEWEST, _MOST = 3, 8


async def written(judge: ChatModel, prompt: str, aim: str) -> tuple[Criterion, ...] | Drop:
    """The judge sees no reply, so the list cannot be fitted to one."""
    question = verdicts.template("checklist", prompt=guard.shown(prompt), aim=aim)
    reply = await ask(Ask(judge, question, "judging"))
    lines = _CRITERION.findall(reply.text) if reply.finish == "stop" else []
    if not _FEWEST <= len(lines) <= _MOST:
        return Drop(MISSING, f"{judge.name} gave {len(lines)} criteria")
    return tuple(Criterion(text, int(weight)) for weight, text in lines)


async def score(
    judge: ChatModel, prompt: str, reply: str, checklist: Sequence[Criterion]
) -> float | Drop:
    """The weighted mean, from 0 to 10. A failed reading is no score, and never a zero."""
    question = verdicts.template(
        "score", prompt=guard.shown(prompt), reply=guard.shown(reply), checklist=checklist
    )
    said = await ask(Ask(judge, question, "judging"))
    marks = verdict.marks(said, question, len(checklist))
    if marks is None:
        return Drop("judge_gave_no_verdict", judge.name)
    total = sum(mark * one.weight for mark, one in zip(marks, checklist, strict=True))
    return round(total / sum(one.weight for one in checklist), 4)


async def is_better(judges: Sequence[ChatModel], prompt: str, reply: str, other: str) -> bool:
    """Whether every judge prefers `reply`, both when it is shown first and when it is second."""
    for letter, (first, second) in {"A": (reply, other), "B": (other, reply)}.items():
        question = verdicts.template(
            "better",
            prompt=guard.shown(prompt),
            first=guard.shown(first),
            second=guard.shown(second),
        )
        if (await judging.agreed(judges, question, ["A", "B", "TIE"])) != letter:
            return False
    return True
