"""Names a release's files, and lists those that a folder holds."""

import re
from collections.abc import Iterator

from rewardsmith.release import splits
from rewardsmith.schemas.manifest import FORMAT_VERSION
from rewardsmith.storage import files

MANIFEST, CARD, RECIPE, AUTHORS_TEXT = "manifest.json", "README.md", "recipe.yaml", "card.md"
CALLS, REMOVED, REVIEWS = "audit/calls.txt", "audit/removed.jsonl", "audit/reviews.jsonl"
FUNNEL, DECONTAMINATION = "audit/funnel.json", "audit/decontamination.json"
SHORTCUTS = "audit/shortcuts.json"
TEXT_FILES = {
    MANIFEST, CARD, RECIPE, AUTHORS_TEXT, CALLS, REMOVED, REVIEWS, FUNNEL, DECONTAMINATION,
    SHORTCUTS,
}  # fmt: skip
REPLAY = "replay"
"""The folder that a replay bundle has besides its release's files."""

CONFIG_OF_FOLDER = {folder: config for config, folder in splits.FOLDERS.items()}
DATA_FILE = re.compile(
    rf"({'|'.join(CONFIG_OF_FOLDER)})/({'|'.join(splits.NAMES)})-\d{{5}}-of-\d{{5}}\.parquet"
)
ROW_GROUP = 100
"""Rows in a Parquet row group, which is what the Hub's viewer reads at a time."""
# The Hub and the Finder add these. Other hidden files count: `datasets` obeys `.huggingface.yaml`.
_INCIDENTAL = (".gitattributes", ".DS_Store")


def is_later_format(stored: object) -> bool:
    """Tells whether a manifest's JSON comes from a newer Rewardsmith than this one."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    return isinstance(version, int) and version > FORMAT_VERSION


def is_ours(stored: object) -> bool:
    """Tells a release's manifest, even a damaged one, from another program's `manifest.json`."""
    return isinstance(stored, dict) and {"content_digest", "format_version"} <= stored.keys()


def files_under(url: str) -> Iterator[str]:
    """Yields relative names, without those in hidden folders such as `.cache` and `.git`."""
    system, path = files.filesystem(url)
    for entry in system.ls(path, detail=True):
        name = files.basename(entry["name"].rstrip("/"))
        if entry["name"].rstrip("/") == path or name in _INCIDENTAL:
            continue  # an object store may list a folder's own marker
        if entry["type"] != "directory":
            yield name
        elif not name.startswith("."):
            yield from (f"{name}/{inner}" for inner in files_under(files.join(url, name)))
