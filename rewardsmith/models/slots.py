"""The threads that call one endpoint. There are as many as it may have requests in flight."""

import threading
from collections import defaultdict
from contextlib import ExitStack
from queue import SimpleQueue

import httpx2 as httpx

from rewardsmith.models.call_cache import Call
from rewardsmith.models.chat_server import ChatServer
from rewardsmith.models.ports import Reply
from rewardsmith.models.spending import Meter
from rewardsmith.models.throttle import Stopped
from rewardsmith.schemas.models import Endpoint

Outcome = tuple[Call, Reply | Exception]


class Slots:
    """A thread stores its reply before it takes another call, so a kill loses one at most."""

    def __init__(
        self,
        endpoint: Endpoint,
        meter: Meter,
        outcomes: SimpleQueue[Outcome],
        stop: threading.Event,
    ) -> None:
        self._endpoint, self._meter, self._outcomes, self._stop = endpoint, meter, outcomes, stop
        self._calls: SimpleQueue[Call | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._server: ChatServer | None = None
        self._first_call: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._answered: set[str] = set()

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

    def _opened(self) -> ChatServer:
        """Only on a miss, so that a build whose calls are all stored needs no key and no server."""
        with self._lock:
            self._server = self._server or ChatServer(self._endpoint, self._stop)
            return self._server

    def _work(self) -> None:
        client = None
        with ExitStack() as stack:
            while (call := self._calls.get()) and not self._stop.is_set():
                try:
                    if not (reply := call.load()):
                        client = client or stack.enter_context(self._opened().connect())
                        reply = self._answer(client, call)
                    self._outcomes.put((call, reply))
                except Stopped:
                    return
                except Exception as error:
                    self._stop.set()
                    self._outcomes.put((call, error))

    def _answer(self, client: httpx.Client, call: Call) -> Reply:
        """A model's first call goes alone, so that a bad key or name costs one attempt."""
        with self._lock:
            alone = self._first_call[call.model.model]
        with alone:
            if call.model.model not in self._answered:
                reply = self._pay(client, call)
                self._answered.add(call.model.model)
                return reply
        return self._pay(client, call)

    def _pay(self, client: httpx.Client, call: Call) -> Reply:
        self._meter.reserve(call)
        reply = None
        try:
            reply = self._opened().complete(client, call.model, call.request)
            call.store(reply)
        except Exception:
            self._stop.set()  # before the next thread gets its turn
            raise
        finally:
            self._meter.settle(call, reply)
        return reply
