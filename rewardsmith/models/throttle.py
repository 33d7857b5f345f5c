"""When the next request to one endpoint may leave."""

import threading
import time

from rewardsmith.schemas.models import Endpoint


class Stopped(Exception):
    """The run is over, and this request is not to be sent."""


class Throttle:
    """Spaces requests evenly, and holds them all back when the server asks one to wait."""

    def __init__(self, endpoint: Endpoint, stop: threading.Event) -> None:
        self._endpoint, self._stop = endpoint, stop
        self._turn, self._lock = threading.Lock(), threading.Lock()
        self._next = self._paused_until = 0.0

    def wait(self, tokens: int) -> None:
        requests, most = self._endpoint.requests_per_minute, self._endpoint.tokens_per_minute
        with self._turn:
            while (left := max(self._next, self._paused_until) - time.monotonic()) > 0:
                self.sleep(left)
            self.sleep(0)
            minutes = max(1 / requests if requests else 0, tokens / most if most else 0)
            self._next = time.monotonic() + 60 * minutes

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Stopped
