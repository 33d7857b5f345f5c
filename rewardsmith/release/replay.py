"""Writes and loads a replay bundle: a release, with the model output that a rebuild of it reads."""

import json
import re
from collections.abc import Iterator

from rewardsmith.errors import InputError
from rewardsmith.models import vector_cache
from rewardsmith.models.call_cache import CallCache
from rewardsmith.release import origin
from rewardsmith.release.layout import BUNDLED_BASE, CALLS, REPLAY
from rewardsmith.release.reader import Release
from rewardsmith.storage import files, sealed
from rewardsmith.storage.work import WorkFolder

FORMAT_VERSION = 1
_ABOUT, _REPLIES = f"{REPLAY}/replay.json", f"{REPLAY}/calls.jsonl"


def is_bundle(url: str) -> bool:
    return files.exists(files.join(url, _ABOUT))


def calls_of(release: Release) -> list[list[str]]:
    """Lists, for each model call of a release, the names under which a cache may hold its reply."""
    return [re.findall("[0-9a-f]{40}", line) for line in release.text(CALLS).splitlines()]


def missing_calls(release: Release, cache_root: str) -> int:
    cache = CallCache(cache_root)
    return sum(not any(map(cache.stored, names)) for names in calls_of(release))


def write(release: Release, folder: str, work: str | None) -> int:
    """Writes a bundle, and returns how many model calls it holds.

    The requests are left out, as they quote prompts that were dropped.
    """
    if not (place := work or origin.work_beside(release)):
        raise InputError(f"No work folder lies beside {release.name}. Name its own with --work.")
    opened = WorkFolder.open(place, create=False)
    if missing := missing_calls(release, opened.cache):
        raise InputError(
            f"{place} lacks {missing:,} of this release's model calls. Name the work folder that "
            "built it with --work."
        )
    cache, calls = CallCache(opened.cache), calls_of(release)
    with files.open_write(files.join(folder, _REPLIES)) as file:
        for name in sorted({name for names in calls for name in names}):
            if stored := cache.stored(name):
                kept = {key: stored.get(key) for key in ("model", "context", "reply")}
                file.write(json.dumps({"name": name} | kept).encode() + b"\n")
    vector_cache.copy(opened.cache, files.join(folder, REPLAY))
    # A rebuild needs the base. Those before it only say where their evals are.
    for depth, earlier in enumerate(origin.ancestry(origin.base_of(release, opened), opened), 1):
        earlier.copy(files.join(folder, *[BUNDLED_BASE] * depth))
    files.write_json(files.join(folder, _ABOUT), {"format_version": FORMAT_VERSION})
    release.copy(folder)
    return len(calls)


def _replies(release: Release) -> Iterator[tuple[str, dict[str, object]]]:
    with files.open_read(release.path(_REPLIES)) as file:
        for number, line in enumerate(file, 1):
            try:
                stored = json.loads(line)
                if not re.fullmatch("[0-9a-f]{40}", name := stored.pop("name")):
                    raise ValueError(name)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(
                    f"{release.name}/{_REPLIES}, line {number} is damaged. Get the bundle again."
                ) from None
            yield name, stored


def load(release: Release, cache_root: str) -> None:
    """Puts a bundle's replies and vectors in a cache. A plain release has none."""
    if not (about := files.read_json_or_none(release.path(_ABOUT))):
        return
    if about.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{release.name} is a bundle of a later format. Upgrade Rewardsmith.")
    cache, calls = CallCache(cache_root), {n: names for names in calls_of(release) for n in names}
    bundled = {name: stored for name, stored in _replies(release) if name in calls}
    for name in (name for given in bundled for name in calls[given]):
        if (held := cache.stored(name)) and held["reply"] != bundled.get(name, {}).get("reply"):
            raise InputError(
                "The work folder has other replies to some of this bundle's calls, and a stored "
                "reply never changes. Give an empty --work."
            )
    for name, stored in bundled.items():
        if not cache.stored(name):
            sealed.write(cache.url_of(name), stored)
    vector_cache.copy(release.path(REPLAY), cache_root)
