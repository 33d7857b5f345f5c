"""The sentence on an exported folder's card that says which rows of a release it holds."""

import re
from pathlib import Path

from rewardsmith.release.layout import CARD


def sentence(config: str, split: str, content_digest: str) -> str:
    return (
        f"Config {config}, split {split}, of the release with the content digest {content_digest}."
    )


def split_of(place: str) -> str | None:
    """Returns the release's split, if a local folder or file is part of an export."""
    path, pattern = Path(place).expanduser(), sentence(r"\S+", r"(\w+)", r"\w+").encode()
    for card in (folder / CARD for folder in (path, *path.parents[:2])):
        if card.is_file() and (found := re.search(pattern, card.read_bytes())):
            return found[1].decode()
    return None
