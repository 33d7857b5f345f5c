"""The threads that call one endpoint. There are as many as it may have requests in flight."""

import threading
from collections import defaultdict
from collections.abc import Set
from contextlib import ExitStack, closing
from dataclasses import replace
from queue import SimpleQueue

from rewardsmith.models.call_cache import Call
from rewardsmith.models.chat_server import ChatServer
from rewardsmith.models.connection import Connection, has_key
from rewardsmith.models.protocols import PROBING, UNANSWERED, Reply
from rewardsmith.models.server_identity import Sample, Witness
from rewardsmith.models.throttle import Stopped

Outcome = tuple[Call, Reply | Exception]


class Slots:
    """A thread stores its reply before it takes another call, so a kill loses one at most."""

    def __init__(
        self,
        server: ChatServer,
        outcomes: SimpleQueue[Outcome],
        stop: threading.Event,
        cache_root: str,
        replayed: Set[str] | None,
    ) -> None:
        self.server, self._endpoint = server, server.endpoint
        self._outcomes, self._stop, self._replayed = outcomes, stop, replayed
        self._calls: SimpleQueue[Call | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._witness = Witness(cache_root, server.endpoint.url)
        self._first_call: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._tried: set[str] = set()

    def submit(self, call: Call) -> None:
        self._calls.put(call)
        if len(self._threads) < self._endpoint.concurrency:
            self._threads.append(threading.Thread(target=self._work, daemon=True))
            self._threads[-1].start()

    def close(self, *, wait: bool) -> None:
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _work(self) -> None:
        """It connects only on a miss, so a build whose calls are all stored needs no key."""
        connection = None
        with ExitStack() as stack:
            while (call := self._calls.get()) and not self._stop.is_set():
                try:
                    reply = call.load(self._replayed)
                    if not reply and call.purpose == PROBING and not has_key(self._endpoint):
                        reply = Reply("", UNANSWERED, 0, 0, "")
                    if not reply or self._is_owed(call, reply):
                        with self._lock:
                            connection = connection or stack.enter_context(
                                closing(Connection(self._endpoint))
                            )
                        reply = self._answer(connection, call, reply)
                    else:
                        self._observe(call, reply)
                    self._outcomes.put((call, reply))
                except Stopped:
                    return
                except Exception as error:
                    self._stop.set()
                    self._outcomes.put((call, error))

    def _is_owed(self, call: Call, stored: Reply) -> bool:
        may_ask = self._replayed is None and call.purpose != PROBING and has_key(self._endpoint)
        return may_ask and stored.is_unsettled

    def _observe(self, call: Call, reply: Reply) -> None:
        if reply.text or reply.reasoning:
            model = call.model
            request = {
                "request": call.request.record(),
                "omit": model.omit,
                "extra_body": model.extra_body,
            }
            sample = Sample(request, reply.reasoning + reply.text, reply.served_by)
            self._witness.observe(model.served_as, model.revision, sample)

    def _answer(self, connection: Connection, call: Call, stored: Reply | None) -> Reply:
        """A model's first call goes alone, so that a bad key or name costs one attempt."""
        with self._lock:
            alone = self._first_call[call.model.model]
        with alone:
            if call.model.model not in self._tried and not stored:
                self._tried.add(call.model.model)
                return self._pay(connection, call, stored)
        return self._pay(connection, call, stored)

    def _pay(self, connection: Connection, call: Call, stored: Reply | None) -> Reply:
        try:
            if stored and not self.server.may_differ(connection, call, stored):
                return stored
            is_needed = not stored and call.purpose != PROBING
            reply = (self.server.complete if is_needed else self.server.try_once)(connection, call)
            if stored and reply.is_unsettled and not _is_cut_elsewhere(reply, stored):
                return stored
            reply = replace(reply, attempt=stored.attempt + 1 if stored else 0)
            self._observe(call, reply)
            if reply.finish != UNANSWERED:
                call.store(reply)
            self.server.watch(call.model, reply)
        except Exception:
            self._stop.set()  # before the next thread gets its turn
            raise
        return reply


def _is_cut_elsewhere(reply: Reply, stored: Reply) -> bool:
    """Such a reply was paid for, and has to be stored lest it be paid for on each run."""
    is_as_before = (reply.finish, reply.prompt_tokens) == (stored.finish, stored.prompt_tokens)
    return reply.finish == "prompt_truncated" and not is_as_before
