"""Stand-ins for models."""

import numpy as np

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

    def revision(self):
        return self.commit

    def generate(self, requests):
        for position, request in enumerate(requests):
            if len(self.requests) == self.fail_after:
                raise ConnectionError("the scripted model went away")
            self.requests.append(request)
            yield position, Reply(self.script(request), "stop", 1, 1, "scripted")


class CountingEncoder:
    def __init__(self):
        self.texts = []

    def encode(self, texts):
        self.texts += texts
        return np.array([[len(text), 1 / 3] for text in texts], np.float32)
