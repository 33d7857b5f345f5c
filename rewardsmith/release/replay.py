"""Writes and loads a replay bundle: a release, with the model output that a rebuild of it reads."""

import json
import re
from collections.abc import Iterator

from rewardsmith.errors import InputError
from rewardsmith.models import vector_cache
from rewardsmith.models.call_cache import CallCache
from rewardsmith.release import licences, origin
from rewardsmith.release.export.rows import Options, Written
from rewardsmith.release.layout import CALLS, REPLAY
from rewardsmith.release.reader import Release
from rewardsmith.storage import files, sealed
from rewardsmith.storage.work import WorkFolder

FORMAT_VERSION = 1
_ABOUT, _REPLIES, _BASE = (f"{REPLAY}/{name}" for name in ("replay.json", "calls.jsonl", "extends"))


def is_bundle(url: str) -> bool:
    return files.exists(files.join(url, _ABOUT))


def calls_of(release: Release) -> list[list[str]]:
    """Lists, for each model call of a release, the names under which a cache may hold its reply."""
    return [re.findall("[0-9a-f]{40}", line) for line in release.text(CALLS).splitlines()]


def missing_calls(release: Release, cache_root: str) -> int:
    cache = CallCache(cache_root)
    return sum(not any(map(cache.stored, names)) for names in calls_of(release))


def _places_of_base(release: Release, version: str, work: WorkFolder) -> Iterator[str]:
    yield release.path(_BASE)
    yield files.join(files.parent(release.url), version)
    known = origin.recall(work, release)
    if known and known.base and (files.is_local(known.base) or known.is_own(release)):
        yield known.base


def base_of(release: Release, work: WorkFolder, *others: str) -> Release | None:
    """Finds the release that it extends, which is one of its pinned inputs."""
    if not release.manifest.extends:
        return None
    wanted = release.manifest.extends[0]
    for place in (*_places_of_base(release, wanted.version, work), *others):
        try:
            found = Release.open(place)
        except InputError:
            continue
        if found.manifest.content_digest == wanted.content_digest:
            return found
    raise InputError(
        f"{release.name} extends {wanted.name} {wanted.version}, and no release with that one's "
        f"digest was found. Put it beside this one, in a folder called {wanted.version}."
    )


def write(release: Release, folder: str, options: Options) -> Written:
    """Writes a bundle. The requests are left out, as they quote prompts that were dropped."""
    if options.split or options.config:
        raise InputError("A replay bundle is a whole release. Leave out --split and --config.")
    if not (place := options.work or origin.work_beside(release)):
        raise InputError(f"No work folder lies beside {release.name}. Name its own with --work.")
    opened = WorkFolder.open(place, create=False)
    terms = licences.export_notes(release, options.out)
    if missing := missing_calls(release, opened.cache):
        raise InputError(
            f"{place} lacks {missing:,} of this release's model calls. Name the work folder that "
            "built it with --work."
        )
    cache = CallCache(opened.cache)
    with files.open_write(files.join(folder, _REPLIES)) as file:
        for name in sorted({name for names in calls_of(release) for name in names}):
            if stored := cache.stored(name):
                kept = {key: stored.get(key) for key in ("model", "context", "reply")}
                file.write(json.dumps({"name": name} | kept).encode() + b"\n")
    vector_cache.copy(opened.cache, files.join(folder, REPLAY))
    base, inner = base_of(release, opened), folder
    while base:
        base.copy(inner := files.join(inner, _BASE))
        try:
            base = base_of(base, opened)
        except InputError:  # those before the base only say where their evals are
            break
    files.write_json(files.join(folder, _ABOUT), {"format_version": FORMAT_VERSION})
    release.copy(folder)
    calls = len(calls_of(release))
    note = "It holds replies that the release dropped, which can quote their prompts."
    return Written(
        sum(split.rows for split in release.manifest.splits),
        f"the release and its {calls:,} model replies",
        (*terms, f"{note} Share it as you would the sources.") if calls else (*terms,),
    )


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
