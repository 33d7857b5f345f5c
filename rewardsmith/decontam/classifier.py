"""Scores a passage against a reference, with small logistic models that `benchmarks/fit.py` fits.

No feature depends on a particular data set.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from rewardsmith.decontam.terms import Bag

Features = dict[str, float]

# A small eval has no close neighbours, which says nothing about the match. Margins are therefore
# measured from at least the similarity that the runner-up has in a large collection.
_USUAL_TERM_RIVAL, _USUAL_RIVAL = 0.2, 0.45


def term_cosine(passage: Bag, reference: Bag) -> float:
    ours, theirs = passage.squared_weights, reference.squared_weights
    shared = sum(ours[key] for key in ours.keys() & theirs.keys())
    return shared / math.sqrt(sum(ours.values()) * sum(theirs.values())) if shared else 0.0


def wording_features(
    passage: Bag, reference: Bag, rivals: Sequence[float], is_whole: bool
) -> Features:
    """Computes the features that need no model. `rivals` are other candidates' term cosines."""
    ours, theirs = passage.squared_weights, reference.squared_weights
    shared = ours.keys() & theirs.keys()
    weight, their_weight = sum(ours[key] for key in shared), sum(theirs.values())
    cosine = term_cosine(passage, reference)
    numbers = passage.numbers & reference.numbers
    return {
        "term_cosine": cosine,
        "term_margin": cosine - max([*rivals, _USUAL_TERM_RIVAL]),
        "reference_covered": weight / their_weight if weight else 0.0,
        "shared_terms": math.log1p(len(shared)),
        "shared_weight": math.log1p(weight / 25),
        "shared_numbers": math.log1p(len(numbers)),
        "lost_numbers": math.log1p(len(reference.numbers - numbers)),
        "new_numbers": math.log1p(len(passage.numbers - numbers)),
        "numbers_kept": len(numbers) / (len(reference.numbers) + 1),
        "shorter": max(math.log((reference.length + 3) / (passage.length + 3)), 0.0),
        "longer": min(max(math.log((passage.length + 3) / (reference.length + 3)), 0.0), 1.5),
        "reference_length": math.log(min(max(reference.length, 4), 150)),
        "is_whole": float(is_whole),
        "is_code": float(passage.is_code and reference.is_code),
    }


def meaning_features(cosine: float, rivals: Sequence[float]) -> Features:
    """Computes the features of embeddings. `rivals` are other candidates' embedding cosines."""
    ranked = sorted([*(max(rival, _USUAL_RIVAL) for rival in rivals), *[_USUAL_RIVAL] * 4])[::-1]
    return {
        "cosine": cosine,
        "near_identical": max(cosine - 0.8, 0.0),
        "margin": cosine - ranked[0],
        "crowd_margin": cosine - sum(ranked[1:4]) / 3,
    }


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
