"""`verify`: is a release what was published, and does it hold what it says?"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pyarrow as pa

from rewardsmith.errors import InputError, first_line
from rewardsmith.release import splits
from rewardsmith.release.hub import download
from rewardsmith.release.layout import CARD, CONFIG_OF_FOLDER, DATA_FILE, MANIFEST, RECIPE, REPLAY
from rewardsmith.release.listing import files_under
from rewardsmith.release.reader import Place, Release
from rewardsmith.release.verify import claims
from rewardsmith.release.verify import rows as verify_rows
from rewardsmith.release.verify.claims import Found, Shard
from rewardsmith.schemas.manifest import FORMAT_VERSION
from rewardsmith.storage import files

CHECKS = (
    "file digests",
    "unlisted files",
    "content digest",
    "schema",
    "items",
    "splits",
    "manifest",
    "card",
)


@dataclass(frozen=True)
class Problem:
    check: str
    message: str


@dataclass(frozen=True)
class Verification:
    files: int
    rows: int
    checked: tuple[str, ...]
    """The checks that ran, passed or not. One that had nothing to go on is left out."""
    problems: tuple[Problem, ...]

    @property
    def skipped(self) -> tuple[str, ...]:
        return tuple(check for check in CHECKS if check not in self.checked)


class _Findings:
    def __init__(self) -> None:
        self.by_check: dict[str, list[str]] = {}

    def add(self, check: str, faults: Iterable[str], file: str = "") -> None:
        """Also records that the check ran."""
        messages = (f"{file}: {fault}." if file else f"{fault}." for fault in faults)
        self.by_check.setdefault(check, []).extend(messages)

    def result(self, file_count: int, rows: int) -> Verification:
        checked = tuple(check for check in CHECKS if check in self.by_check)
        problems = (Problem(check, text) for check in checked for text in self.by_check[check])
        return Verification(file_count, rows, checked, tuple(problems))


def verify(release: Place) -> Verification:
    """Check a release in a folder, at a URL, or at `hf:OWNER/NAME@REVISION`.

    Damage is returned as problems. `InputError` means that there is no release to check.
    """
    try:
        opened = Release.open(release)
    except InputError as error:
        if not _has_damaged_manifest(os.fspath(release)):
            raise
        return Verification(0, 0, ("manifest",), (Problem("manifest", str(error)),))
    findings, manifest = _Findings(), opened.manifest
    _check_files(opened, findings)
    _check_listing(opened, findings)
    found = _check_data(opened, findings)
    findings.add("items", verify_rows.repeated_ids(found.keys))
    findings.add("items", verify_rows.unpaired_ties(found.keys))
    findings.add("splits", verify_rows.leaks(found.keys))
    findings.add("manifest", claims.manifest_faults(manifest, found), MANIFEST)
    _check_card(opened, found, findings)
    return findings.result(len(manifest.files), len(found.keys))


def _has_damaged_manifest(name: str) -> bool:
    """Data files tell a release from another program's folder that has a `manifest.json`."""
    try:
        url = download.readable(name)
        if not files.exists(files.join(url, MANIFEST)):
            return False
        stored = files.read_json_or_none(files.join(url, MANIFEST))
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if isinstance(version, int):
            return version <= FORMAT_VERSION and "content_digest" in stored
        return any(map(DATA_FILE.fullmatch, files_under(url)))
    except Exception:  # the error from opening it says more
        return False


def _check_files(release: Release, findings: _Findings) -> None:
    listed = release.manifest.files
    faults = [f"{MANIFEST} does not list {name}" for name in (CARD, RECIPE) if name not in listed]
    if not any(map(DATA_FILE.fullmatch, listed)):
        faults.append(f"{MANIFEST} lists no data file")
    for name in listed:
        try:
            damage = release.damage(name)
        except Exception as error:  # each fsspec back end has errors of its own
            damage = f"cannot be read ({first_line(error)})"
        if damage:
            faults.append(f"{name} {damage}")
    findings.add("file digests", faults)


def _check_listing(release: Release, findings: _Findings) -> None:
    try:
        present = sorted(files_under(release.url))
    except Exception:
        present = []
    if MANIFEST not in present:  # a web server need not list its folders
        return
    patterns = [
        f"{folder}/{split}-*.parquet" for folder in CONFIG_OF_FOLDER for split in splits.NAMES
    ]
    loaded, idle = [], []
    for name in present:
        if name in (MANIFEST, *release.manifest.files) or name.startswith(f"{REPLAY}/"):
            continue
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            loaded.append(f"{name} is not in the manifest, and `datasets` would load its rows")
        else:
            idle.append(f"{name} is not in the manifest")
    findings.add("unlisted files", loaded + idle)


def _read(release: Release, name: str, findings: _Findings) -> pa.Table | None:
    """Whatever its digest, so that a changed file's rows are still checked."""
    try:
        table = files.read_table(release.path(name))
        table.validate(full=True)
    except FileNotFoundError:
        return None
    except Exception as error:
        findings.add("schema", [f"it cannot be read as Parquet ({first_line(error)})"], name)
        return None
    return table


def _check_data(release: Release, findings: _Findings) -> Found:
    """One file is in memory at a time."""
    found, digests, is_digestible = Found([], []), [], True
    for match in filter(None, map(DATA_FILE.fullmatch, sorted(release.manifest.files))):
        name, config, split = match[0], CONFIG_OF_FOLDER[match[1]], match[2]
        table = _read(release, name, findings)
        found.shards.append(Shard(name, config, split, None if table is None else table.schema))
        if table is None:
            is_digestible = False
            continue
        findings.add("schema", verify_rows.schema_faults(config, table), name)
        faults, keys = verify_rows.check_rows(config, split, table)
        findings.add("items", faults, name)
        found.keys.extend(keys)
        try:
            digests += splits.row_digests(config, split, table)
        except (TypeError, ValueError, OverflowError) as error:
            is_digestible = False
            fault = f"it holds a value that no release can ({first_line(error)})"
            findings.add("content digest", [fault], name)
    if is_digestible:
        actual, stated = splits.content_digest(digests), release.manifest.content_digest
        fault = f"The rows have the digest {actual}, and {MANIFEST} says {stated}"
        findings.add("content digest", [fault] if actual != stated else [])
    return found


def _check_card(release: Release, found: Found, findings: _Findings) -> None:
    try:
        card = files.read_bytes(release.path(CARD)).decode(errors="replace")
    except Exception:  # reported with the file digests
        return
    findings.add("card", claims.card_faults(card, release.manifest.files, found), CARD)
