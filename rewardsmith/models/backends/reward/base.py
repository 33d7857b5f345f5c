"""The protocol of reward models, and the cache and retries round it."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import cached_property
from typing import TypeVar

from rewardsmith.errors import RewardsmithError
from rewardsmith.models import blocking
from rewardsmith.models.protocols import Exchange
from rewardsmith.models.remote.failures import RequestFailed, opening
from rewardsmith.models.remote.gateway import CallGroup, Gateway
from rewardsmith.models.score_cache import ScoreCache
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.models import Endpoint, public_name
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec

T = TypeVar("T")


class RewardBackend:
    """A model that scores replies. A subclass needs only `score`, or for batches `fill`."""

    def __init__(self, pinned: PinnedReward, cache_root: str = "") -> None:
        self.pinned, self.spec, self.cache_root = pinned, pinned.spec, cache_root
        self._is_gone = False

    @staticmethod
    def pin(spec: RewardSpec, reference_revision: str | None = None) -> PinnedReward:
        """Settles all that the spec leaves open. It loads no weights and calls no model."""
        name = public_name(spec.model)
        return PinnedReward(spec=spec, kind="classifier", name=name, revision=spec.revision)

    async def score(self, exchange: Exchange) -> Reward:
        """Makes one attempt at a score, and raises `RequestFailed` if that fails."""
        raise NotImplementedError

    async def aclose(self) -> None:
        """Closes what `score` has opened."""

    def identified(self, note: Callable[[str], None], dry_run: bool) -> PinnedReward:
        """Returns the model at the revision under which the work folder stores its scores."""
        return self.pinned

    def self_check(self) -> PinnedReward:
        """Returns the model with settings that are safe on this worker's device."""
        return self.pinned

    def describe_input(self, exchange: Exchange) -> list[str]:
        """Returns what a dry run can say of how the model reads an exchange."""
        return []

    def remarks(self, scores: Sequence[float]) -> list[str]:
        """Returns warnings about all of a run's scores, as the model gave them."""
        return []

    @cached_property
    def endpoint(self) -> Endpoint:
        unserved = Endpoint.model_construct(url=self.pinned.name, concurrency=self.spec.concurrency)
        return self.spec.endpoint or unserved

    def fill(self, exchanges: Sequence[Exchange], cache: ScoreCache, lease: str | None) -> int:
        """Stores a reward for each exchange, and returns how many went to the model."""
        wanted = cache.missing(exchanges)
        if self.endpoint.has_key:  # a refusal cost nothing, and the window may be wider now
            wanted += filter(cache.was_refused, exchanges)
        blocking.run(self._score_all(wanted, cache, CallGroup(self.cache_root, lease)))
        return len(wanted)

    async def _score_all(self, wanted: list[Exchange], cache: ScoreCache, group: CallGroup) -> None:
        gateway = Gateway(self.endpoint, group)

        async def settle(exchange: Exchange) -> None:
            async with gateway.slot(), gateway.first_alone(self.spec.model):
                reward = await group.in_store(cache.uncut, exchange)
                if not reward:
                    was_refused = cache.was_refused(exchange)
                    reward = await self.retried(self.score, exchange, gateway, was_refused)
                await group.in_store(cache.store_uncut, exchange, reward)

        async with aclosing(self):
            for exchange in wanted:
                group.start(settle, exchange)
            await group.finished()

    async def retried(
        self,
        score: Callable[[Exchange], Awaitable[T]],
        exchange: Exchange,
        gateway: Gateway,
        was_refused: bool = False,
    ) -> T | None:
        """Returns what `score` does, through any faults, or None if the exchange is too long."""

        async def attempt() -> T | None:
            if was_refused and self._is_gone:  # stored results need no server
                return None
            await gateway.pace()
            try:
                return await score(exchange)
            except RequestFailed as failure:
                self._is_gone = failure.is_server_gone
                if failure.finish == "overflow" or (was_refused and self._is_gone):
                    return None
                raise

        try:
            return await gateway.retry(attempt, self.endpoint.retries)
        except RequestFailed as failure:
            raise self.error(failure, exchange) from failure

    def error(self, failure: RequestFailed, exchange: Exchange) -> RewardsmithError:
        """Returns the error that a lasting failure stops the run with."""
        said = f"{self.endpoint.url} gave no score for {opening(exchange.prompt)!r}"
        return failure.error(self.endpoint, said, f"{said} ({failure}). Check the model's name.")
