"""Running many scripts side by side, so that no model is idle and none is asked a thing twice."""

import sys
import threading
from collections import defaultdict, deque
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from queue import SimpleQueue
from typing import Any, TypeVar

from rewardsmith.errors import CheckFailed
from rewardsmith.models import call_cache
from rewardsmith.models.call_cache import Call, CallCache
from rewardsmith.models.ceilings import Ceilings
from rewardsmith.models.chat_server import ChatServer
from rewardsmith.models.protocols import PROBING, Reply
from rewardsmith.models.slots import Outcome, Slots
from rewardsmith.models.spending import Meter
from rewardsmith.schemas.models import Budget, ChatModel, Endpoint
from rewardsmith.schemas.statistics import Calls
from rewardsmith.storage.leases import LeaseCheck
from rewardsmith.text.reasoning import (
    has_reasoning_marks,
    split_expected_reasoning,
    split_reasoning,
)

T = TypeVar("T")
UNSETTLED = "failed/unsettled"
"""The tally of a shard that a later run should make again."""
# A process holds one model's weights, and its threads take turns with them.
_IN_PROCESS = threading.Lock()


def tally(calls: Calls) -> dict[str, int]:
    paid = {f"calls/{purpose}": number for purpose, number in calls.paid.items()}
    return paid | {UNSETTLED: calls.unsettled} | {f"used/{key}": 1 for key in sorted(calls.used)}


def later_attempts(keys: Iterable[str]) -> frozenset[str]:
    """The keys of replies that took another's place. A first reply's key holds two names."""
    return frozenset(key for key in keys if " " not in key)


@dataclass(frozen=True)
class Client:
    """All that a worker needs to reach the models. It names keys, and holds none."""

    cache_root: str
    seed: int = 0
    endpoints: tuple[Endpoint, ...] = ()
    budget: Budget = field(default_factory=Budget)
    may_call: bool = True
    """If not, a reply that is not stored is an error."""
    skip_failing: bool = False
    """If so, a call that keeps failing while its server answers others ends as UNANSWERED, and the
    next run tries it again. A dead server, a bad key and a spent budget still stop the run.
    """
    lease: str | None = None
    """The run's, without which no call is made."""
    replayed: frozenset[str] | None = None
    """In a rebuild, the release's `later_attempts`. Each reply is then taken as the release did."""

    def endpoint(self, url: str) -> Endpoint:
        return next((one for one in self.endpoints if one.url == url), None) or Endpoint(url=url)

    def has_limits(self, models: Iterable[ChatModel]) -> bool:
        """Whether calls to these models draw on something that all workers share."""
        return any(model.url or self.budget.limits() for model in models)

    def run(self, scripts: Iterable[Coroutine[Any, Any, T]]) -> tuple[list[T], Calls]:
        """Each script's result, and the calls behind them all."""
        running = [_Running(script) for script in scripts]
        with _short_turns():
            return _Dispatcher(self).run(running)


