"""Chat models behind `/chat/completions`, on any of the servers that have that route."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rewardsmith.errors import InputError, choices
from rewardsmith.models.protocols import ChatBackend, Reply, Request
from rewardsmith.models.remote import http
from rewardsmith.models.remote.failures import RequestFailed
from rewardsmith.schemas.models import CapField, ChatModel, Endpoint
from rewardsmith.text.repair import repaired

_SERVER_FAULTS = ("abort", "error")


class OpenAIChat(ChatBackend):
    def __init__(self, model: ChatModel, endpoints: Sequence[Endpoint] = ()) -> None:
        super().__init__(model, endpoints)
        self._connection, self._cap_field = http.Connection(self.endpoint), self.endpoint.cap_field

    def identity(self) -> list[object]:
        # Without the URL, which may move. `server_identity` gives another server a revision.
        return ["openai", self.model.served_as, self.model.revision, self.model.extra_body]

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def complete(self, request: Request) -> Reply:
        model, cap = self.model, self._cap_field
        sampling = {"temperature": request.temperature, "top_p": request.top_p}
        body = {"model": model.served_as, "messages": request.messages, cap: request.max_tokens}
        body |= {
            k: v for k, v in (sampling | {"seed": request.seed}).items() if k not in model.omit
        }
        try:
            reply = await self._connection.send(
                "chat/completions", body | model.extra_body, lambda sent: self._reply(sent, request)
            )
        except RequestFailed as failure:
            if failure.refuses(cap) and self._switch_from(cap):
                return await self.complete(request)
            raise
        if reply.completion_tokens > 1.1 * request.max_tokens and not reply.reasoning:
            self._switch_from(cap)  # the server ignored this name
        return reply

    def _switch_from(self, cap: CapField) -> bool:
        """Goes over to the other name for the token cap, unless `cap` is that one already."""
        if is_first := cap == self.endpoint.cap_field:
            self._cap_field = "max_completion_tokens" if cap == "max_tokens" else "max_tokens"
        return is_first

    def _reply(self, body: Any, request: Request) -> Reply | None:
        """Returns None if the body is no finished completion, so that it is asked for again."""
        try:
            choice = body["choices"][0]
            finish = re.sub(r"\W", "_", str(choice.get("finish_reason") or "unknown"))[:30]
            message = choice.get("message") or {}
            text, refusal = _text(message.get("content")), _text(message.get("refusal"))
            reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
        except (LookupError, TypeError, AttributeError):
            return None
        if finish.lower() in _SERVER_FAULTS or (finish == "unknown" and not (text or refusal)):
            return None
        reply = self.make_reply(request, text or refusal, finish, reasoning, http.usage_of(body))
        reply = replace(reply, served_by=http.served_by(body))
        if reply.finish == "stop" and refusal:
            return replace(reply, text=repaired(refusal), finish="refusal")
        return reply if message or reply.finish != "stop" else None

    async def check(self) -> str:
        url, name, names = self.endpoint.url, self.model.served_as, []
        try:
            names = [
                str(entry["id"]) for entry in await http.listed_models(self.endpoint, "models")
            ]
        except RequestFailed as failure:
            if problem := failure.access_problem(self.endpoint):
                raise InputError(problem) from None
            if failure.status not in (200, 404, 405, 501):
                raise InputError(
                    f"{url} does not answer ({failure}). Check the server and its URL."
                ) from None
        except (LookupError, TypeError):
            pass
        if not names:
            return f"UNCHECKED, as {url} lists no models. Should the URL end in /v1?"
        if name in {*names, *(re.sub("^models/|:latest$", "", listed) for listed in names)}:
            return f"served by {url}"
        if len(names) == 1:  # llama.cpp answers to any name
            return f"UNCHECKED, as {url} lists only '{names[0]}'"
        raise InputError(f"{url} does not list it. {choices(name, names[:200])}")


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


BACKEND = OpenAIChat
