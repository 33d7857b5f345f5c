"""Fits the baselines that learn. No item is scored by what was learnt from it."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from rewardsmith.schemas.records import Item
from rewardsmith.shortcuts.rules import BY_TEXT, Earned, earned
from rewardsmith.text.hashing import draw

Scorer = Callable[[Item], Sequence[float]]
_FOLDS = 5


def cross_validated(items: Sequence[Item], fit: Callable[[list[Item]], Scorer]) -> list[Earned]:
    """Scores each fold by a scorer fitted to the others. The rows of one prompt share a fold."""
    prompts = sorted({item.prompt_id for item in items}, key=lambda id: draw(0, id, "fold"))
    folds = {id: i % _FOLDS for i, id in enumerate(prompts)}
    results: list[Earned] = []
    for fold in sorted(set(folds.values())):
        training = [item for item in items if folds[item.prompt_id] != fold]
        score = fit(training) if training else lambda item: [0.0] * item.total_completions
        results += (earned(item, score(item)) for item in items if folds[item.prompt_id] == fold)
    return results


def by_generator(items: list[Item]) -> Scorer:
    """Prefers the model whose replies were most often right."""
    right = Counter(model for item in items for model in item.models[: item.num_correct])
    seen = Counter(model for item in items for model in item.models)
    usual = right.total() / seen.total()
    return lambda item: [(right[model] + usual) / (seen[model] + 1) for model in item.models]


def _standing(item: Item) -> list[list[float]]:
    """Gives, per reply and blind rule, the share of the item's replies that it beats."""
    scores = np.array([[rule(text) for rule in BY_TEXT.values()] for text in item.replies])
    return list((scores[:, None] > scores[None]).mean(1).tolist())


def by_classifier(items: list[Item]) -> Scorer:
    """Fits a logistic regression on a reply's words, punctuation, length and layout."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    words.fit([text for item in items for text in item.replies])

    def features(some: Sequence[Item]) -> object:
        texts = words.transform([text for item in some for text in item.replies])
        return sparse.hstack([texts, np.array([row for i in some for row in _standing(i)])])

    labels = [i < item.num_correct for item in items for i in range(item.total_completions)]
    model = LogisticRegression(max_iter=1000).fit(features(items), labels)
    return lambda item: model.decision_function(features([item])).round(6).tolist()
