"""A request that brought no result: what its answer means, and what the user is told."""

import re
from dataclasses import dataclass

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.schemas.models import Endpoint

RESUME = "Every reply so far is saved, and the same command resumes."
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


@dataclass(eq=False)
class RequestFailed(Exception):
    """Raised by a back end. Its status, in HTTP's terms, decides whether to try again."""

    status: int
    """0 if there was no answer at all, and 200 if the answer held no result."""
    message: str
    codes: frozenset[str] = frozenset()
    param: str | None = None
    """The field of the request that the server objects to."""
    is_another_service: bool = False
    """Whether it reports success in another shape than the API's, as from a wrong URL."""
    wait: float | None = None
    """The seconds for which the server asks to be left alone."""
    timed_out: bool = False
    usage: tuple[int, int] = (0, 0)
    """The tokens read and written that the server reports all the same."""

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
        """Whether credit is spent. Some providers use the same words for a limit that passes."""
        return self.status == 402 or "insufficient_quota" in self.codes

    @property
    def is_a_limit(self) -> bool:
        return self.status in (413, 429) and not (self.finish or self.is_unpaid)

    @property
    def may_pass(self) -> bool:
        """Whether a retry can help. A missing route or a bad certificate stays that way."""
        if self.status in (501, 505) or (not self.status and _BAD_TLS.search(self.message)):
            return False
        return self.is_a_limit or self.status in (0, 200, 408, 409) or self.status >= 500

    @property
    def may_be_the_prompts(self) -> bool:
        """Whether other prompts may fare better. Moderation answers with 400 or 403."""
        return not self.is_unpaid and (self.may_pass or self.status in (400, 403, 413, 422, 429))

    @property
    def is_server_gone(self) -> bool:
        return not (self.status and self.may_be_the_prompts)

    def refuses(self, field: str) -> bool:
        is_unsupported = "unsupported_parameter" in self.codes and self.param == field
        named = re.search(r"unsupported|not supported|unrecognized|unknown", self.message, re.I)
        return self.status == 400 and (is_unsupported or bool(named and field in self.message))

    def access_problem(self, endpoint: Endpoint) -> str | None:
        """Returns what is wrong with the key or the quota, if that is the cause."""
        url, variable = endpoint.url, endpoint.key_variable
        if self.is_unpaid:
            return f"The quota at {url} is spent ({self}). Add credit."
        if self.status not in (401, 403):
            return None
        if variable:
            return f"{url} refused the key in {variable} ({self}). Correct it."
        return (
            f"{url} wants a key ({self}). Name the environment variable that holds it, as "
            "`key_variable` under a recipe's `endpoints`, with --key-variable, or for `skill` with "
            "--judge-option or --writer-option key_variable=NAME."
        )

    def error(self, endpoint: Endpoint, failed: str, refused: str, remedy: str) -> RewardsmithError:
        """Returns the error that stops the run.

        Args:
            endpoint: Where the request went.
            failed: What happened, if the fault may pass.
            refused: What happened, if the user has to change something.
            remedy: What to change.
        """
        if problem := self.access_problem(endpoint):  # a quota renews, and a key stays wrong
            return (RunInterrupted if self.is_unpaid else InputError)(f"{problem} {RESUME}")
        if self.may_pass and not self.is_another_service:
            return RunInterrupted(f"{failed} ({self}). Check the server and its URL. {RESUME}")
        return InputError(f"{refused} ({self}). {remedy}.")


def opening(prompt: str) -> str:
    """Returns enough of a prompt to name it in an error."""
    return " ".join(prompt.split())[:60]
