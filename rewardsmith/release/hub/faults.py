"""Tries a Hub operation again when that can help, and says why when it cannot."""

from collections.abc import Callable, Iterator
from json import JSONDecodeError
from typing import Any, TypeVar

import tenacity

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted, first_line

T = TypeVar("T")
_TRIES = 5
_FIRST_WAIT = 1.0  # seconds
# The Hub's rate window is five minutes, which is too long to sit through without a word.
_LONGEST_WAIT = 60
# 409 and 412 mean that somebody else wrote first, and the next try looks at what they wrote.
_PASSING = (408, 409, 412, 429)
LOG_IN = "Run `hf auth login`, or set HF_TOKEN."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _is_from(error: BaseException, *kinds: type) -> bool:
    return any(isinstance(cause, kinds) for cause in _causes(error))


def _response(error: BaseException | None) -> Any:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response for response in responses if response is not None), None)


def _is_passing(error: BaseException) -> bool:
    from huggingface_hub.utils import httpx

    if isinstance(error, RewardsmithError):
        return False
    if (response := _response(error)) is not None:
        return response.status_code in _PASSING or response.status_code >= 500
    # The client parses some error pages as JSON, and reports a failed upload as a RuntimeError.
    kinds = (httpx.TransportError, ConnectionError, TimeoutError, JSONDecodeError, RuntimeError)
    return _is_from(error, *kinds)


def _asked_wait(error: BaseException | None) -> int:
    """Returns the seconds that the Hub asks to be left alone for, or 0."""
    from huggingface_hub.utils import parse_ratelimit_headers

    if (response := _response(error)) is None:
        return 0
    # Every reply has this header, but it asks for a wait only in a 429.
    if response.status_code == 429 and (limit := parse_ratelimit_headers(response.headers)):
        return int(limit.reset_in_seconds)
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0


def _cause(error: BaseException) -> str:
    if (response := _response(error)) is None:
        return first_line(error)
    said = response.headers.get("X-Error-Message") or response.reason_phrase
    return f"the Hub answered {response.status_code}, {said[:200].rstrip('. ')}"


def _refusal(error: BaseException) -> str:
    """Gives the cause and the remedy of an error that another try would meet again."""
    from huggingface_hub import errors

    if _is_from(error, errors.GatedRepoError):
        return f"it is gated. Accept its terms on the Hub. {LOG_IN}"
    if _is_from(error, errors.RevisionNotFoundError):
        return "there is no such tag, branch or commit. Name a version that was pushed."
    if _is_from(error, errors.RepositoryNotFoundError):
        return (
            "there is no such data set, or it is private. Check its name, and log in with "
            "`hf auth login` as somebody who may see it."
        )
    if "Invalid metadata" in str(error):
        return (
            f"the Hub refuses the card's metadata ({' '.join(str(error).split()[4:])[:200]}). "
            "Correct the recipe, whose `license` must be an id that the Hub knows, and build again."
        )
    status = getattr(_response(error), "status_code", None)
    remedies = {
        401: f"The token is missing or not valid. {LOG_IN}",
        403: "Check the owner's name, the token's permissions and the account's quota.",
    }
    return f"{_cause(error)}. {remedies.get(status or 0, 'Correct that, and try again.')}"


def _wait(state: tenacity.RetryCallState) -> float:
    backoff = tenacity.wait_exponential(_FIRST_WAIT) + tenacity.wait_random(0, _FIRST_WAIT)
    return max(backoff(state), _asked_wait(state.outcome.exception() if state.outcome else None))


# The client repeats file transfers itself, but not a look-up, a tag or a commit that lost a race.
RETRYING = tenacity.Retrying(
    retry=tenacity.retry_if_exception(
        lambda error: _is_passing(error) and _asked_wait(error) <= _LONGEST_WAIT
    ),
    wait=_wait,
    stop=tenacity.stop_after_attempt(_TRIES),
    reraise=True,
)


def retry(action: Callable[[], T], purpose: str) -> T:
    """Calls `action`, which must be safe to repeat. `purpose` follows "Cannot" in an error."""
    from huggingface_hub.utils import disable_progress_bars, httpx

    try:
        with disable_progress_bars():
            return RETRYING(action)
    except RewardsmithError:
        raise
    except (OSError, ValueError, RuntimeError, httpx.HTTPError) as error:
        if not _is_passing(error):
            raise InputError(f"Cannot {purpose}: {_refusal(error)}") from error
        when = f" in {asked} seconds" if (asked := _asked_wait(error)) else ""
        raise RunInterrupted(
            f"Cannot {purpose} for now: {_cause(error)}. Run the command again{when}."
        ) from error
