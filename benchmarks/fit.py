"""Fit the embedding check's classifiers, and check them with one eval left out.

    python -m benchmarks.fit

It reads only `leak_exam.py make --training` cases, which share no prompt with the exam, and
rewrites classifiers.json and estimates.npy in rewardsmith/decontam.
"""

import json
import math
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks import leak_exam
from benchmarks.common import OUT, exam, read_cases
from rewardsmith.decontam import catalogue, classifier, estimates
from rewardsmith.decontam.classifier import Logistic
from rewardsmith.decontam.detector import Scanner
from rewardsmith.models import encoders, hub
from rewardsmith.schemas.policy import Policy

TARGET = Path(classifier.__file__).with_name("classifiers.json")
SEEDS = (0, 1, 2)
# Users also bring evals of a few dozen items, where nothing has close neighbours.
SMALL_INDEXES = (20, 20, 20, 60, 60, 300)
GATE_RECALL = 0.98
# A missed leak costs more than a lost prompt, so the threshold sits below even odds.
FLAG_AT = 0.4
ESTIMATED_A_KIND = 300


class Example(NamedTuple):
    prompt: tuple[int, int]
    eval: str
    is_leak: bool
    features: dict[str, float]


class Scene:
    """One index, and the cases that are not plain copies of something in it."""

    def __init__(self, number, references, cases):
        # One reference per text, so that a corpus entry's number is its reference's too.
        references = list({reference.text: reference for reference in references}.values())
        self.number, self.references = number, references
        self.check = Scanner(catalogue.of_references(references), str(OUT / "vectors")).semantic
        indexed = {reference.id for reference in references}
        self.cases = [
            case
            for case in cases
            if case.text.strip() and not (case.leaks in indexed and case.kind in leak_exam.COPIES)
        ]
        self.batch = self.check.batch([case.text for case in self.cases])
        self.resembling = list(self.batch.resembling())

    def example(self, passage, entry, features):
        case, reference = self.cases[passage.text], self.references[entry]
        is_leak = case.leaks == reference.id
        return Example((self.number, passage.text), reference.eval, is_leak, features)

    def gate_examples(self):
        for passage in self.resembling:
            if self.cases[passage.text].kind != "translated":
                features = self.check.gate_features(passage)
                yield self.example(passage, passage.neighbours[0], features)

    def pair_examples(self, pairs):
        """The best passage for each prompt and reference, as the check itself keeps."""
        best = {}
        for pair in sorted(pairs, key=lambda pair: pair.features["cosine"]):
            best[pair.passage.text, pair.entry] = pair
        return [self.example(pair.passage, pair.entry, pair.features) for pair in best.values()]

    def paraphrase_examples(self, gate):
        same = [i for i, case in enumerate(self.cases) if case.kind != "translated"]
        wanted = set(same)
        gated = [
            passage
            for passage in self.resembling
            if passage.text in wanted and gate.score(self.check.gate_features(passage)) >= 0.5
        ]
        short = [i for i in same if len(self.cases[i].text) < 500 and self.number != 1]
        searched = self.check.paraphrase_pairs(list(self.batch.covering(short)), search=True)
        return self.pair_examples([*self.check.paraphrase_pairs(gated, search=False), *searched])

    def translation_examples(self):
        tagged = self.check.foreign(list(self.batch.covering(range(len(self.cases)))))
        return self.pair_examples(self.check.translation_pairs(tagged, exhaustive=True))


def scenes():
    made = []
    for seed in SEEDS:
        folder = OUT / f"training-{seed}"
        if not (folder / "key.jsonl").exists():
            leak_exam.make_training(folder, seed)
        made.append(read_cases(folder))
    references, cases = made[0]
    rng = random.Random(0)
    rewritten = {case.leaks for case in cases if case.leaks and case.kind in leak_exam.REWRITES}
    sources = [reference for reference in references if reference.id in rewritten]
    for size in SMALL_INDEXES:
        chosen = dict.fromkeys(rng.sample(sources, size // 2) + rng.sample(references, size // 2))
        made.append((list(chosen), [case for case in cases if "embedded" not in case.kind]))
    return [Scene(number, *pair) for number, pair in enumerate(made)]


def fit(examples, strength=30.0):
    names = list(examples[0].features)
    matrix = np.array([[example.features[name] for name in names] for example in examples])
    model = LogisticRegression(C=strength, max_iter=5000).fit(matrix, [e.is_leak for e in examples])
    weights = {name: round(float(w), 4) for name, w in zip(names, model.coef_[0], strict=True)}
    return Logistic(weights, float(model.intercept_[0]))


def shifted(model, score, to):
    """The same ranking, with what scored `score` now scoring `to`."""
    shift = math.log(to / (1 - to)) - math.log(score / (1 - score))
    return Logistic(model.weights, round(model.bias + shift, 4))


def fit_gate(examples):
    model = fit(examples)
    scores = [model.score(example.features) for example in examples if example.is_leak]
    return shifted(model, float(np.quantile(scores, 1 - GATE_RECALL)), 0.5)


def fit_scorer(examples):
    return shifted(fit(examples), FLAG_AT, Policy().threshold)


def describe(model, examples):
    """Recall and precision by prompt, among the candidates that reached the classifier."""
    leaks, flagged = defaultdict(bool), set()
    for example in examples:
        leaks[example.prompt] |= example.is_leak
        if model.score(example.features) >= Policy().threshold:
            flagged.add(example.prompt)
    found = sum(leaks[prompt] for prompt in flagged)
    total = sum(leaks.values())
    return f"recall {found / total:.3f} of {total}, precision {found / max(len(flagged), 1):.3f}"


def fit_and_report(name, examples):
    model = fit_scorer(examples)
    for left_out in sorted({example.eval for example in examples if example.is_leak}):
        own = [example for example in examples if example.eval == left_out]
        without = fit_scorer([example for example in examples if example.eval != left_out])
        print(
            f"{name}, {left_out}: fitted {describe(model, own)}; left out {describe(without, own)}"
        )
    return model


def fit_estimates():
    """On a sample of the eval items that the exam does not index, and of the training's prompts."""
    rng, indexed = random.Random(0), {reference.text for reference in read_cases(exam())[0]}
    evals = [
        [text for text in own if text not in indexed] for own in leak_exam.load_evals().values()
    ]
    kinds = [*evals, *(leak_exam.column(*place) for place in leak_exam.TRAINING_PROMPTS[:3])]
    texts = [text for own in kinds for text in rng.sample(own, min(len(own), ESTIMATED_A_KIND))]
    vectors = encoders.encoder(encoders.MULTILINGUAL, [str(OUT / "vectors")]).encode(texts)
    model = Ridge(alpha=1).fit(estimates.pooled(texts), vectors)
    np.save(str(estimates.WEIGHTS), np.vstack([model.coef_.T, model.intercept_]).astype("<f2"))


def main():
    fit_estimates()
    made = scenes()
    gate = fit_gate([example for scene in made for example in scene.gate_examples()])
    examples = {
        "paraphrase": [example for scene in made for example in scene.paraphrase_examples(gate)],
        "translation": [example for scene in made for example in scene.translation_examples()],
    }
    models = {"gate": gate} | {name: fit_and_report(name, own) for name, own in examples.items()}
    revisions = {
        name: hub.resolve_revision(name) for name in (encoders.ENGLISH, encoders.MULTILINGUAL)
    }
    stored = {name: vars(model) for name, model in models.items()} | {"revisions": revisions}
    TARGET.write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
