"""One HTTP connection to an endpoint, with its key.

The `openai` client is not used, because it adds whatever key, organisation and headers it finds
in the environment to requests for any server.
"""

import json
import os
import re
import time
from functools import cache
from typing import Any, NamedTuple

import httpx2 as httpx

from rewardsmith.errors import InputError, first_line
from rewardsmith.models import chat_protocol
from rewardsmith.models.chat_protocol import Failure
from rewardsmith.schemas.models import Endpoint

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_tls = cache(httpx.create_ssl_context)


class Answer(NamedTuple):
    body: Any
    """Parsed, if the status was one of success."""
    failure: Failure
    """What it means if the body is not what was asked for."""
    wait: float | None = None
    timed_out: bool = False


def key_of(endpoint: Endpoint) -> str | None:
    if not endpoint.key_variable:
        return None
    key = os.environ.get(endpoint.key_variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        problem = "holds characters that no key has" if key else "is not set"
        raise InputError(
            f"{endpoint.key_variable} {problem}. Export the key for {endpoint.url} under that name."
        )
    return key


class Connection:
    """One for each thread, since a shared pool costs time by the square of its connections."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._key = endpoint, key_of(endpoint)
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
            verify=_tls(),
            follow_redirects=False,  # a key goes to its own endpoint and nowhere else
            trust_env=httpx.URL(endpoint.url).host not in _LOOPBACK,  # no proxy serves loopback
        )

    def close(self) -> None:
        self._client.close()

    def send(self, path: str, body: object = None) -> Answer:
        url, deadline = f"{self._endpoint.url}/{path}", time.monotonic() + self._endpoint.timeout
        content = bytearray()
        try:
            with self._client.stream("POST" if body else "GET", url, json=body) as response:
                for chunk in response.iter_bytes():  # some servers send blank lines while they work
                    content += chunk
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("timed out")
        except httpx.RequestError as error:
            failure = Failure(0, self._hidden(f"{type(error).__name__}: {first_line(error)}"))
            return Answer(None, failure, timed_out=isinstance(error, httpx.ReadTimeout))
        text = content.decode("utf-8", "replace")
        try:
            parsed = json.loads(text)
        except ValueError:
            parsed = None
        failure = Failure.of(response.status_code, parsed, text)
        return Answer(
            parsed if response.is_success else None,
            failure._replace(message=self._hidden(failure.message)),
            chat_protocol.retry_after(response.headers),
        )

    def _hidden(self, message: str) -> str:
        """Servers quote the key that they refuse, whole or with stars in its middle."""
        words = (message.replace(self._key, "[key]") if self._key else message)[:1000].split()
        return " ".join("[key]" if "****" in word else word for word in words)
