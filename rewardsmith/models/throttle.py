"""When the next request to one endpoint may leave."""

import os
import threading
import time
from collections import Counter

from rewardsmith.models import server_errors
from rewardsmith.models.chat_protocol import Failure
from rewardsmith.schemas.models import Endpoint

_FIRST_WAIT = float(os.environ.get("REWARDSMITH_RETRY_WAIT", 0.5))
_LONGEST_WAIT = 30.0  # seconds between tries, where the server names none
# Seconds of rate limiting, with no reply to anyone, after which a person should look.
_PATIENCE = 600.0


class Stopped(Exception):
    """The run is over, and this request is not to be sent."""


class Throttle:
    """Spaces requests evenly, and holds them all back when the server asks one to wait."""

    def __init__(self, endpoint: Endpoint, stop: threading.Event) -> None:
        self._endpoint, self._stop = endpoint, stop
        self._turn, self._lock = threading.Lock(), threading.Lock()
        self._next = self._paused_until = 0.0
        self._limited_since: float | None = None

    def wait(self, tokens: int) -> None:
        requests, most = self._endpoint.requests_per_minute, self._endpoint.tokens_per_minute
        with self._turn:
            while (left := max(self._next, self._paused_until) - time.monotonic()) > 0:
                self.sleep(left)
            self.sleep(0)
            minutes = max(1 / requests if requests else 0, tokens / most if most else 0)
            self._next = time.monotonic() + 60 * minutes

    def answered(self) -> None:
        self._limited_since = None

    def tries_again(
        self, failure: Failure, wait: float | None, tries: Counter[str], retries: int
    ) -> bool:
        """Wait as a failure requires, and count it in `tries`. A limit uses up no retry."""
        if not failure.may_pass:
            return False
        if failure.is_a_limit or wait is not None:
            self._hold_back(failure, _backoff(tries["waits"]) if wait is None else wait)
            tries["waits"] += 1
            return True
        if tries["faults"] >= retries:
            return False
        self.sleep(_backoff(tries["faults"]))
        tries["faults"] += 1
        return True

    def _hold_back(self, failure: Failure, seconds: float) -> None:
        since = self._limited_since = self._limited_since or time.monotonic()
        until = time.monotonic() + max(seconds, _FIRST_WAIT / 10)
        if until - since > _PATIENCE:
            raise server_errors.kept_waiting(self._endpoint, failure, _PATIENCE)
        with self._lock:
            self._paused_until = max(self._paused_until, until)

    def sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Stopped


def _backoff(tries: int) -> float:
    return min(_FIRST_WAIT * 2.0 ** min(tries, 10), _LONGEST_WAIT)
