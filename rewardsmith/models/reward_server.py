"""A sequence classifier behind vLLM's classify route."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.models import chat_protocol, server_errors, server_identity
from rewardsmith.models.chat_protocol import Failure
from rewardsmith.models.connection import Connection, has_key
from rewardsmith.models.score_cache import Pair, ScoreCache
from rewardsmith.models.server_identity import Renamed, Sample, Servers, Witness
from rewardsmith.models.throttle import Stopped, Throttle
from rewardsmith.schemas.models import Endpoint
from rewardsmith.schemas.rewards import PinnedReward
from rewardsmith.storage.leases import LeaseCheck
from rewardsmith.text.hashing import digest
from rewardsmith.text.repair import repaired
from rewardsmith.text.size import likely_tokens

# Relative to the score, or to 1: four and sixteen steps of bfloat16, which servers round to.
_SAME_SCORE, _OTHER_SCORE = 2**-6, 2**-4


def identified(
    pinned: PinnedReward, cache_root: str, note: Callable[[str], None], *, dry_run: bool = False
) -> PinnedReward:
    """The model at the revision under which this work folder stores its server's scores."""
    spec = pinned.spec
    if not ((endpoint := spec.endpoint) and (name := spec.served_as)):
        return pinned

    def probe(pair: list[str]) -> Sample:
        server = _Server(pinned, endpoint, ScoreCache(cache_root, pinned))
        with closing(Connection(endpoint)) as connection:
            found = server.scored(connection, (pair[0], pair[1]))
        return found[0] if found else Sample(pair, None, "")

    servers = Servers(cache_root, name, pinned.revision, _output(pinned))
    if dry_run:
        revision = servers.presumed_revision(endpoint.url)
    else:
        listed = server_identity.listing(endpoint, "v1/models", name)
        revision = servers.revision(endpoint.url, listed, probe, _compare)
    if revision != pinned.revision:
        note(server_identity.note_for(name, endpoint.url, revision))
    return pinned.model_copy(update={"revision": revision})


def _output(pinned: PinnedReward) -> tuple[str, str | None]:
    return "classify", pinned.spec.label


def _compare(old: float, new: float | None, renamed: Renamed) -> bool | None:
    if renamed == "yes":
        return None if old == new else False
    if new is None:  # its window is too small for the probe
        return None
    gap = abs(old - new) / max(1, abs(old))
    if gap > _OTHER_SCORE:
        return False
    return gap <= (_SAME_SCORE if renamed == "no" else 0) or None


def score(
    pinned: PinnedReward,
    endpoint: Endpoint,
    pairs: list[Pair],
    cache: ScoreCache,
    watch: LeaseCheck,
) -> int:
    """Store a reward for each pair, and count those sent. A fault waits for requests in flight."""
    server, sign = _Server(pinned, endpoint, cache), -1 if pinned.spec.lower_is_better else 1
    stored = {pair: reward.score for pair in pairs if (reward := cache.reward(pair))}
    samples = (Sample(pair, sign * one, "") for pair, one in stored.items() if one is not None)
    if sample := next(samples, None):
        server.observe(sample)
    wanted = [pair for pair in pairs if pair not in stored]
    if has_key(endpoint):  # a refusal cost nothing, and the server's window may be wider now
        wanted += filter(cache.was_refused, stored)
    if not wanted:
        return 0
    server.work(deque(wanted[:1]), watch)  # alone, so that a bad key or name costs one attempt
    waiting = deque(wanted[1:])
    with ThreadPoolExecutor(endpoint.concurrency) as pool:
        try:
            threads = range(min(endpoint.concurrency, len(waiting)))
            for thread in [pool.submit(server.work, waiting, watch) for _ in threads]:
                thread.result()
        finally:
            server.stop.set()
    return len(wanted)


