"""Trying a Hub operation again when that can help, and saying why when it cannot."""

import time
from collections.abc import Callable, Iterator
from json import JSONDecodeError
from typing import Any, TypeVar

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted, first_line

T = TypeVar("T")
_TRIES = 5
_FIRST_WAIT = 1.0
# The Hub's rate window is five minutes, which is too long to sit through without a word.
_LONGEST_WAIT = 60
# 409 and 412 mean that somebody else wrote first, and the next try looks at what they wrote.
_PASSING = (408, 409, 412, 429)
LOG_IN = "Run `hf auth login`, or set HF_TOKEN."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _response(error: Exception) -> Any:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response for response in responses if response is not None), None)


def _is_passing(error: Exception) -> bool:
    from huggingface_hub.utils import httpx

    if (response := _response(error)) is not None:
        return response.status_code in _PASSING or response.status_code >= 500
    # The client parses some error pages as JSON, and reports a failed upload as a RuntimeError.
    kinds = (httpx.TransportError, ConnectionError, TimeoutError, JSONDecodeError, RuntimeError)
    return any(isinstance(cause, kinds) for cause in _causes(error))


def _asked_wait(error: Exception) -> int:
    from huggingface_hub.utils import parse_ratelimit_headers

    if (response := _response(error)) is None:
        return 0
    # Every reply has this header, but it asks for a wait only in a 429.
    if response.status_code == 429 and (limit := parse_ratelimit_headers(response.headers)):
        return int(limit.reset_in_seconds)
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0


def _cause(error: Exception) -> str:
    if (response := _response(error)) is None:
        return first_line(error)
    said = response.headers.get("X-Error-Message") or response.reason_phrase
    return f"the Hub answered {response.status_code}, {said[:200].rstrip('. ')}"


def _refusal(error: Exception) -> str:
    from huggingface_hub import errors

    def is_a(kind: type) -> bool:
        return any(isinstance(cause, kind) for cause in _causes(error))

    if is_a(errors.GatedRepoError):
        return f"it is gated. Accept its terms on the Hub. {LOG_IN}"
    if is_a(errors.RevisionNotFoundError):
        return "there is no such tag, branch or commit. Name a version that was pushed."
    if is_a(errors.RepositoryNotFoundError):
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


def persisting(action: Callable[[], T], purpose: str) -> T:
    """Call `action`, which must be safe to repeat. `purpose` follows "Cannot" in an error."""
    from huggingface_hub.utils import disable_progress_bars, httpx

    tries = 0
    while True:
        try:
            with disable_progress_bars():
                return action()
        except RewardsmithError:
            raise
        except (OSError, ValueError, RuntimeError, httpx.HTTPError) as error:
            if not _is_passing(error):
                raise InputError(f"Cannot {purpose}: {_refusal(error)}") from error
            tries, asked = tries + 1, _asked_wait(error)
            if tries == _TRIES or asked > _LONGEST_WAIT:
                when = f" in {asked} seconds" if asked else ""
                raise RunInterrupted(
                    f"Cannot {purpose} for now: {_cause(error)}. Run the command again{when}."
                ) from error
            time.sleep(max(asked, _FIRST_WAIT * 2 ** (tries - 1)))
