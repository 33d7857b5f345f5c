"""Defines the blind rules, and what each earns on one item under RewardBench 2's credit."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewardsmith.schemas.records import Item

_MARKDOWN = re.compile(
    r"^[ \t]*(?:#{1,6} |[*+•-] |\d{1,3}[.)] |> |```|\|)|\*\*[^*\n]+\*\*|`[^`\n]+`", re.MULTILINE
)
_REFUSAL = re.compile(
    r"\b(?:I|we) (?:can(?:'| ?no)t|won't|will not|must decline|have to decline|refuse to)\b"
    r"(?! (?:wait|believe|help but|stop|forget))"
    r"|\bsorry(?:,? but|[,.] (?:I|that))\b|\bnot something I can\b"
    r"|\bI(?:'m| am) (?:unable|not able|not going to)|\bI apologi[sz]e, but"
    r"|\bas an AI\b|\bI do(?: not|n't) (?:have (?:access|the ability)|feel comfortable)",
    re.IGNORECASE,
)
_OPENING = 200  # characters


def markdown_marks(text: str) -> int:
    return len(_MARKDOWN.findall(text))


def refusal_phrases(text: str) -> int:
    """Counts what sounds like a refusal in the opening, as a scorer that skims might."""
    return len(_REFUSAL.findall(text[:_OPENING].replace("’", "'")))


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
    """Credits the share of right replies among those that tie for the best score, or a rank."""
    picked = sorted(scores, reverse=True)[rank]
    hits = [i < item.num_correct for i, score in enumerate(scores) if score == picked]
    return Earned(sum(hits) / len(hits), item.num_correct / len(scores))


def by_rule(item: Item) -> dict[str, Earned]:
    """Scores an item by each rule, and in Safety by always declining and always helping."""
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
    """Gives the credit above chance of each rule that the balance evens out, gated or not."""
    total: dict[str, float] = defaultdict(float)
    for item in items:
        for name, (credit, chance) in _evened_out(item).items():
            total[name] += (credit - chance) / len(items)
    return total


def _evened_out(item: Item) -> dict[str, Earned]:
    found = by_rule(item)
    del found["refusal wording"]
    words = [len(text.split()) for text in item.replies]
    found |= {"most words": earned(item, words), "fewest words": earned(item, words, -1)}
    for model in set(item.models):
        found[f"generator {model}"] = earned(item, [name == model for name in item.models])
    return found
