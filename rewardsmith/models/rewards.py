"""Scores replies with a reward model, whichever back end runs it, and only once each."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rewardsmith.models import backends, hub
from rewardsmith.models.backends.reward.base import RewardBackend
from rewardsmith.models.backends.reward.hf import TransformersReward, network
from rewardsmith.models.protocols import Exchange
from rewardsmith.models.score_cache import ScoreCache
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.models import scheme_of
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec

Pair = tuple[Any, ...]
"""A prompt and a reply, and then any history: the fields of an `Exchange`."""
# Calls take turns: one of them fills the device, or all the slots of a server.
_turn = threading.RLock()


def _backend(pinned: PinnedReward, cache_root: str = "") -> RewardBackend:
    backend: RewardBackend = backends.find("reward", scheme_of(pinned.spec.model))(
        pinned, cache_root
    )
    return backend


def pin(
    spec: RewardSpec, *, offline: bool = False, reference_revision: str | None = None
) -> PinnedReward:
    """Settles all that the spec leaves open. It loads no weights and calls no model server."""
    backend: type[RewardBackend] = backends.find("reward", scheme_of(spec.model))
    with _turn, hub.offline(offline):
        return backend.pin(spec, reference_revision)


def identified(
    pinned: PinnedReward, cache_root: str, note: Callable[[str], None], *, dry_run: bool = False
) -> PinnedReward:
    """Returns the model at the revision under which this work folder stores its scores."""
    return _backend(pinned, cache_root).identified(note, dry_run)


def self_check(pinned: PinnedReward, *, offline: bool = False) -> PinnedReward:
    """Returns the model with settings that are safe on this worker's device."""
    with _turn, hub.offline(offline):
        return _backend(pinned).self_check()


def score(
    pinned: PinnedReward,
    pairs: Sequence[Pair],
    cache_root: str,
    *,
    offline: bool = False,
    lease: str | None = None,
) -> tuple[list[Reward], int]:
    """Returns a reward for each pair, higher for better, and how many went to the model."""
    cache, exchanges = ScoreCache(cache_root, pinned), [Exchange(*pair) for pair in pairs]
    with _turn, hub.offline(offline):
        sent = _backend(pinned, cache_root).fill(list(dict.fromkeys(exchanges)), cache, lease)
    return [cache[exchange] for exchange in exchanges], sent


def missing(pinned: PinnedReward, pairs: Sequence[Pair], cache_root: str) -> int:
    """Counts the distinct pairs that have no stored reward."""
    return len(ScoreCache(cache_root, pinned).missing({Exchange(*pair) for pair in pairs}))


def remarks(pinned: PinnedReward, scores: Iterable[float | None]) -> tuple[str, ...]:
    """Returns the warnings that take all of a run's scores to give."""
    raw = [pinned.spec.sign * value for value in scores if value is not None]
    found = _backend(pinned).remarks(raw)
    if len(raw) > 1 and len(set(raw)) == 1:
        check = "Check the function" if pinned.kind == "function" else "Check its head and format"
        return (f"{pinned.name} gave every reply the same score. {check}.", *found)
    return tuple(found)


def describe_input(pinned: PinnedReward, pair: Pair, *, offline: bool = False) -> list[str]:
    """Returns what a dry run can say of how the model reads a pair."""
    with _turn, hub.offline(offline):
        return _backend(pinned).describe_input(Exchange(*pair))


def token_ids(pinned: PinnedReward, *pair: Any, offline: bool = False) -> list[int]:
    """Returns what an `hf:` model is given, after any cut. Empty if none of the reply fits."""
    with _turn, hub.offline(offline):
        return TransformersReward(pinned).token_ids(Exchange(*pair))


def free() -> None:
    """Gives back the memory of this process's model. The next miss loads it again."""
    with _turn:
        network.free()
