"""What reviewers decided. It is kept beside the recipe, so that every rebuild applies it."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from rewardsmith.errors import InputError
from rewardsmith.recipes.load import RecipeFile
from rewardsmith.schemas.manifest import ReviewRecord
from rewardsmith.schemas.records import Item
from rewardsmith.schemas.settings import describe
from rewardsmith.shortcuts.gate import wilson
from rewardsmith.storage import files
from rewardsmith.text.hashing import digest

_USUAL_NAME = "reviews.jsonl"


class Decision(BaseModel):
    format_version: Literal[1] = 1
    item: str
    subset: str
    key: str
    """Of the texts that the reviewer saw."""
    verdict: Literal["agree", "dispute", "unsure"]
    by: str
    note: str = ""
    is_suspect: bool = False
    """Whether the item was picked as likely to be wrong, and so says nothing of the error rate."""


def key_of(item: Item) -> str:
    """It starts with a letter, so that no spreadsheet reads it as a number."""
    return "r" + digest(item.subset, item.prompt, item.chosen, sorted(item.rejected))[:15]


def url_of(loaded: RecipeFile) -> str:
    return files.absolute(loaded.recipe.reviews or _USUAL_NAME, loaded.folder)


def parse(content: bytes, name: str) -> list[Decision]:
    decisions = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            decisions += [Decision.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(
                f"{name}, line {number}: {describe(error).splitlines()[0]}. Correct or remove it."
            ) from None
    return decisions


def load(url: str) -> list[Decision]:
    return parse(files.read_bytes(url), url) if files.exists(url) else []


def merged(earlier: Iterable[Decision], later: Iterable[Decision]) -> list[Decision]:
    """A reviewer's verdict on an item replaces their earlier one, and nobody else's."""
    latest = {(one.item, one.by): one for one in earlier}
    for one in later:
        before = latest.get((one.item, one.by))
        if before and before.key == one.key and not before.is_suspect:
            one = one.model_copy(update={"is_suspect": False})  # it stays in the random sample
        if one.verdict != "unsure" or not before:
            latest[one.item, one.by] = one
    return [latest[key] for key in sorted(latest)]


def of_recipe(loaded: RecipeFile) -> list[Decision]:
    url = url_of(loaded)
    if loaded.recipe.reviews and not files.exists(url):
        raise InputError(f"The reviews {url} do not exist. Correct `reviews`, or remove that key.")
    return load(url)


def as_text(decisions: Iterable[Decision], *, notes: bool) -> str:
    left_out = set() if notes else {"note"}
    return "".join(one.model_dump_json(exclude=left_out) + "\n" for one in decisions)


def add(url: str, new: Sequence[Decision]) -> None:
    """The file is the user's: a link to it stays one, and the lines that stand stay as written."""
    url = os.path.realpath(url) if files.is_local(url) else url
    content = files.read_bytes(url) if files.exists(url) else b""
    old, lines = parse(content, url), filter(bytes.strip, content.splitlines())
    written = {one.model_dump_json(): line for one, line in zip(old, lines, strict=True)}
    texts = (one.model_dump_json() for one in merged(old, new))
    files.write_bytes(url, b"".join(written.get(text, text.encode()) + b"\n" for text in texts))


def disputed(decisions: Iterable[Decision]) -> dict[str, str]:
    """Reviewers by item id. The item stays out even if a rebuild gives it other replies."""
    return {one.item: one.by for one in decisions if one.verdict == "dispute"}


def measure(
    decisions: Sequence[Decision], items: Iterable[Item], gone: Iterable[str] = ()
) -> ReviewRecord | None:
    """The label error of `items`, from before the disputed ones were removed.

    `gone` holds the keys of those that an earlier release removed.
    """
    keys = {*map(key_of, items), *gone}
    sampled = (one for one in decisions if not one.is_suspect)
    own = [one for one in sampled if one.key in keys and one.verdict != "unsure"]
    reviewed = {one.key for one in own}
    if not reviewed:
        return None
    wrong = len({one.key for one in own if one.verdict == "dispute"})
    return ReviewRecord(
        by=sorted({one.by for one in own}),
        reviewed=len(reviewed),
        disputed=wrong,
        error=wilson(wrong / len(reviewed), len(reviewed)),
    )
