"""Every successful model call, stored the moment it returns, in a file of its own."""

import os
from collections.abc import Sequence

from rewardsmith.models import hub
from rewardsmith.models.ports import Generator, Reply, Request
from rewardsmith.models.transformers_generator import TransformersGenerator
from rewardsmith.schemas.recipe import ChatModel
from rewardsmith.storage import files
from rewardsmith.text.hashing import digest, draw

FORMAT_VERSION = 1


def backend_for(model: ChatModel) -> Generator:
    return TransformersGenerator(hub.location(model.model), model.revision)


def identity_of(model: ChatModel) -> object:
    """A folder is known by its content, so that it can be moved, and retrained in place."""
    place = hub.location(model.model)
    return hub.resolve_revision(place) if os.path.isdir(place) else [model.model, model.revision]


class CachedModel:
    """A chat model that is never asked the same thing twice."""

    def __init__(self, model: ChatModel, cache_root: str, seed: int = 0) -> None:
        self._model, self._seed = model, seed
        self._folder = files.join(cache_root, f"calls-v{FORMAT_VERSION}")
        self._identity = identity_of(model)
        self.name = model.name
        self.calls = 0
        """How many requests went to the model."""

    def _url(self, request: Request) -> str:
        # The seed is left out: it only serves to make one sample differ from the next.
        key = digest(self._identity, {k: v for k, v in vars(request).items() if k != "seed"})
        return files.join(self._folder, key[:2], f"{key[2:40]}.json")

    def _request(self, prompt: str, sample: int) -> Request:
        model = self._model
        seed = int(draw(self._seed, prompt, f"sample/{model.name}/{sample}") * 2**31)
        return Request(
            prompt, model.system, model.temperature, model.top_p, model.max_tokens, sample, seed
        )

    def ask(self, wanted: Sequence[tuple[str, int]]) -> list[Reply]:
        """A reply for each (prompt, sample index)."""
        requests = {pair: self._request(*pair) for pair in wanted}
        replies = {pair: _load(self._url(request)) for pair, request in requests.items()}
        missing = [pair for pair, reply in replies.items() if reply is None]
        answers = (
            backend_for(self._model).generate([requests[pair] for pair in missing])
            if missing
            else ()
        )
        for position, reply in answers:
            request = requests[missing[position]]
            stored = {"model": self.name, "request": vars(request), "reply": vars(reply)}
            files.write_json(self._url(request), stored)
            replies[missing[position]] = reply
            self.calls += 1
        done = {pair: reply for pair, reply in replies.items() if reply}
        return [done[pair] for pair in wanted]


def _load(url: str) -> Reply | None:
    try:
        return Reply(**files.read_json_or_none(url)["reply"])
    except (TypeError, KeyError):  # absent or damaged
        return None
