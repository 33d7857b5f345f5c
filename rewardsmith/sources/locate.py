"""Turns a path, folder, glob, URL, Hub name or object into the files to read."""

import glob
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import length_hint
from typing import Any

from fsspec.utils import glob_translate

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.in_memory import InMemory
from rewardsmith.schemas.source import HUB_PREFIX, Source
from rewardsmith.sources import hub, objects
from rewardsmith.storage import files

_DATA = re.compile(
    r"\.(jsonl?|ndjson|csv|tsv|tab|xlsx|parquet|pq|arrow|feather|txt|gz|zstd?|bz2|xz)$",
    re.IGNORECASE,
)
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notice|changelog|requirements)(\.(md|rst|txt))?$|~\$", re.IGNORECASE
)
_SAVED = {"state.json", "dataset_info.json"}
_COMPANION = re.compile(r"(dataset_infos?|dataset_dict|state)\.json$")


@dataclass(frozen=True)
class Location:
    """One file of a source, or one split of a data set."""

    source: Source
    url: str
    name: str
    """What messages and results call it: the path as it was given."""
    relative: str
    """Its path below the folder or glob that it was found in."""
    snapshot: objects.Snapshot | None = None
    """The rows of an object, which are read in place of `url`."""

    @property
    def identity(self) -> tuple[str | None, ...]:
        """Returns a key that is equal where two sources name the same prompts."""
        source = self.source
        part = (source.config, source.split, source.revision) if source.on_hub else ()
        return self.url, source.field, *part


@dataclass(frozen=True)
class Listing:
    found: list[Location]
    passed_over: list[Location] = field(default_factory=list)
    """Files in a folder whose names do not look like data."""
    is_one_data_set: bool = False
    """Whether the files are the parts of a release or of a `save_to_disk` folder."""
    companions: list[Location] = field(default_factory=list)
    """The files with which `load_from_disk` finds the data."""


def locate(source: Source, base: str | None = None) -> Listing:
    """Lists a source's files. Relative paths start from `base`."""
    if isinstance(source.path, InMemory):
        return Listing(list(_object_locations(source, source.path)), is_one_data_set=True)
    if source.on_hub:
        return Listing([_hub_location(part) for part in hub.parts(_rebased(source, base))])
    with files.checking_address(source.path):
        listing = _list(source, files.absolute(source.path, base))
    if not listing.found:
        raise InputError(f"{source.path} holds no data files. Name a file, or a glob of files.")
    return listing


def _object_locations(source: Source, path: InMemory) -> Iterator[Location]:
    """Yields a location for each split that has rows. Its URL names its content."""
    splits = objects.splits(path.rows)
    if source.split and "" not in splits:
        if source.split not in splits:
            remedy = choices(source.split, splits)
            raise InputError(f"{path} has no split '{source.split}'. {remedy}")
        splits = {source.split: splits[source.split]}
    filled = {split: rows for split, rows in splits.items() if length_hint(rows, 1)}
    for split, rows in (filled or {"": []}).items():
        name = f"{path}[{split}]" if split else str(path)
        snapshot = objects.Snapshot(rows, name)
        stem = re.sub(r"[^\w-]", "-", split or source.label)
        relative = f"{stem}.{snapshot.extension}"
        url = f"memory://{snapshot.digest[:16]}/{relative}"
        yield Location(source, url, name, relative, snapshot)


def _rebased(source: Source, base: str | None) -> Source:
    folder = files.absolute(source.path.removeprefix(HUB_PREFIX), base)
    rebased = source.model_copy(update={"path": HUB_PREFIX + folder})
    return rebased if os.path.isdir(folder) else source


def _hub_location(part: Source) -> Location:
    relative = "/".join(filter(None, [part.label, part.config, part.split]))
    return Location(part, part.path, HUB_PREFIX + relative, f"{relative}.parquet")


