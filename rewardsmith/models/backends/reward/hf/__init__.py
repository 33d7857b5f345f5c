"""Reward models from the Hub or a folder, which run in this process."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from rewardsmith.errors import InputError
from rewardsmith.models.backends.reward.base import RewardBackend
from rewardsmith.models.backends.reward.hf import network, pinning
from rewardsmith.models.backends.reward.hf.text import Formatter, Tokens
from rewardsmith.models.protocols import Exchange
from rewardsmith.models.score_cache import ScoreCache
from rewardsmith.schemas.rewards import PinnedReward
from rewardsmith.text.hashing import digest

_PROBE_PROMPT = "Is the sky blue?"
_SHORT_REPLY = "Yes."
_LONG_REPLY = "Air scatters blue light more than it scatters red light. " * 40
# Relative to the score, or to 1. Half types get eight times their own step, for rounding alone.
_TOLERANCE = {"float32": 1e-4, "float16": 2**-7, "bfloat16": 2**-4}
_SHOWN_TOKENS = 8
_tokenizer = lru_cache(maxsize=1)(pinning.tokenizer_of)


class TransformersReward(RewardBackend):
    pin = staticmethod(pinning.pinned)

    @cached_property
    def _formatter(self) -> Formatter:
        spec = self.spec
        return Formatter(_tokenizer(spec.model, self.pinned.revision, spec.trust_remote_code), spec)

    def fill(self, exchanges: Sequence[Exchange], cache: ScoreCache, lease: str | None) -> int:
        """Replies that come to the same tokens share one score, so rounding cannot part them."""
        wanted, inputs = cache.missing(exchanges), dict[Tokens, str]()
        if not wanted:
            return 0
        for exchange in wanted:
            tokens, read = self._formatter.fitted(*exchange)
            key = digest(*tokens) if tokens else None
            cache.link(exchange, key, read)
            if tokens and key and cache.tokens(key) is None:
                inputs[tokens] = key
        for batch in network.batches(inputs, self.spec.batch_size):
            for tokens, value in zip(batch, network.loaded(self.pinned).scores(batch), strict=True):
                cache.store(inputs[tokens], value, len(tokens.ids))
        return len(wanted)

    def self_check(self) -> PinnedReward:
        """Loads the model, and stops batching if padding changes a score."""
        model = network.loaded(self.pinned)
        replies = _SHORT_REPLY, _LONG_REPLY
        short, long = (self._formatter.fitted(_PROBE_PROMPT, reply)[0] for reply in replies)
        if self.spec.batch_size == 1 or not (short and long):
            return self.pinned
        (alone,) = model.scores([short])
        try:
            batched = model.scores([long, short])[1]
        except InputError as error:
            return self._unbatched(f"a batch failed. {error}")
        if abs(alone - batched) <= _TOLERANCE[str(self.spec.dtype)] * max(1, abs(alone)):
            return self.pinned
        return self._unbatched(f"a reply scored {alone:.6g} alone and {batched:.6g} in a batch.")

    def _unbatched(self, reason: str) -> PinnedReward:
        spec = self.spec.model_copy(update={"batch_size": 1})
        notes = (*self.pinned.notes, f"Replies were scored one at a time, because {reason}")
        return self.pinned.model_copy(update={"spec": spec, "notes": notes})

    def token_ids(self, exchange: Exchange) -> list[int]:
        """Returns what the model is given, after any cut. Empty if none of the reply fits."""
        tokens, _ = self._formatter.fitted(*exchange)
        return list(tokens.ids) if tokens else []

    def describe_input(self, exchange: Exchange) -> list[str]:
        ids = self.token_ids(exchange)
        return [
            f"The first reply is read as {len(ids):,} tokens, which start with "
            f"{ids[:_SHOWN_TOKENS]} and end with {ids[-_SHOWN_TOKENS:]}."
        ]


BACKEND = TransformersReward
