"""Asking judges. A verdict counts only when all of them give it."""

import re
from collections.abc import Collection, Sequence

from rewardsmith.models import templates
from rewardsmith.models.ports import Reply
from rewardsmith.models.scripts import Ask, Script, ask
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Drop

METHOD = "model judges"
_ANY_MARKER = re.compile(r"\[\[([\w\s.,]+)\]\]")
_MARKER = re.compile(r"\[\[\s*(\w+)\s*\]\]")


def shown(text: str) -> str:
    """Judged text, with no verdict marker left in it for a judge to echo."""
    return templates.quoted(_ANY_MARKER.sub(r"[ [\1] ]", text))


def _marker(reply: Reply, allowed: Collection[str]) -> str | None:
    """A reply that holds two different verdicts has given none."""
    found = {name.lower() for name in _MARKER.findall(reply.text)} if reply.finish == "stop" else ()
    return next((name for name in allowed if found == {name.lower()}), None)


def agreed(
    judges: Sequence[ChatModel], question: str, allowed: Collection[str]
) -> Script[str | Drop]:
    """The `[[MARKER]]` of every judge's reply. No judge is paid once they cannot agree."""
    verdict = None
    for judge in judges:
        own = _marker((yield from ask(Ask(judge, question, "judging"))), allowed)
        if own is None:
            return Drop("judge_gave_no_verdict", judge.name)
        if verdict not in (None, own):
            return Drop("judges_disagree", f"{verdict}, and {own} from {judge.name}")
        verdict = own
    return verdict or Drop("label_unknown", "it has no recorded label, and there is no judge")


def method(judges: Sequence[ChatModel]) -> str:
    return f"{METHOD} ({', '.join(judge.name for judge in judges)})"
