"""The back end for OpenAI-compatible servers: from one call to its reply, through any faults."""

import threading
from collections import Counter
from dataclasses import replace

from rewardsmith.models import ceilings, chat_protocol, server_errors
from rewardsmith.models.call_cache import Call
from rewardsmith.models.chat_protocol import Failure
from rewardsmith.models.connection import Answer, Connection
from rewardsmith.models.protocols import CONTROL_PROMPT, PROBING, UNANSWERED, Reply
from rewardsmith.models.spending import Meter
from rewardsmith.models.throttle import Throttle
from rewardsmith.schemas.models import CapField, ChatModel, Endpoint
from rewardsmith.text.size import likely_tokens

_UNUSABLE_IN_A_ROW = 100


def _unanswered(call: Call, finish: str) -> Reply:
    return Reply("", finish, likely_tokens(call.request.sent), 0, call.model.revision or "")


class ChatServer:
    """Shared by the threads that serve one endpoint."""

    def __init__(
        self, endpoint: Endpoint, meter: Meter, stop: threading.Event, skip_failing: bool = False
    ) -> None:
        self.endpoint, self._meter, self._skip_failing = endpoint, meter, skip_failing
        self._throttle = Throttle(endpoint, stop)
        self._cap_fields: dict[str, CapField] = {}
        self._answered: set[str] = set()
        self._unusable = Counter[str]()
        self._is_gone, self._still_cuts, self._probing = (
            False,
            dict[object, bool](),
            threading.Lock(),
        )
        self.refusal: str | None = None
        """The latest refusal of one prompt that was neither for its length nor by a filter."""

    def complete(self, connection: Connection, call: Call) -> Reply:
        """A failure may be the prompt's or the whole model's. A control request tells which."""
        endpoint, model = self.endpoint, call.model
        if chat_protocol.overflows(model, call.request):
            return _unanswered(call, "overflow")
        outcome = self._persist(connection, call, endpoint.retries)
        if isinstance(outcome, Reply):
            return outcome
        if outcome.finish and model.model in self._answered:
            return _unanswered(call, outcome.finish)
        if not outcome.may_be_the_prompts:
            raise server_errors.for_every_prompt(endpoint, outcome, model)
        control = replace(call, request=replace(call.request, prompt=CONTROL_PROMPT, history=()))
        if isinstance(failure := self._persist(connection, control, 0), Failure):
            raise server_errors.for_every_prompt(endpoint, failure, model)
        outcome = self._persist(connection, call, 0)  # the fault may have ended meanwhile
        if isinstance(outcome, Reply):
            return outcome
        if not outcome.may_be_the_prompts:
            raise server_errors.for_every_prompt(endpoint, outcome, model)
        if self._skip_failing and outcome.may_pass:
            return _unanswered(call, UNANSWERED)
        if outcome.may_pass and not endpoint.drop_failing:
            raise server_errors.for_one_prompt(endpoint, outcome, call)
        return self._refused(call, outcome)

    def _refused(self, call: Call, failure: Failure) -> Reply:
        if not (failure.finish or failure.may_pass):
            self.refusal = str(failure)
        return _unanswered(call, failure.finish or "server_refused")

    def try_once(self, connection: Connection, call: Call) -> Reply:
        """For a call that the run can do without, so that stored replies serve with no server."""
        if self._is_gone:
            return _unanswered(call, UNANSWERED)
        outcome = self._persist(connection, call, min(self.endpoint.retries, 1))
        if isinstance(outcome, Reply):
            return outcome
        self._is_gone = not (outcome.status and outcome.may_be_the_prompts)
        if self._is_gone or outcome.may_pass:
            return _unanswered(call, UNANSWERED)
        return self._refused(call, outcome)

    def may_differ(self, connection: Connection, call: Call, stored: Reply) -> bool:
        """Whether to send a call again. A cut one is paid for, so one probe speaks for them all."""
        model, count = call.model, stored.prompt_tokens
        if chat_protocol.overflows(model, call.request):
            return False
        if stored.finish != "prompt_truncated":
            return True
        if model.context and count >= model.context - 1:
            return False
        with self._probing:
            if (key := (model.model, count)) not in self._still_cuts:
                longer = replace(call.request, prompt=ceilings.lengthened(call.request.prompt))
                probe = self.try_once(connection, replace(call, request=longer, purpose=PROBING))
                is_same = ceilings.is_same(probe.prompt_tokens, count)
                self._still_cuts[key] = is_same or not probe.completion_tokens
        return not self._still_cuts[key]

    def watch(self, model: ChatModel, reply: Reply) -> None:
        """Stop paying a model whose every reply is lost, as when reasoning fills its cap."""
        is_lost = reply.completion_tokens and not (
            reply.finish in ("stop", "refusal") and reply.text
        )
        self._unusable[model.model] = self._unusable[model.model] + 1 if is_lost else 0
        if self._unusable[model.model] >= _UNUSABLE_IN_A_ROW:
            raise server_errors.nothing_usable(model, _UNUSABLE_IN_A_ROW, reply.finish)

    def _persist(self, connection: Connection, call: Call, retries: int) -> Reply | Failure:
        model, tries = call.model, Counter[str]()
        while True:
            cap = self._cap_fields.get(model.model, self.endpoint.cap_field)
            reply, (_, failure, wait, _) = self._attempt(connection, call, cap)
            if reply:
                self._throttle.answered()
                self._answered.add(model.model)
                if reply.completion_tokens > 1.1 * call.request.max_tokens and not reply.reasoning:
                    self._switch_cap(model, cap)  # the server ignored this name
                return reply
            if failure.refuses(cap) and self._switch_cap(model, cap):
                continue
            if not self._throttle.tries_again(failure, wait, tries, retries):
                return failure

    def _attempt(
        self, connection: Connection, call: Call, cap: CapField
    ) -> tuple[Reply | None, Answer]:
        """A request that timed out, or broke off, may be billed all the same."""
        model, request = call.model, call.request
        self._meter.reserve(call)
        used = None
        try:
            self._throttle.wait(likely_tokens(request.sent) + request.max_tokens)
            answer = connection.send("chat/completions", chat_protocol.body_of(model, request, cap))
            reply = chat_protocol.reply_of(answer.body, model, request)
            if reply:
                used = reply.prompt_tokens, reply.completion_tokens
            elif answer.timed_out:
                used = likely_tokens(request.sent), request.max_tokens
            elif any(reported := chat_protocol.usage_of(answer.body)):
                used = reported
            return reply, answer
        finally:
            self._meter.settle(call, used)

    def _switch_cap(self, model: ChatModel, used: CapField) -> bool:
        """Go over to the other name for the token cap, unless `used` was that one already."""
        if used != self.endpoint.cap_field:
            return False
        is_old = used == "max_tokens"
        self._cap_fields[model.model] = "max_completion_tokens" if is_old else "max_tokens"
        return True
