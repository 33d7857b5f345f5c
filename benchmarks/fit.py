"""Fit the embedding check's gates and scorers, and rewrite decontam/classifiers.json.

    python -m benchmarks.fit

It reads only the scenes of rewrites.py, which share no prompt with the exam.
"""

import json
import math
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import examples
from rewardsmith.decontam import classifier
from rewardsmith.decontam.classifier import GATE, Logistic
from rewardsmith.models import encoders, hub
from rewardsmith.schemas.policy import Policy

TARGET = Path(classifier.__file__).with_name("classifiers.json")
KINDS = ("paraphrase", "translation")
# The share of leaks that a gate passes. Alignment tells so much more than shared words that its
# gate can pass nearly all, and still few real prompts.
_GATE_RECALL = {"paraphrase": 0.97, "translation": 0.993}
# What the gate forgives, in log odds, a language that the word vectors were not trained on. It is
# set and not fitted, as the data has two such languages and one eval in them.
_UNTRAINED = 5.0
# A missed leak costs more than a lost prompt, so the threshold sits below even odds.
_FLAG_AT = {"paraphrase": 0.4, "translation": 0.3}
_STRENGTH = 0.3


def _logistic(some):
    names = [name for name in some[0].features if name != "is_untrained"]
    matrix = np.array([[each.features[name] for name in names] for each in some])
    mean, spread = matrix.mean(axis=0), matrix.std(axis=0) + 1e-3
    model = LogisticRegression(C=_STRENGTH, max_iter=5000)
    weights = model.fit((matrix - mean) / spread, [each.is_leak for each in some]).coef_[0] / spread
    bias = float(model.intercept_[0] - weights @ mean)
    return Logistic(dict(zip(names, weights.round(4).tolist(), strict=True)), bias)


def _shifted(model, score, to):
    """The same ranking, with what scored `score` now scoring `to`."""
    shift = math.log(to / (1 - to)) - math.log(score / (1 - score))
    return Logistic(model.weights, round(model.bias + shift, 4))


def fit_gate(kind, candidates):
    trained = [each for each in candidates if not each.features.get("is_untrained")]
    model = _logistic(trained)
    scores = [model.score(each.features) for each in trained if each.is_leak]
    gate = _shifted(model, float(np.quantile(scores, 1 - _GATE_RECALL[kind])), GATE)
    lenience = {"is_untrained": _UNTRAINED} if kind == "translation" else {}
    return Logistic(gate.weights | lenience, gate.bias)


def passes(gate, candidate):
    return gate.score(candidate.features) >= GATE


def fit_scorer(kind, embedded):
    """Fits on the nearest passage for each prompt and item."""
    ranked = sorted(embedded, key=lambda each: each.features["cosine"])
    nearest = {(each.prompt, each.pair.entry): each for each in ranked}
    return _shifted(_logistic(list(nearest.values())), _FLAG_AT[kind], Policy().threshold)


def main():
    stored = {}
    for kind in KINDS:
        gate = fit_gate(kind, candidates := examples.candidates(kind))
        embedded = examples.embedded(kind, [each for each in candidates if passes(gate, each)])
        stored |= {f"{kind}_gate": vars(gate), kind: vars(fit_scorer(kind, embedded))}
    models = (encoders.ENGLISH, encoders.MULTILINGUAL, encoders.BITEXT)
    stored["revisions"] = {name: hub.resolve_revision(name) for name in models}
    TARGET.write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
