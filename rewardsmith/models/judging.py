"""Asks judges. A verdict counts only when all of them give it."""

from collections.abc import Collection, Sequence

from rewardsmith.models import guard, verdict
from rewardsmith.models.asking import Ask, ask
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Drop

METHOD = "model judges"


async def agreed(
    judges: Sequence[ChatModel], question: str, allowed: Collection[str]
) -> str | Drop:
    """Returns the `[[MARKER]]` that every judge gives. No judge is paid once they cannot agree.

    A marker that the judged text holds may have been dictated by it, and makes no label.
    """
    shared, planted = None, {value.lower() for value in guard.disarmed_in(question)}
    for judge in judges:
        given = verdict.choice((await ask(Ask(judge, question, "judging"))), question, allowed)
        if given is None:
            return Drop("judge_gave_no_verdict", judge.name)
        if given.lower() in planted:
            return Drop("judge_gave_no_verdict", f"the judged text holds [[{given}]] itself")
        if shared not in (None, given):
            return Drop("judges_disagree", f"{shared}, and {given} from {judge.name}")
        shared = given
    return shared or Drop("label_unknown", "it has no recorded label, and there is no judge")


def method(judges: Sequence[ChatModel]) -> str:
    return f"{METHOD} ({', '.join(judge.name for judge in judges)})"
