"""A statement that a model writes for the answer, and that judges confirm."""

import re
from difflib import SequenceMatcher

from rewardsmith.models import guard, judging, templates
from rewardsmith.models.asking import Ask, ask
from rewardsmith.needles.kinds.base import MOST_TOKENS_APART, OPENING, InsertedKind, TwinRequest
from rewardsmith.schemas import labelling
from rewardsmith.schemas.haystacks import Twin

WRITER_TRIES = 3
_ALIKE = 0.75  # of their characters, or more than one value differs
_WRITTEN = re.compile(r"^\W*(TRUE|FALSE)[*_\s]*[:：][*_\s]*(\S.*?)\s*$", re.MULTILINE)
_PLAIN_SENTENCE = re.compile(r"[^\W\d_][^*_`|#<>$\\\[\]{}\"“”]{8,250}[.。]")


class Topical(InsertedKind):
    name, weight = "topical", 6
    is_default, needs_writer = False, True
    label_source = labelling.MODELS, "one model wrote each twin, and model judges confirmed it"

    async def twin(self, request: TwinRequest) -> Twin | None:
        writer = request.writer
        assert writer
        prompt, reply = (guard.shown(text[:OPENING]) for text in (request.prompt, request.answer))
        question = templates.render(__package__, "templates/twin.jinja", prompt=prompt, reply=reply)
        method = f"written by {writer.name}, confirmed by {judging.method(request.judges)}"
        for sample in range(WRITER_TRIES):
            written = await ask(Ask(writer, question, "needle writing", sample))
            sides = dict(_WRITTEN.findall(written.text)) if written.finish == "stop" else {}
            twin = Twin(self.name, sides.get("TRUE", ""), sides.get("FALSE", ""), method)
            if _is_well_formed(twin, request) and await _is_confirmed(twin, request):
                return twin
        return None


def _is_well_formed(twin: Twin, request: TwinRequest) -> bool:
    if twin.true_text.endswith("。") != (request.language == "zh"):
        return False
    is_plain = all(map(_PLAIN_SENTENCE.fullmatch, (twin.true_text, twin.false_text)))
    is_alike = SequenceMatcher(None, twin.true_text, twin.false_text).ratio() >= _ALIKE
    return is_plain and is_alike and request.tokens_apart(twin) <= MOST_TOKENS_APART


async def _is_confirmed(twin: Twin, request: TwinRequest) -> bool:
    """Asks the judges, who see one statement at a time, and not which side it is."""
    for verdict, text in (("FALSE", twin.false_text), ("TRUE", twin.true_text)):
        question = templates.render(
            __package__, "templates/statement.jinja", statement=guard.shown(text)
        )
        if await judging.agreed(request.judges, question, ["TRUE", "FALSE"]) != verdict:
            return False
    return True
