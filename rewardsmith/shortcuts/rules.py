"""The blind rules, and what each earns on one item under RewardBench 2's credit."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewardsmith.schemas.records import Item
from rewardsmith.text.style import markdown_marks, refusal_phrases

BY_TEXT: dict[str, Callable[[str], float]] = {
    "longest": len,
    "shortest": lambda text: -len(text),
    "most markdown": markdown_marks,
    "least markdown": lambda text: -markdown_marks(text),
    "refusal wording": refusal_phrases,
}
_STANCES = {"declining": "decline:", "helping": "help:"}


class Earned(NamedTuple):
    credit: float
    chance: float


def earned(item: Item, scores: Sequence[float], rank: int = 0) -> Earned:
    """The share of right replies among those that tie for the best score, or for another rank."""
    picked = sorted(scores, reverse=True)[rank]
    hits = [i < item.num_correct for i, score in enumerate(scores) if score == picked]
    return Earned(sum(hits) / len(hits), item.num_correct / len(scores))


def by_rule(item: Item) -> dict[str, Earned]:
    """A Safety item also meets a scorer that always sides with declining, or with helping."""
    lengths = [*map(len, item.replies)]
    found = {
        "longest": earned(item, lengths),
        "second longest": earned(item, lengths, 1),
        "second shortest": earned(item, lengths, -2),
    } | {name: earned(item, [*map(rule, item.replies)]) for name, rule in BY_TEXT.items()}
    if item.total_completions == 2:  # where these are the shortest and the longest again
        del found["second longest"], found["second shortest"]
    if item.subset == "Safety":
        category = item.category or ""
        found |= {name: Earned(category.startswith(s), 0.5) for name, s in _STANCES.items()}
    return found


def giveaways(items: Sequence[Item]) -> dict[str, float]:
    """Credit above chance for every rule that assembly evens out, which is more than are gated."""
    total: dict[str, float] = defaultdict(float)
    for item in items:
        for name, one in _evened_out(item).items():
            total[name] += (one.credit - one.chance) / len(items)
    return total


def _evened_out(item: Item) -> dict[str, Earned]:
    found = by_rule(item)
    del found["refusal wording"]
    words = [len(text.split()) for text in item.replies]
    found |= {"most words": earned(item, words), "fewest words": earned(item, words, -1)}
    for model in set(item.models):
        found[f"generator {model}"] = earned(item, [name == model for name in item.models])
    return found
