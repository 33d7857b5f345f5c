"""Finds out whether a benchmark is a release, and otherwise which of its rows are in a split."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from rewardsmith.errors import InputError, choices
from rewardsmith.release.hub.repository import MAIN, is_release
from rewardsmith.release.layout import MANIFEST, RECIPE
from rewardsmith.release.reader import Release
from rewardsmith.schemas.in_memory import InMemory
from rewardsmith.schemas.source import HUB_PREFIX, Source
from rewardsmith.scoring.benchmarks import rows
from rewardsmith.scoring.grouping import grouped
from rewardsmith.sources.locate import Location, locate
from rewardsmith.storage import files

USUAL_SPLITS = ("filtered", "test")  # RewardBench 1's, then RewardBench 2's
DEV_SPLITS = ("dev", "validation", "valid", "val")
PART_READ = "Only split"
"""Opens the note on files that were passed over."""
_ADJECTIVES = ("filtered", "raw")
_SPLIT_NAMES = (*_ADJECTIVES, "test", "train", *DEV_SPLITS)


def with_revision(source: Source) -> Source:
    """Reads `hf:OWNER/NAME@REVISION`, which serves for any data set as it does for a release."""
    if not source.on_hub or os.path.isdir(source.path.removeprefix(HUB_PREFIX)):
        return source
    path, _, revision = source.path.partition("@")
    return source.model_copy(update={"path": path, "revision": revision or source.revision})


def release_at(source: Source) -> Release | None:
    """Opens the release that a source names, or returns None if it names other rows."""
    if isinstance(source.path, InMemory):
        return None
    place = source.path.removeprefix(HUB_PREFIX) if source.on_hub else source.path
    if source.on_hub and not os.path.isdir(place):
        from huggingface_hub import constants

        revision, is_offline = source.revision or MAIN, constants.is_offline_mode()
        if not (is_offline or is_release(place, revision)):
            return None
        try:
            return Release.open(f"{source.path}@{revision}")
        except InputError as error:
            remedy = " Only a release is kept there: save any other data set to a file."
            raise InputError(f"{error}{remedy if is_offline else ''}") from None
    if place.startswith("http") and re.search(r"\.[a-z]+\d?(\?.*)?$", place.split("/", 3)[-1]):
        return None  # a server may answer for any path below a file's
    with files.checking_address(place):
        url = files.absolute(place)
        has_both = all(files.exists(files.join(url, name)) for name in (MANIFEST, RECIPE))
    return Release.open(place) if has_both else None


def _split_of(location: Location, asked: str | None) -> str | None:
    """Returns a file's split, which is a word of its path, as in data/test-00000.parquet."""
    if location.source.on_hub:
        return location.source.split
    if location.snapshot:  # a part of a DatasetDict is called <DatasetDict>[SPLIT]
        return location.name.removeprefix(location.source.path)[1:-1] or None
    names = "|".join(map(re.escape, filter(None, (asked, *_SPLIT_NAMES))))
    found: list[str] = re.findall(rf"(?<![^\W_])({names})(?![^\W_])", location.relative)
    # In raw/test.jsonl, `raw` only describes. In test/train.jsonl, the file's own name decides.
    found.sort(
        key=lambda name: (name not in _ADJECTIVES, name == asked and name not in _SPLIT_NAMES)
    )
    return found[-1] if found else None


class SplitRows(NamedTuple):
    name: str | None
    every_name: list[str]
    listed: list[rows.Row]
    revision: str | None
    notes: list[str]


def _chosen(path: str, asked: str | None, names: list[str], usual: Sequence[str]) -> str | None:
    if asked and asked not in names:
        remedy = choices(asked, names) if names else "It has no splits, so name none."
        raise InputError(f"{path} has no split '{asked}'. {remedy}")
    split = asked or next((name for name in usual if name in names), None)
    if split is None and len(names) > 1:
        raise InputError(
            f"{path} has the splits {', '.join(names)}, and no {usual[-1]}. Name one, as in "
            f"'{path}#split={names[0]}'."
        )
    return split


def _rows(locations: list[Location]) -> list[rows.Row]:
    return list(rows.in_files(locations, "chosen"))


def of_split(source: Source, asked: str | None, usual: Sequence[str] = USUAL_SPLITS) -> SplitRows:
    """Reads one split. Files are told apart by their paths, or else rows by a column `split`."""
    every = locate(source.model_copy(update={"split": None})).found
    by_split = grouped(every, lambda location: _split_of(location, asked))
    names, revision = sorted(filter(None, by_split)), every[0].source.revision
    if len(by_split) == 1:
        listed = _rows(every)
        if len(marked := sorted({row.label("split") or "" for row in listed})) > 1:
            names, split = marked, _chosen(source.path, asked, marked, usual)
            listed = [row for row in listed if row.label("split") == split]
        else:
            split = _chosen(source.path, asked, names, usual) or next(iter(by_split))
        return SplitRows(split, names, listed, revision, [])
    split = _chosen(source.path, asked, names, usual)
    unread = [f.relative for f in by_split.get(None, ()) if split and f.relative != MANIFEST]
    note = f"{PART_READ} {split} was read. Files that name no split: {', '.join(unread[:5])}."
    listed = _rows(by_split[split] if split else every)
    return SplitRows(split, names, listed, revision, [note] if unread else [])
