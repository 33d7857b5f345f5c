"""Every successful model call, stored the moment it returns, in a file of its own."""

import os
import re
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


def _commit(model: ChatModel, folder: str) -> str:
    """A branch stays at the commit that this cache first saw, on any machine and any day."""
    if model.revision and re.fullmatch("[0-9a-f]{40}", model.revision):
        return model.revision
    url = files.join(folder, "commits", f"{digest(model.model, model.revision)[:24]}.json")
    stored = files.read_json_or_none(url)
    if not isinstance(stored, dict):
        stored = {"model": model.name, "commit": backend_for(model).revision()}
        files.write_json(url, stored)
    return str(stored["commit"])


class CachedModel:
    """A chat model that is never asked the same thing twice."""

    def __init__(self, model: ChatModel, cache_root: str, seed: int = 0) -> None:
        self._folder = files.join(cache_root, f"calls-v{FORMAT_VERSION}")
        place = hub.location(model.model)
        if os.path.isdir(place):  # known by its content, so it can be moved or retrained in place
            self.identity = [hub.resolve_revision(place)]
        else:
            commit = _commit(model, self._folder)
            self.identity = [model.model, commit]
            model = model.model_copy(update={"revision": commit})
        self._model, self._seed = model, seed
        self.name = model.name
        self.calls = 0
        """How many requests went to the model."""

    def _url(self, request: Request) -> str:
        # The seed is left out: it only serves to make one sample differ from the next.
        key = digest(self.identity, {k: v for k, v in vars(request).items() if k != "seed"})
        return files.join(self._folder, key[:2], f"{key[2:40]}.json")

    def _request(self, prompt: str, sample: int) -> Request:
        model = self._model
        seed = int(draw(self._seed, prompt, f"sample/{model.name}/{sample}") * 2**31)
        return Request(
            prompt, model.system, model.temperature, model.top_p, model.max_tokens, sample, seed
        )

    def ask(self, wanted: Sequence[tuple[str, int]]) -> list[Reply]:
        """A reply for each (prompt, sample index)."""
        if self._model.temperature == 0:  # every sample would be the same
            wanted = [(prompt, 0) for prompt, _ in wanted]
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
