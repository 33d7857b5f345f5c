"""Scoring replies with a reward model, whichever back end runs it, and only once each."""

import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rewardsmith.errors import InputError
from rewardsmith.models import hub, reward_network, reward_pinning, reward_server
from rewardsmith.models.reward_network import Network
from rewardsmith.models.reward_text import Formatter, Tokens
from rewardsmith.models.score_cache import Pair, ScoreCache
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec
from rewardsmith.storage.leases import LeaseCheck
from rewardsmith.text.hashing import digest

_PROBE_PROMPT = "Is the sky blue?"
_SHORT_REPLY = "Yes."
_LONG_REPLY = "Air scatters blue light more than it scatters red light. " * 40
# Relative to the score, or to 1. Half types get eight times their own step, for rounding alone.
_TOLERANCE = {"float32": 1e-4, "float16": 2**-7, "bfloat16": 2**-4}

# Calls take turns: one of them fills the device, or all the slots of a server.
_turn = threading.RLock()
_networks: dict[str, Network] = {}


def pin(
    spec: RewardSpec, *, offline: bool = False, reference_revision: str | None = None
) -> PinnedReward:
    """Settle all that the spec leaves open. It loads no weights and calls no model server."""
    with _turn, hub.offline(offline):
        return reward_pinning.pinned(spec, reference_revision)


def self_check(pinned: PinnedReward, *, offline: bool = False) -> PinnedReward:
    """Load the model, and stop batching if padding changes a score. Servers batch as they like."""
    if pinned.spec.endpoint:
        return pinned
    with _turn, hub.offline(offline):
        network, formatter = _network(pinned), _formatter(pinned)
        short, long = (
            formatter.fitted(_PROBE_PROMPT, reply)[0] for reply in (_SHORT_REPLY, _LONG_REPLY)
        )
        if pinned.spec.batch_size == 1 or not (short and long):
            return pinned
        (alone,) = network.scores([short])
        try:
            batched = network.scores([long, short])[1]
        except InputError as error:
            return _unbatched(pinned, f"a batch failed. {error}")
    if abs(alone - batched) <= _TOLERANCE[str(pinned.spec.dtype)] * max(1, abs(alone)):
        return pinned
    return _unbatched(pinned, f"a reply scored {alone:.6g} alone and {batched:.6g} in a batch.")


def _unbatched(pinned: PinnedReward, reason: str) -> PinnedReward:
    spec = pinned.spec.model_copy(update={"batch_size": 1})
    note = f"Replies were scored one at a time, because {reason}"
    return pinned.model_copy(update={"spec": spec, "notes": (*pinned.notes, note)})


def score(
    pinned: PinnedReward,
    pairs: Sequence[Pair],
    cache_root: str,
    *,
    offline: bool = False,
    lease: str | None = None,
) -> tuple[list[Reward], int]:
    """A reward for each (prompt, reply), higher for better, and how many went to the model."""
    cache, distinct, sent = ScoreCache(cache_root, pinned), list(dict.fromkeys(pairs)), 0
    with _turn:
        if endpoint := pinned.spec.endpoint:
            sent = reward_server.score(pinned, endpoint, distinct, cache, LeaseCheck(lease))
        elif wanted := [pair for pair in distinct if not cache.reward(pair)]:
            sent = len(wanted)
            with hub.offline(offline):
                _score_here(pinned, wanted, cache)
    return [cache[pair] for pair in pairs], sent


def _score_here(pinned: PinnedReward, pairs: list[Pair], cache: ScoreCache) -> None:
    """Replies that come to the same tokens share one score, so rounding cannot part them."""
    formatter, inputs = _formatter(pinned), dict[Tokens, str]()
    for pair in pairs:
        tokens, read = formatter.fitted(*pair)
        key = digest(*tokens) if tokens else None
        cache.link(pair, key, read)
        if tokens and key and cache.tokens(key) is None:
            inputs[tokens] = key
    for batch in reward_network.batches(inputs, pinned.spec.batch_size):
        for tokens, value in zip(batch, _network(pinned).scores(batch), strict=True):
            cache.store(inputs[tokens], value, len(tokens.ids))


def missing(pinned: PinnedReward, pairs: Sequence[Pair], cache_root: str) -> int:
    """How many distinct pairs have no stored reward."""
    cache = ScoreCache(cache_root, pinned)
    return sum(not cache.reward(pair) for pair in set(pairs))


def remarks(pinned: PinnedReward, scores: Iterable[float | None]) -> tuple[str, ...]:
    """Warnings that take all of a run's scores to give."""
    sign = -1 if pinned.spec.lower_is_better else 1
    raw = [sign * value for value in scores if value is not None]
    found = []
    if len(raw) > 1 and len(set(raw)) == 1:
        found.append(f"{pinned.name} gave every reply the same score. Check its head and format.")
    if raw and pinned.spec.endpoint and all(0 <= value <= 1 for value in raw):
        found.append(
            "Every score from the server lies between 0 and 1. It may have ignored "
            "`use_activation: false`, and a sigmoid makes high scores tie. Update vLLM, or turn "
            "the activation off in its pooler config, and give a new --revision."
        )
    return tuple(found)


def token_ids(pinned: PinnedReward, prompt: str, reply: str, *, offline: bool = False) -> list[int]:
    """What the model is given, after any cut. Empty if none of the reply fits."""
    if pinned.spec.endpoint:
        raise InputError(f"The server makes the tokens for {pinned.name}. Ask its /tokenize route.")
    with _turn, hub.offline(offline):
        tokens, _ = _formatter(pinned).fitted(prompt, reply)
    return list(tokens.ids) if tokens else []


def free() -> None:
    """Give back the memory of this process's model. The next miss loads it again."""
    with _turn:
        if _networks:
            _networks.clear()
            reward_network.release_memory()


def _network(pinned: PinnedReward) -> Network:
    if pinned.network not in _networks:
        free()
        _networks[pinned.network] = reward_network.load(pinned)
    return _networks[pinned.network]


_tokenizer = lru_cache(maxsize=1)(reward_pinning.tokenizer_of)


def _formatter(pinned: PinnedReward) -> Formatter:
    spec = pinned.spec
    return Formatter(_tokenizer(spec.model, pinned.revision, spec.trust_remote_code), spec)
