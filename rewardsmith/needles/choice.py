"""The one twin that an answer gets: computed, drawn from a bank by topic, or written for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import islice

import numpy as np

from rewardsmith.models import guard, judging, templates
from rewardsmith.models.asking import Ask, ask
from rewardsmith.models.encoders import ENGLISH, MULTILINGUAL, encoder
from rewardsmith.models.tokenizer import token_starts
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.needles import twins
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.needles import BANKED, NeedleGrid
from rewardsmith.schemas.records import Drop, Twin
from rewardsmith.text.hashing import Draws, text_id
from rewardsmith.text.language import likely_language

WRITER_TRIES = 3
_MOST_TOKENS_APART = 1
_ALIKE = 0.75  # of their characters, or more than one value differs
_COMPUTED_TRIES = 20
_NEAREST = 3  # twins to draw from, so that one topic does not always get the same
_OPENING = 1500  # characters, which every cut of the default grid holds
# Facts read most like the answer around them, so they get the larger share.
_WEIGHTS = {"fact": 3, "topical": 6}
_WRITTEN = re.compile(r"^\W*(TRUE|FALSE)[*_\s]*[:：][*_\s]*(\S.*?)\s*$", re.MULTILINE)
_PLAIN_SENTENCE = re.compile(r"[^\W\d_][^*_`|#<>$\\\[\]{}\"“”]{8,250}[.。]")


@dataclass
class TwinChooser:
    grid: NeedleGrid
    seed: int
    cache_root: str | None = None
    writer: ChatModel | None = None
    judges: Sequence[ChatModel] = ()
    _encoders: dict[str, CachedEncoder] = field(default_factory=dict)

    @property
    def embedded(self) -> int:
        return sum(encoder.embedded for encoder in self._encoders.values())

    async def choose(self, prompt: str, answer: str) -> Twin | Drop:
        """Picks a twin. If no written one is confirmed, another kind takes its place."""
        draws = Draws(self.seed, text_id(answer), "twin")
        if (kind := draws.pick(self._kinds)) == "topical":
            if twin := await self._written(prompt, answer):
                return twin
            if not (others := [kind for kind in self._kinds if kind != "topical"]):
                return Drop("no_confirmed_twin")
            kind = draws.pick(others)
        return self._of_kind(kind, prompt, answer, draws)

    def unwritten(self, prompt: str, answer: str) -> Twin:
        """Picks a twin as `choose` does, for a grid that has no kind which a model writes."""
        draws = Draws(self.seed, text_id(answer), "twin")
        return self._of_kind(draws.pick(self._kinds), prompt, answer, draws)

    @property
    def _kinds(self) -> list[str]:
        return [kind for kind in self.grid.inserted for _ in range(_WEIGHTS.get(kind, 1))]

    def _of_kind(self, kind: str, prompt: str, answer: str, draws: Draws) -> Twin:
        language = likely_language(answer)
        if kind in BANKED:
            topic = f"{prompt[: _OPENING // 3]}\n{answer[:_OPENING]}"
            return draws.pick(self._nearest(twins.bank(kind, language), topic, language))
        made = (twins.computed(kind, language, draws) for _ in range(_COMPUTED_TRIES))
        return min(made, key=self._tokens_apart)

    def _tokens_apart(self, twin: Twin) -> int:
        """Length must not tell the two apart."""
        true, false = (
            token_starts(self.grid.tokenizer, t) for t in (twin.true_text, twin.false_text)
        )
        return abs(len(true) - len(false))

    def _nearest(self, bank: Sequence[Twin], topic: str, language: str) -> list[Twin]:
        name = ENGLISH if language == "en" else MULTILINGUAL
        if name not in self._encoders:
            self._encoders[name] = encoder(name, [*filter(None, [self.cache_root])])
        vectors = self._encoders[name].encode([topic, *(twin.true_text for twin in bank)])
        order = np.argsort(-(vectors[1:].astype(float) @ vectors[0]).round(4), kind="stable")
        by_topic = [bank[i] for i in order]
        even = (twin for twin in by_topic if self._tokens_apart(twin) <= _MOST_TOKENS_APART)
        return list(islice(even, _NEAREST)) or [min(by_topic, key=self._tokens_apart)]

    async def _written(self, prompt: str, answer: str) -> Twin | None:
        assert self.writer
        quoted = {
            "prompt": guard.shown(prompt[:_OPENING]),
            "reply": guard.shown(answer[:_OPENING]),
        }
        request = templates.render(__package__, "templates/twin.jinja", **quoted)
        method = f"written by {self.writer.name}, confirmed by {judging.method(self.judges)}"
        for sample in range(WRITER_TRIES):
            reply = await ask(Ask(self.writer, request, "needle writing", sample))
            sides = dict(_WRITTEN.findall(reply.text)) if reply.finish == "stop" else {}
            twin = Twin("topical", sides.get("TRUE", ""), sides.get("FALSE", ""), method)
            if self._is_well_formed(twin, answer) and (await self._is_confirmed(twin)):
                return twin
        return None

    def _is_well_formed(self, twin: Twin, answer: str) -> bool:
        if twin.true_text.endswith("。") != (likely_language(answer) == "zh"):
            return False
        is_plain = all(map(_PLAIN_SENTENCE.fullmatch, (twin.true_text, twin.false_text)))
        is_alike = SequenceMatcher(None, twin.true_text, twin.false_text).ratio() >= _ALIKE
        return is_plain and is_alike and self._tokens_apart(twin) <= _MOST_TOKENS_APART

    async def _is_confirmed(self, twin: Twin) -> bool:
        """Each judge sees one statement at a time, and not which side it is."""
        for verdict, text in (("FALSE", twin.false_text), ("TRUE", twin.true_text)):
            question = templates.render(
                __package__, "templates/statement.jinja", statement=guard.shown(text)
            )
            if (await judging.agreed(self.judges, question, ["TRUE", "FALSE"])) != verdict:
                return False
        return True