def _list(source: Source, url: str) -> Listing:
    system, path = files.filesystem(url)
    if system.isfile(path):
        public = url if files.is_local(url) else url.partition("?")[0]  # a query can hold a key
        return Listing([Location(source, url, source.path, files.basename(public))])
    if system.isdir(path):
        root, paths, shown = path, _walk(url), source.path
    elif re.search(r"[*?\[]", source.path):
        root, shown = (re.sub(r"/?[^/]*[*?\[].*", "", text) for text in (path, source.path))
        depth = source.path[len(shown) :].strip("/").count("/") + 1
        if files.is_local(url):  # the folder that the pattern starts from is no pattern
            root = path.rsplit("/", depth)[0]
            paths = glob.glob(glob.escape(root) + path[len(root) :], recursive=True)
            paths = [found for found in paths if os.path.isfile(found)]
        else:
            inner = _remote_files(system, root, math.inf if "**" in path else depth)
            paths = list(filter(re.compile(glob_translate(path)).match, inner))
    else:
        raise _not_found(source.path)
    if not paths and root != path and _is_prose(source.path):
        raise _not_found(source.path)
    relatives = sorted(found[len(root) :].lstrip("/") for found in paths)
    is_release = {"manifest.json", "recipe.yaml"} <= set(relatives)
    is_saved = "dataset_dict.json" in relatives or set(relatives) >= _SAVED
    listing = Listing([], [], is_release or is_saved)

    def place(relative: str) -> str:
        found = files.join(root, relative)
        return found if files.is_local(url) else str(system.unstrip_protocol(found))

    if is_saved:  # `map` and `shuffle` leave further Arrow files beside the data
        states = [name for name in relatives if files.basename(name) == "state.json"]
        listed = {
            name.removesuffix("state.json") + part["filename"]
            for name in states
            for part in (files.read_json_or_none(place(name)) or {}).get("_data_files", ())
        }
        relatives = [name for name in relatives if name in listed or not name.endswith(".arrow")]
    for relative in relatives:
        if any(part.startswith(".") for part in relative.split("/")):
            continue
        name = files.join(shown, relative) if shown else relative
        location = Location(source, place(relative), name, relative)
        if is_release:
            if re.fullmatch(r"(?!audit/)\w+/\w+-\d+-of-\d+\.parquet", relative):
                listing.found.append(location)
        elif _NOT_DATA.match(files.basename(relative)):
            continue
        elif _COMPANION.match(files.basename(relative)):
            (listing.companions if is_saved else listing.passed_over).append(location)
        elif _DATA.search(relative) or root != path:
            listing.found.append(location)
        else:
            listing.passed_over.append(location)
    return listing


def _is_prose(path: str) -> bool:
    return bool(re.search(r"\s", path)) and not re.search(r"(\.\w+|\*)$", path)


def _not_found(path: str) -> InputError:
    if _is_prose(path):
        return InputError(
            f"{path[:200]!r} does not exist. Check the path. A string is always taken as a path: "
            'from Python, pass texts as [{"prompt": text}, ...].'
        )
    hint = f" For a Hub data set, write hf:{path}." * bool(re.fullmatch(r"[\w-]+/[\w-]+", path))
    return InputError(f"{path} does not exist. Check the path.{hint}")


def _walk(url: str) -> list[str]:
    if files.is_local(url):  # fsspec does not follow links, and Hub snapshots are made of them
        walked = os.walk(url, onerror=_raise, followlinks=True)
        return [files.join(folder, name) for folder, _, names in walked for name in names]
    return list(_remote_files(*files.filesystem(url), math.inf))


def _raise(error: OSError) -> None:
    raise error


def _remote_files(system: Any, folder: str, depth: float) -> Iterator[str]:
    """Lists a remote folder. fsspec's `find` and `glob` take a failed request for no file."""
    for entry in system.ls(folder, detail=True):
        name = entry["name"].rstrip("/")
        if not name.startswith(folder.rstrip("/") + "/"):
            continue
        if entry["type"] != "directory":
            yield name
        elif depth > 1:
            yield from _remote_files(system, name, depth - 1)
