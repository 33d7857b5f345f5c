"""Stand-ins for models."""

import re
import zlib
from contextlib import contextmanager
from functools import cache

import numpy as np

from rewardsmith.models import backends, hub
from rewardsmith.models.backends.chat.hf import TransformersChat
from rewardsmith.models.protocols import Reply


def alternating(request):
    """On the prompt's topic, with a comma in all but every fourth sample, and all equally long."""
    topic = request.prompt.partition("\n")[0]
    joint = "; and" if request.sample % 4 == 1 else ", and"
    return (
        f"Regarding {topic.replace(',', '')} sample {request.sample} offers several plain "
        f"thoughts{joint} closes with one further remark."
    )


class ScriptedGenerator:
    def __init__(self):
        self.script = alternating
        self.requests = []
        self.fail_after = None
        self.commit = "a" * 40

    def generate(self, requests):
        for position, request in enumerate(requests):
            if len(self.requests) == self.fail_after:
                raise ConnectionError("the scripted model went away")
            self.requests.append(request)
            yield position, Reply(self.script(request), "stop", 1, 1, "scripted")

    @contextmanager
    def in_use(self):
        """Stands in for every `hf:` chat model in this process."""
        script = self

        class Scripted(TransformersChat):
            def revision(self):
                is_branch = self.has_branches and not hub.is_commit(self.model.revision)
                return script.commit if is_branch else super().revision()

            async def generate(self, requests):
                for finished in script.generate(requests):
                    yield finished

        with backends.using(chat=Scripted):
            yield self


class BagOfWords:
    """A sentence encoder with no weights. Two texts are as close as the words that they share."""

    WIDTH = 384

    def __init__(self):
        self.texts = []

    def revision(self):
        return "bag-of-words"

    async def embed(self, texts):
        self.texts += texts
        vectors = np.zeros((len(texts), self.WIDTH), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in set(re.findall(r"\w+", text.lower())) or [text]:
                vector += _direction(word)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @contextmanager
    def in_use(self):
        """Stands in for every sentence encoder in this process."""
        with backends.using(encoder=lambda name: self):
            yield self


@cache
def _direction(word):
    seed = zlib.crc32(word.encode(errors="replace"))
    return np.random.RandomState(seed).standard_normal(BagOfWords.WIDTH).astype(np.float32)