@contextmanager
def _short_turns() -> Iterator[None]:
    """A thread gives up the interpreter at each of a call's twenty system calls. While a verifier
    runs, getting it back takes Python's usual 5 ms every time, and a server's slot stands empty.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.001)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


@dataclass
class _Running:
    script: Coroutine[Any, Any, Any]
    calls: Sequence[Call] = ()
    missing: int = 0
    result: Any = None


class _Dispatcher:
    def __init__(self, client: Client) -> None:
        self._client, self._cache = client, CallCache(client.cache_root, client.seed)
        self._meter = Meter(client.cache_root, client.budget)
        self._replies: dict[str, Reply] = {}
        self._used: dict[str, bool] = {}
        self._ceilings = Ceilings()
        self._replayed = client.replayed if client.may_call else client.replayed or frozenset()
        self._waiting: dict[str, list[_Running]] = {}
        self._ready: deque[_Running] = deque()
        self._batches: dict[tuple[str, str | None], list[Call]] = defaultdict(list)
        self._slots: dict[str, Slots] = {}
        self._outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._at_servers = 0
        self._stop, self._watch = threading.Event(), LeaseCheck(client.lease)

    def run(self, scripts: list[_Running]) -> tuple[list[Any], Calls]:
        self._watch.check()
        self._cache.recover()
        is_cancelled = False
        try:
            for running in scripts:
                self._advance(running, None)
            while self._ready or self._waiting:
                self._watch.check()
                self._step()
        except KeyboardInterrupt:
            is_cancelled = True
            raise
        finally:
            self._stop.set()
            # After a fault, the requests in flight are paid for, and worth waiting for.
            for slots in self._slots.values():
                slots.close(wait=not is_cancelled)
            self._meter.save()
        refusals = {one.server.refusal for one in self._slots.values() if one.server.refusal}
        calls = Calls(
            paid=self._meter.calls,
            used=set(self._used),
            unsettled=sum(self._used.values()),
            refusals=refusals,
        )
        return [running.result for running in scripts], calls

    def _step(self) -> None:
        """Models in this process go last, when their batches are as full as they will get."""
        if self._ready:
            running = self._ready.popleft()
            self._advance(running, [self._reply_to(call) for call in running.calls])
        elif self._at_servers:
            call, outcome = self._outcomes.get()
            if isinstance(outcome, Exception):
                raise outcome
            self._at_servers -= 1
            self._receive(call, outcome)
        elif held := self._ceilings.next_held():
            self._advance(_Running(self._release(held)), None)
        else:
            self._generate(max(self._batches.values(), key=len))

    def _receive(self, call: Call, reply: Reply) -> None:
        if self._replayed is not None or call.purpose == PROBING:
            self._deliver(call, reply)
            return
        for passed in self._ceilings.admit(call, reply):
            self._deliver(*passed)

    async def _release(self, held: list[tuple[Call, Reply]]) -> None:
        is_cut = await self._ceilings.are_cut(held)
        for call, reply in held:
            self._deliver(call, call.store_as_cut(reply) if is_cut else reply)

    def _reply_to(self, call: Call) -> Reply:
        """A lone closing tag may end reasoning, or be quoted in an answer about such tags."""
        reply = self._replies[call.url]
        if call.purpose != PROBING:
            self._used[call.key(reply.attempt)] = bool(call.model.url) and reply.is_unsettled
        if call.model.reasoning and not reply.reasoning:
            thoughts, answer = split_expected_reasoning(reply.text)
        else:
            may_quote = bool(reply.reasoning) or has_reasoning_marks(call.request.prompt)
            thoughts, answer = split_reasoning(reply.text, may_quote)
        return replace(reply, text=answer.strip(), reasoning=(reply.reasoning or thoughts).strip())

    def _advance(self, running: _Running, replies: list[Reply] | None) -> None:
        try:
            asks = running.script.send(replies)
        except StopIteration as end:
            running.result = end.value
            return
        running.calls = [self._cache.call(ask) for ask in asks]
        for call in running.calls:
            if call.url not in self._replies and call.url not in self._waiting:
                self._submit(call)
            if call.url in self._waiting:
                self._waiting[call.url].append(running)
                running.missing += 1
        if not running.missing:
            self._ready.append(running)

    def _submit(self, call: Call) -> None:
        if self._client.may_call and (url := call.model.url):
            if url not in self._slots:
                client, stop = self._client, self._stop
                server = ChatServer(client.endpoint(url), self._meter, stop, client.skip_failing)
                self._slots[url] = Slots(
                    server, self._outcomes, stop, client.cache_root, self._replayed
                )
            self._slots[url].submit(call)
            self._at_servers += 1
        elif stored := call.load(self._replayed):
            self._replies[call.url] = stored
            return
        elif not self._client.may_call:
            raise CheckFailed(
                f"The rebuild needs a reply from {call.model.name} that the release never used, so "
                "it has taken another course. No call was made. Use the inputs and the Rewardsmith "
                "version that the manifest names, or add --allow-calls."
            )
        else:
            self._batches[call.model.model, call.model.revision].append(call)
        self._waiting[call.url] = []

    def _deliver(self, call: Call, reply: Reply) -> None:
        self._replies[call.url] = reply
        for running in self._waiting.pop(call.url):
            running.missing -= 1
            if not running.missing:
                self._ready.append(running)

    def _generate(self, pending: list[Call]) -> None:
        calls = list(takewhile(lambda call: self._meter.reserve(call, wait=False), pending))
        del pending[: len(calls)]
        backend = call_cache.backend_for(calls[0].model)
        with _IN_PROCESS:
            for position, reply in backend.generate([call.request for call in calls]):
                calls[position].store(reply)
                tokens = reply.prompt_tokens, reply.completion_tokens
                self._meter.settle(calls[position], None if reply.finish == "overflow" else tokens)
                self._deliver(calls[position], reply)
                self._watch.check()
