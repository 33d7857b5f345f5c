"""Keeps a prompt and its near-copies out of opposite splits."""

from collections.abc import Iterable, Sequence, Set

from rewardsmith.curation.near_copies import near_copies
from rewardsmith.release import splits
from rewardsmith.release.columns import TIES
from rewardsmith.schemas.records import Candidate, Drop
from rewardsmith.text.hashing import text_id

SplitText = tuple[str, str]
"""A split, and a text that stands in it."""


def split_texts(prompts: Iterable[Candidate], dev_share: float) -> list[tuple[str, SplitText]]:
    """Lists each prompt's id with each question that it would publish. A Ties pair has two."""
    return [
        (prompt.id, (splits.split_of(prompt, dev_share), text))
        for prompt in prompts
        for text in (prompt.text, *(prompt.later_turns or () if prompt.subset == TIES else ()))
    ]


def in_other_split(
    rows: Sequence[tuple[str, SplitText]], settled: Set[SplitText]
) -> dict[str, Drop]:
    """Drops, by id, each near-copy of a settled text in the other split, or of a `test` row."""
    drops: dict[str, Drop] = {}
    for split, other in (("test", "dev"), ("dev", "test")):
        own = [(id, text) for id, (side, text) in rows if side == split]
        rivals = [one for id, one in rows if split == "dev" and id not in drops]
        others = sorted({text for side, text in (*settled, *rivals) if side == other})
        for at, (nearest, score) in near_copies([text for _, text in own], others).items():
            drops[own[at][0]] = Drop(
                f"in_{other}", f"Jaccard {score:.2f} with {text_id(others[nearest])}, in {other}"
            )
    return dict(sorted(drops.items()))
