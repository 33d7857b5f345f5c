"""The small logistic models that score candidate pairs, fitted by `benchmarks/fit.py`."""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib import resources

from rewardsmith.decontam.features import Features


@dataclass(frozen=True)
class Logistic:
    weights: dict[str, float]
    bias: float

    def score(self, features: Features) -> float:
        logit = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return 1 / (1 + math.exp(-max(logit, -50)))


@dataclass(frozen=True)
class Fitted:
    gate: Logistic
    """From wording alone: at 0.5 and above, a passage is worth embedding."""
    paraphrase: Logistic
    translation: Logistic
    revisions: dict[str, str]
    """The encoders, and the commits whose cosines the weights were fitted to."""


@cache
def fitted() -> Fitted:
    stored = json.loads(resources.files(__package__).joinpath("classifiers.json").read_bytes())
    models = {name: Logistic(**stored[name]) for name in ("gate", "paraphrase", "translation")}
    return Fitted(**models, revisions=stored["revisions"])
