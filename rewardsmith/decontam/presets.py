"""Expands the name of a set of evals, such as `tulu3`, and unpacks those that are archives."""

import json
import re
import tarfile
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from itertools import islice
from typing import Any
from urllib.request import urlopen

import yaml

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.source import Source
from rewardsmith.storage import files
from rewardsmith.text.hashing import digest

_TIMEOUT = 60  # seconds without a byte


class Entry(Source):
    """One eval of a preset."""

    preset: str
    """The name as it was given, with any evals that it leaves out."""
    members: str | None = None
    """For a tar archive: its folder of text files, whose lines are question and answer in turn."""
    first: int | None = None
    """How many questions to take from each of those files."""


@cache
def _known() -> dict[str, list[dict[str, Any]]]:
    return dict(yaml.safe_load(resources.files(__package__).joinpath("presets.yaml").read_bytes()))


def is_name(text: str) -> bool:
    return text.partition("-")[0] in _known() and bool(re.fullmatch(r"[\w-]+", text))


def named(name: str) -> list[Entry]:
    """Returns the evals of `PRESET`, or of `PRESET-EVAL-EVAL` without those."""
    preset, *left_out = name.split("-")
    entries = {keys["name"]: Entry(preset=name, **keys) for keys in _known()[preset]}
    for label in left_out:
        if label not in entries:
            raise InputError(
                f"{preset} has no eval '{label}' to leave out. {choices(label, entries)}"
            )
    return [entry for label, entry in entries.items() if label not in left_out]


def ways_on(failed: Sequence[Source]) -> Iterator[str]:
    """Says how to go on without the entries of a preset that cannot be read."""
    entries = [entry for entry in failed if isinstance(entry, Entry)]
    for preset in dict.fromkeys(entry.preset for entry in entries):
        names = [entry.label for entry in entries if entry.preset == preset]
        if len(names) < len(named(preset)):
            yield (
                f"To go on with the rest of {preset}, write {'-'.join([preset, *names])} in its "
                "place. A copy of an eval can be named beside it."
            )


def unpacked(source: Source) -> Source:
    """Writes an archive's questions to the user's cache. Any other source is returned as it is."""
    if not (isinstance(source, Entry) and source.members):
        return source
    name = digest(source.path, source.members, source.first)[:16]
    url = files.join(files.user_cache(), "evals", name, f"{source.label}.jsonl")
    if not files.exists(url):
        with files.checking_address(source.path):
            lines = "".join(json.dumps(row) + "\n" for row in _questions(source))
            if not lines:
                raise FileNotFoundError(f"it has no folder {source.members}")
        files.write_bytes(url, lines.encode())
    return Source(path=url, name=source.label, field="question", id_field="id")


def _questions(source: Entry) -> Iterator[dict[str, str]]:
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise ConnectionError("this run is offline, and it is not in the cache")
    with (
        urlopen(source.path, timeout=_TIMEOUT) as reply,
        tarfile.open(fileobj=reply, mode="r|*") as archive,
    ):
        for member in archive:
            folder, _, name = member.name.removesuffix(".txt").rpartition("/")
            is_wanted = files.basename(folder) == source.members and not name.startswith(".")
            if is_wanted and (file := archive.extractfile(member)):
                questions = islice(filter(bytes.strip, file), 0, None, 2)
                for n, line in enumerate(islice(questions, source.first)):
                    yield {"id": f"{name}:{n}", "question": line.decode().strip()}
