"""The back end for OpenAI-compatible servers: one request, with its retries and its errors.

It speaks HTTP itself, because the `openai` client adds whatever key, organisation and headers it
finds in the environment to requests for any server.
"""

import os
import re
import threading
import time
from dataclasses import replace
from typing import Any

import httpx2 as httpx

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted, first_line
from rewardsmith.models import chat_protocol
from rewardsmith.models.chat_protocol import Failure
from rewardsmith.models.ports import Reply, Request
from rewardsmith.models.throttle import Throttle
from rewardsmith.schemas.models import CapField, ChatModel, Endpoint
from rewardsmith.text.size import likely_tokens

_RESUME = "Every reply so far is saved, and the same command resumes."
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0  # seconds between tries, where the server names none
# Seconds of rate limiting, with no reply to anyone, after which a person should look.
_PATIENCE = 600.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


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


class ChatServer:
    """Shared by the threads that serve one endpoint."""

    def __init__(self, endpoint: Endpoint, stop: threading.Event) -> None:
        self._endpoint, self._key = endpoint, key_of(endpoint)
        self._throttle = Throttle(endpoint, stop)
        self._tls = httpx.create_ssl_context()
        self._cap_fields: dict[str, CapField] = {}
        self._limited_since: float | None = None

    def connect(self) -> httpx.Client:
        """One for each thread, since a shared pool costs time by the square of its connections."""
        endpoint = self._endpoint
        return httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
            verify=self._tls,
            follow_redirects=False,  # a key goes to its own endpoint and nowhere else
            trust_env=httpx.URL(endpoint.url).host not in _LOOPBACK,  # no proxy serves loopback
        )

    def _send(
        self, client: httpx.Client, path: str, body: object = None
    ) -> tuple[Any, Failure, float | None]:
        """The parsed answer, what it means if it is a failure, and the wait that it asks for."""
        try:
            response = client.request(
                "POST" if body else "GET", f"{self._endpoint.url}/{path}", json=body
            )
        except httpx.RequestError as error:
            return None, Failure(0, f"{type(error).__name__}: {first_line(error)}"), None
        try:
            parsed = response.json()
        except ValueError:
            parsed = None
        failure = Failure.of(response.status_code, parsed, response.text[:5000])
        wait = chat_protocol.retry_after(response.headers)
        return parsed if response.is_success else None, failure, wait

    def model_names(self) -> list[str] | None:
        """What the server lists, or None if it has no such list. This costs nothing."""
        with self.connect() as client:
            listed, failure, _ = self._send(client, "models")
        if failure.status in (0, 401, 402, 403):
            raise self._error(failure)
        try:
            return [str(model["id"]) for model in listed["data"]]
        except (LookupError, TypeError):
            return None

    def complete(self, client: httpx.Client, model: ChatModel, request: Request) -> Reply:
        tokens, failures = likely_tokens(request.sent), 0
        unanswered = Reply("", "overflow", tokens, 0, model.revision or "")
        if chat_protocol.overflows(model, request):
            return unanswered
        while True:
            self._throttle.wait(tokens + request.max_tokens)
            cap = self._cap_fields.get(model.model, self._endpoint.cap_field)
            body = chat_protocol.body_of(model, request, cap)
            parsed, failure, wait = self._send(client, "chat/completions", body)
            if reply := chat_protocol.reply_of(parsed, model, request):
                self._limited_since = None
                if reply.completion_tokens > 1.1 * request.max_tokens and not reply.reasoning:
                    self._switch_cap(model, cap)  # the server ignored this name
                return reply
            if failure.refuses(cap) and self._switch_cap(model, cap):
                continue
            if failure.finish:
                return replace(unanswered, finish=failure.finish)
            if failure.is_unpaid or not failure.may_pass:
                raise self._error(failure, model)
            self._back_off(failure, wait, failures)
            failures += 1

    def _switch_cap(self, model: ChatModel, used: CapField) -> bool:
        """Go over to the other name for the token cap, unless `used` was that one already."""
        if used != self._endpoint.cap_field:
            return False
        is_old = used == "max_tokens"
        self._cap_fields[model.model] = "max_completion_tokens" if is_old else "max_tokens"
        return True

    def _back_off(self, failure: Failure, asked: float | None, failures: int) -> None:
        own = min(_FIRST_WAIT * 2 ** min(failures, 10), _LONGEST_WAIT)
        wait = own if asked is None else max(asked, _FIRST_WAIT / 10)
        if failure.status != 429 and asked is None:
            if failures >= self._endpoint.retries:
                raise self._error(failure)
            self._throttle.sleep(wait)
            return
        # Being told to wait uses up no retry, and holds back the other threads too.
        since = self._limited_since = self._limited_since or time.monotonic()
        if time.monotonic() + wait - since > _PATIENCE:
            raise RunInterrupted(
                f"{self._endpoint.url} keeps requests waiting for over {_PATIENCE / 60:.0f} "
                f"minutes ({self._said(failure)}). Try later, or lower its limits. {_RESUME}"
            )
        self._throttle.pause(wait)

    def _said(self, failure: Failure) -> str:
        """Servers quote the key that they refuse, whole or with stars in its middle."""
        message = failure.message.replace(self._key, "[key]") if self._key else failure.message
        message = re.sub(r"\S*\*{4}\S*", "[key]", message)[:200].rstrip(". ")
        return f"{failure.status}: {message}" if failure.status else message

    def _error(self, failure: Failure, model: ChatModel | None = None) -> RewardsmithError:
        url, said, variable = self._endpoint.url, self._said(failure), self._endpoint.key_variable
        if failure.is_unpaid:
            return RunInterrupted(f"The quota at {url} is spent ({said}). Add credit. {_RESUME}")
        if failure.status in (401, 403):
            problem = (
                f"refused the key in {variable} ({said}). Correct it"
                if variable
                else f"wants a key ({said}). Name the environment variable that holds it, as "
                "`key_variable` under a recipe's `endpoints` or with --key-variable"
            )
            return RunInterrupted(f"{url} {problem}. {_RESUME}")
        if failure.may_pass or not model:
            return RunInterrupted(
                f"{url} gave no completion ({said}). Check the server and its URL. {_RESUME}"
            )
        remedy = (
            "Check the model's name, and that the URL is the base one, which often ends in /v1"
            if failure.status in (404, 405) or failure.status < 400
            else "Change the model's settings; `omit` leaves out those that it does not take"
        )
        return InputError(f"{url} refused a request to '{model.served_as}' ({said}). {remedy}.")
