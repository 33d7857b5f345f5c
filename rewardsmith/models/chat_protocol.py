"""What goes to `/chat/completions`, and what its answers mean, across the servers that have it."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from rewardsmith.models.protocols import Reply, Request
from rewardsmith.schemas.models import CapField, ChatModel
from rewardsmith.text.repair import repaired
from rewardsmith.text.size import fewest_tokens, likely_tokens

_OVERFLOW_CODES = {
    "context_length_exceeded",
    "exceed_context_size_error",
    "string_above_max_length",
}
# vLLM and Ollama have no code for it, and their wording changes.
_OVERFLOW_WORDS = re.compile(
    r"context (length|window|size)|maximum (model|input) length|(prompt|input) is too long"
    r"|request too large|input token count",
    re.I,
)
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_BAD_TLS = re.compile("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|record layer failure")
_SERVER_FAULTS = ("abort", "error")
_ENDINGS = dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence", "complete"), "stop")
_ENDINGS |= {"max_tokens": "length", "model_length": "length"}
# No model's window is smaller, so a lower count is a server's placeholder and not a cut.
SMALLEST_WINDOW = 256


def body_of(model: ChatModel, request: Request, cap_field: CapField) -> dict[str, Any]:
    sampling = {"temperature": request.temperature, "top_p": request.top_p, "seed": request.seed}
    return {
        "model": model.served_as,
        "messages": request.messages,
        cap_field: request.max_tokens,
        **{key: value for key, value in sampling.items() if key not in model.omit},
        **model.extra_body,
    }


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return repaired(content) if isinstance(content, str) else ""


def usage_of(body: Any) -> tuple[int, int]:
    """Tokens read and written, or zeros where the server does not say."""
    usage = body.get("usage") if isinstance(body, dict) else None
    given = usage if isinstance(usage, dict) else {}
    counts = (given.get(name) for name in ("prompt_tokens", "completion_tokens"))
    read, written = (count if type(count) is int and count > 0 else 0 for count in counts)
    return read, written


def served_by(body: Any) -> str:
    name = body.get("model") if isinstance(body, dict) else None
    return repaired(name) if isinstance(name, str) else ""


def reply_of(body: Any, model: ChatModel, request: Request) -> Reply | None:
    """None if the body is no finished completion, so that the request has to be made again."""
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
    read, written = usage_of(body)
    reply = Reply(
        text or refusal,
        "prompt_truncated" if was_cut(read, model, request) else finish,
        read or likely_tokens(request.sent),
        written or min(likely_tokens(reasoning + text), request.max_tokens),
        model.revision or "",
        reasoning,
        served_by(body),
    )
    reply = normalised(reply, request)
    if not message and reply.finish == "stop":
        return None
    return (
        replace(reply, text=refusal, finish="refusal")
        if refusal and reply.finish == "stop"
        else reply
    )


def normalised(reply: Reply, request: Request) -> Reply:
    """The reply with its ending in our words. Where a server names none, the cap tells which."""
    finish = reply.finish.lower()
    if finish.startswith("content_filter"):  # Gemini adds its reason
        finish = "content_filter"
    elif finish == "unknown" and reply.text:
        finish = "stop" if reply.completion_tokens < request.max_tokens else "length"
    return replace(reply, finish=_ENDINGS.get(finish, finish))


def was_cut(prompt_tokens: int, model: ChatModel, request: Request) -> bool:
    """Ollama cuts a prompt to its window and answers as if nothing had happened."""
    if model.context and prompt_tokens >= model.context - 1:
        return True
    return SMALLEST_WINDOW <= prompt_tokens < 0.9 * fewest_tokens(request.sent)


def overflows(model: ChatModel, request: Request) -> bool:
    room = (model.context or math.inf) - request.max_tokens
    return likely_tokens(request.sent) > room


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds. The header may hold those, or a date."""
    readings = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        try:
            if math.isfinite(seconds := read()):  # type: ignore[no-untyped-call]
                return max(seconds, 0.0)
        except (KeyError, ValueError):
            continue
    return None


def _has_another_shape(body: Any, text: str) -> bool:
    if isinstance(body, dict) and body:
        return not (body.keys() & {"choices", "data"} or isinstance(body.get("error"), dict))
    return text.lstrip().startswith(("<", "data:"))  # a web page, or a stream


class Failure(NamedTuple):
    """An answer that holds no completion."""

    status: int
    """0 if there was no answer at all."""
    message: str
    codes: frozenset[str] = frozenset()
    param: str | None = None
    is_another_service: bool = False
    """Whether it reports success in another shape than the API's, as from a wrong URL."""

    @classmethod
    def of(cls, status: int, body: Any, text: str) -> "Failure":
        body = body[0] if isinstance(body, list) and body else body  # as Gemini wraps its errors
        error = body.get("error") or body.get("detail") or body if isinstance(body, dict) else text
        is_other = status == 200 and _has_another_shape(body, text)
        if not isinstance(error, dict):  # a plain string, or a proxy's page
            message = " ".join(re.sub(r"<[^<>]*>", " ", str(error)[:5000]).split())
            return cls(status, message, is_another_service=is_other)
        message = " ".join(str(error.get("message") or text[:5000]).split())
        codes = frozenset(str(error.get(key)) for key in ("code", "type"))
        return cls(status, message, codes, error.get("param"), is_other)

    def __str__(self) -> str:
        said = self.message[:200].rstrip(". ")
        return f"{self.status}: {said}" if self.status else said

    @property
    def finish(self) -> str | None:
        """How the reply ends, if the server says that it will not take this one prompt."""
        if self.status not in (400, 413, 422, 429):
            return None
        if self.codes & _FILTER_CODES:
            return "content_filter"
        is_too_large = self.status == 413 and "rate_limit_exceeded" not in self.codes
        is_overflow = self.codes & _OVERFLOW_CODES or _OVERFLOW_WORDS.search(self.message)
        return "overflow" if is_too_large or is_overflow else None

    @property
    def is_unpaid(self) -> bool:
        """By the code alone: some providers use the same words for a limit that passes."""
        return self.status == 402 or "insufficient_quota" in self.codes

    @property
    def is_a_limit(self) -> bool:
        return self.status in (413, 429) and not (self.finish or self.is_unpaid)

    @property
    def may_pass(self) -> bool:
        """A route or a protocol that the server lacks, or a bad certificate, stays that way."""
        if self.status in (501, 505) or (not self.status and _BAD_TLS.search(self.message)):
            return False
        return self.is_a_limit or self.status in (0, 200, 408, 409) or self.status >= 500

    @property
    def may_be_the_prompts(self) -> bool:
        """Moderation answers with 400 or 403, and one odd prompt can crash a server."""
        return not self.is_unpaid and (self.may_pass or self.status in (400, 403, 413, 422, 429))

    def refuses(self, field: str) -> bool:
        is_unsupported = "unsupported_parameter" in self.codes and self.param == field
        named = re.search(r"unsupported|not supported|unrecognized|unknown", self.message, re.I)
        return self.status == 400 and (is_unsupported or bool(named and field in self.message))
