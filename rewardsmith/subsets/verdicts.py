"""Labelling a reply by what the judges say of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rewardsmith.models import templates
from rewardsmith.models.judging import agreed, method
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Completion, Drop, Label
from rewardsmith.subsets.base import is_recorded


def template(name: str, **values: object) -> str:
    return templates.render(__package__, f"templates/{name}.jinja", **values)


async def label(
    reply: Completion,
    judges: Sequence[ChatModel],
    question: str,
    meanings: Mapping[str, Label | Drop],
) -> Completion:
    """A label that the reply was recorded with stands in for the judges."""
    if is_recorded(reply):
        return reply
    known = {"UNSURE": Drop("label_unknown", "the judges were unsure"), **meanings}
    verdict = await agreed(judges, question, known)
    meaning = verdict if isinstance(verdict, Drop) else known[verdict]
    if isinstance(meaning, Drop):
        return replace(reply, drop=meaning)
    return replace(reply, label=meaning, labelled_by=method(judges))
