"""A sequence classifier behind vLLM's classify route."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.models.protocols import Exchange
from rewardsmith.models.remote import http
from rewardsmith.models.rewards import RewardBackend
from rewardsmith.models.server_identity import Renamed, Sample, ServedModel, ServerTest
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec
from rewardsmith.text.size import likely_tokens

# Relative to the score, or to 1: four and sixteen steps of bfloat16, which servers round to.
_SAME_SCORE, _OTHER_SCORE = 2**-6, 2**-4


class ServedClassifier(RewardBackend):
    if_refused = "Check the name, and that vLLM serves it as a sequence classifier at /classify"

    def __init__(self, pinned: PinnedReward, cache_root: str, lease: str | None = None) -> None:
        super().__init__(pinned, cache_root, lease)
        self._connection = http.Connection(self.endpoint)
        output = "classify", self.spec.label
        self._name = str(self.spec.served_as)
        self._served = ServedModel(cache_root, self.endpoint, self._name, pinned.revision, output)

    @staticmethod
    def pin(spec: RewardSpec, reference_revision: str | None = None) -> PinnedReward:
        label = spec.label and str(int(spec.label))
        return RewardBackend.pin(spec.model_copy(update={"text_format": "chat", "label": label}))

    async def aclose(self) -> None:
        await self._connection.aclose()

    def fill(self, exchanges: Sequence[Exchange]) -> int:
        # A folder whose scores have no record of their server gets one from a stored score.
        for exchange in exchanges:
            if stored := self.cache.uncut(exchange):
                self._served.observe(Sample(exchange.record(), stored.score, ""))
                break
        return super().fill(exchanges)

    async def score(self, exchange: Exchange) -> Reward:
        sample, tokens = await self._classify(exchange)
        self._served.observe(sample)
        return Reward(sample.answer, tokens)

    async def _classify(self, exchange: Exchange) -> tuple[Sample, int]:
        """Returns the score and the tokens read. Too long a text is refused, and is not cut."""

        def read(body: Any) -> tuple[Sample, int] | None:
            if not (outputs := _outputs(body)):
                return None
            tokens = http.usage_of(body)[0] or likely_tokens(exchange.context + exchange.reply)
            return Sample(exchange.record(), self._chosen(outputs), http.served_by(body)), tokens

        body = {
            "model": self._name,
            "messages": exchange.messages,
            "add_generation_prompt": False,
            "add_special_tokens": False,
            "use_activation": False,  # a float32 sigmoid turns every logit from 17 up into 1
        }
        return await self._connection.send("classify", body, read)

    def _chosen(self, outputs: list[Any]) -> float:
        name, label = self._name, self.spec.label
        if (label is None and len(outputs) > 1) or int(label or 0) >= len(outputs):
            raise InputError(
                f"'{name}' gives {len(outputs)} outputs. Say which is the score with --label, "
                f"from 0 to {len(outputs) - 1}."
            )
        value = outputs[int(label or 0)]
        if isinstance(value, list):
            raise InputError(
                f"'{name}' gives a list where a score belongs. Serve a sequence classifier, and "
                "not a model that scores each token."
            )
        if type(value) not in (int, float) or not math.isfinite(value):  # JSON writes NaN as null
            raise InputError(
                f"'{name}' gave a score that is NaN or no number. Check its weights, and serve it "
                "in float32 or bfloat16 in place of float16."
            )
        return float(value)

    def remarks(self, scores: Iterable[float | None]) -> list[str]:
        given = [self.spec.sign * score for score in scores if score is not None]
        if not (given and all(0 <= score <= 1 for score in given)):
            return super().remarks(given)
        return [
            *super().remarks(given),
            "Every score from the server lies between 0 and 1. It may have ignored "
            "`use_activation: false`, and a sigmoid makes high scores tie. Update vLLM, or turn "
            "the activation off in its pooler config, and give a new --revision.",
        ]

    def identified(self, note: Callable[[str], None], *, dry_run: bool = False) -> PinnedReward:
        test = ServerTest("v1/models", self._probe, _compare)
        revision = self._served.identify(test, note, dry_run)
        return self.pinned.model_copy(update={"revision": revision})

    async def _probe(self, record: list[Any]) -> Sample:
        async with aclosing(self):
            found = await self.retried(self._classify, Exchange.from_record(record))
        return found[0] if found else Sample(record, None, "")


def _compare(old: float, new: float | None, renamed: Renamed) -> bool | None:
    """Judges whether two scores of one exchange come from the same weights."""
    if renamed == "yes":
        return None if old == new else False
    if new is None:  # its window is too small for the probe
        return None
    gap = abs(old - new) / max(1, abs(old))
    if gap > _OTHER_SCORE:
        return False
    return gap <= (_SAME_SCORE if renamed == "no" else 0) or None


def _outputs(body: Any) -> list[Any] | None:
    """Returns the numbers for the one conversation in a request, wherever its entry stands."""
    try:
        (outputs,) = (entry["probs"] for entry in body["data"] if entry["index"] == 0)
    except (LookupError, TypeError, ValueError):
        return None
    return outputs if isinstance(outputs, list) else None


BACKEND = ServedClassifier
