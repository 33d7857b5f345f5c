"""Scores a passage against a reference, with small logistic models that `benchmarks/fit.py` fits.

No feature depends on a particular data set.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from rewardsmith.decontam.alignment import USUAL_STRETCH
from rewardsmith.decontam.terms import Bag

Features = dict[str, float]
GATE = 0.5
"""From this score of a gate, a passage is worth embedding."""

# A small eval has no close neighbours, which says nothing about the match. Margins are therefore
# measured from at least the similarity that the runner-up has in a large collection.
_USUAL_TERM_RIVAL, _USUAL_RIVAL = 0.2, 0.45
_ENOUGH_TERMS = 4  # with fewer, any sentence on an item's topic reads like a rewording of it


def term_cosine(passage: Bag, reference: Bag) -> float:
    ours, theirs = passage.squared_weights, reference.squared_weights
    shared = sum(ours[key] for key in ours.keys() & theirs.keys())
    return shared / math.sqrt(sum(ours.values()) * sum(theirs.values())) if shared else 0.0


def number_features(passage: Bag, reference: Bag) -> Features:
    numbers = passage.numbers & reference.numbers
    return {
        "shared_numbers": math.log1p(len(numbers)),
        "lost_numbers": math.log1p(len(reference.numbers - numbers)),
        "new_numbers": math.log1p(len(passage.numbers - numbers)),
        "numbers_kept": len(numbers) / (len(reference.numbers) + 1),
    }


def wording_features(
    passage: Bag, reference: Bag, rivals: Sequence[float], is_whole: bool
) -> Features:
    """Computes the features that need no model. `rivals` are other candidates' term cosines."""
    ours, theirs = passage.squared_weights, reference.squared_weights
    shared = ours.keys() & theirs.keys()
    weight, their_weight = sum(ours[key] for key in shared), sum(theirs.values())
    cosine = term_cosine(passage, reference)
    return number_features(passage, reference) | {
        "term_cosine": cosine,
        "term_margin": cosine - max([*rivals, _USUAL_TERM_RIVAL]),
        "reference_covered": weight / their_weight if weight else 0.0,
        "shared_terms": math.log1p(len(shared)),
        "shared_weight": math.log1p(weight / 25),
        "shorter": max(math.log((reference.length + 3) / (passage.length + 3)), 0.0),
        "longer": min(max(math.log((passage.length + 3) / (reference.length + 3)), 0.0), 1.5),
        "reference_length": math.log(min(max(reference.length, 4), 150)),
        "too_few_terms": max(_ENOUGH_TERMS - len(theirs), 0),
        "is_whole": float(is_whole),
        "is_code": float(passage.is_code and reference.is_code),
    }


def alignment_features(found: Any, rivals: Sequence[float]) -> Features:
    """Computes the features of an `ALIGNMENT`. `rivals` are other items' nats on its passage."""
    item, text = float(found["item_nats"]), float(found["text_nats"])
    size = float(found["item_distinct"] + found["text_distinct"])
    ranked = sorted([*(max(rival, 0) for rival in rivals), 0, 0, 0, 0], reverse=True)
    stretch = math.log((found["text_length"] + 3) / (found["item_length"] + 3))
    return {
        "nats": math.asinh((item + text) / 10),
        "item_fit": item / float(found["item_distinct"] + 3),
        "text_fit": text / float(found["text_distinct"] + 3),
        "nats_margin": math.asinh((item + text - ranked[0]) / math.sqrt(size)),
        "nats_crowd_margin": math.asinh((item + text - sum(ranked[1:4]) / 3) / math.sqrt(size)),
        "weakest_third": float(found["weakest_third"]),
        "item_unmatched": float(found["item_unmatched"]),
        "shorter": max(-stretch, 0.0),
        "longer": max(stretch - USUAL_STRETCH, 0.0),
        "item_length": math.log(min(found["item_length"] + 3, 150)),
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
    paraphrase_gate: Logistic
    """A gate needs no encoder, and chooses the passages that go to one."""
    translation_gate: Logistic
    paraphrase: Logistic
    translation: Logistic
    revisions: dict[str, str]
    """The encoders, and the commits whose cosines the weights were fitted to."""


@cache
def fitted() -> Fitted:
    stored = json.loads(resources.files(__package__).joinpath("classifiers.json").read_bytes())
    revisions = stored.pop("revisions")
    return Fitted(**{name: Logistic(**own) for name, own in stored.items()}, revisions=revisions)