class _Server:
    """Shared by the threads of one call."""

    def __init__(self, pinned: PinnedReward, endpoint: Endpoint, cache: ScoreCache) -> None:
        self._spec, self._endpoint, self._cache = pinned.spec, endpoint, cache
        self.stop = threading.Event()
        self._throttle = Throttle(endpoint, self.stop)
        self._pinned, self._witness = pinned, Witness(cache.root, endpoint.url)

    def observe(self, sample: Sample) -> None:
        name, pinned = str(self._spec.served_as), self._pinned
        self._witness.observe(name, pinned.revision, sample, _output(pinned))

    def work(self, waiting: deque[Pair], watch: LeaseCheck) -> None:
        try:
            with closing(Connection(self._endpoint)) as connection, suppress(Stopped):
                while pair := _next(waiting):
                    watch.check()
                    self._settle(connection, pair)
        except BaseException:
            self.stop.set()
            raise

    def _settle(self, connection: Connection, pair: Pair) -> None:
        key = digest(*pair)
        if self._cache.tokens(key) is None and (found := self.scored(connection, pair)):
            sample, tokens_read = found
            self.observe(sample)
            self._cache.store(key, sample.answer, tokens_read)
        tokens = self._cache.tokens(key)
        fits = tokens is not None and tokens <= (self._spec.max_tokens or math.inf)
        self._cache.link(pair, key if fits else None)

    def scored(self, connection: Connection, pair: Pair) -> tuple[Sample, int] | None:
        """The score and the tokens read, or None if that is more than the server takes."""
        tries = Counter[str]()
        while True:
            self._throttle.wait(0)
            body, failure, wait, _ = connection.send("classify", self._body(pair))
            if outputs := _outputs(body):
                self._throttle.answered()
                tokens = chat_protocol.usage_of(body)[0] or likely_tokens("".join(pair))
                return Sample(pair, self._chosen(outputs), chat_protocol.served_by(body)), tokens
            if failure.finish == "overflow":
                return None
            is_gone = not (failure.status and failure.may_be_the_prompts)
            if is_gone and self._cache.was_refused(pair):
                raise Stopped  # stored results need no server
            if not self._throttle.tries_again(failure, wait, tries, self._endpoint.retries):
                raise self._error(failure, pair)

    def _body(self, pair: Pair) -> dict[str, Any]:
        """With no `truncate_prompt_tokens`, so that too long a text is refused and not cut."""
        turns = zip(("user", "assistant"), pair, strict=True)
        return {
            "model": self._spec.served_as,
            "messages": [{"role": role, "content": repaired(text)} for role, text in turns],
            "add_generation_prompt": False,
            "add_special_tokens": False,
            "use_activation": False,  # a float32 sigmoid turns every logit from 17 up into 1
        }

    def _chosen(self, outputs: list[Any]) -> float:
        name, label = self._spec.served_as, self._spec.label
        if (label is None and len(outputs) > 1) or int(label or 0) >= len(outputs):
            raise InputError(
                f"'{name}' gives {len(outputs)} outputs. Say which is the score with --label, "
                f"from 0 to {len(outputs) - 1}."
            )
        value = outputs[int(label or 0)]
        if isinstance(value, list):
            raise InputError(
                f"'{name}' gives a list where a score belongs. Serve a sequence classifier, and "
                "not a model that scores each token."
            )
        if type(value) not in (int, float) or not math.isfinite(value):  # JSON writes NaN as null
            raise InputError(
                f"'{name}' gave a score that is NaN or no number. Check its weights, and serve it "
                "in float32 or bfloat16 in place of float16."
            )
        return float(value)

    def _error(self, failure: Failure, pair: Pair) -> RewardsmithError:
        url, opening = self._endpoint.url, " ".join(pair[0].split())[:60]
        if error := server_errors.no_access(self._endpoint, failure):
            return error
        if failure.may_pass and not failure.is_another_service:
            return RunInterrupted(
                f"{url}/classify gave no score for {opening!r} ({failure}). Check the server and "
                f"its URL. {server_errors.RESUME}"
            )
        return InputError(
            f"{url}/classify refuses to score {opening!r} with '{self._spec.served_as}' "
            f"({failure}). Check the name, and that vLLM serves it as a sequence classifier."
        )


def _next(waiting: deque[Pair]) -> Pair | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _outputs(body: Any) -> list[Any] | None:
    """The numbers for the one conversation in a request, wherever its entry stands."""
    try:
        (outputs,) = (entry["probs"] for entry in body["data"] if entry["index"] == 0)
    except (LookupError, TypeError, ValueError):
        return None
    return outputs if isinstance(outputs, list) else None
