"""The card's front matter, from which `datasets` and the Hub learn what a release holds."""

import re
import sys
from typing import Any

import pyarrow as pa
import yaml

from rewardsmith.release.card.hub_licences import hub_license
from rewardsmith.release.splits import FOLDERS
from rewardsmith.schemas.arrow import schema_of
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.records import Item, Needle

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# What an author may add. No key here changes which files are loaded, or how.
_LISTS = (
    "annotations_creators",
    "language",
    "language_creators",
    "language_details",
    "multilinguality",
    "source_datasets",
    "tags",
    "task_categories",
    "task_ids",
)
_TEXTS = ("license_details", "license_link", "paperswithcode_id", "pretty_name")
_NULLS = ("", "~", "null")
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B")


def parted(text: str) -> tuple[dict[str, Any], str]:
    """An author's front matter and Markdown. What is no YAML mapping counts as Markdown."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if found := _FRONT_MATTER.match(text):
        try:
            # Every value is read as text, or the language `no` would become False.
            keys = yaml.load(found[1], yaml.BaseLoader) or {}
        except yaml.YAMLError:
            keys = None
        if isinstance(keys, dict):
            return keys, text[found.end() :].strip()
    return {}, text.strip()


def _feature(kind: pa.DataType) -> dict[str, Any]:
    if pa.types.is_list(kind):
        inner = kind.value_type
        return {"list": _features(inner) if pa.types.is_struct(inner) else _feature(inner)["dtype"]}
    return {"dtype": "float64" if pa.types.is_floating(kind) else str(kind)}


def _features(fields: Any) -> list[dict[str, Any]]:
    return [{"name": field.name} | _feature(field.type) for field in fields]


def _layout(manifest: Manifest) -> dict[str, Any]:
    configs: list[dict[str, Any]] = []
    infos = []
    # `datasets` keys its cache by a folder's last name and this block, and not by the data.
    # Without the digest, two releases with one version and the same sizes would share an entry.
    description = f"Content digest {manifest.content_digest}"
    for name, folder in FOLDERS.items():
        if own := [split for split in manifest.splits if split.config == name]:
            data_files = [{"split": s.name, "path": f"{folder}/{s.name}-*.parquet"} for s in own]
            configs.append(
                {"config_name": name, "description": description, "data_files": data_files}
                | ({} if configs else {"default": True})
            )
            sizes = [{"name": s.name, "num_examples": s.rows, "num_bytes": s.bytes} for s in own]
            infos.append(
                {
                    "config_name": name,
                    "features": _features(schema_of(Item if name == "default" else Needle)),
                    "splits": sizes,
                }
            )
    return {"configs": configs, "dataset_info": infos}


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [one for one in values if isinstance(one, str) and one not in _NULLS]


def metadata(manifest: Manifest, text: str = "") -> dict[str, Any]:
    """The licence, the size and the layout are the manifest's, whatever the author's text says."""
    own, _ = parted(text)
    digits = len(str(sum(split.rows for split in manifest.splits)))
    merged: dict[str, Any] = {
        "pretty_name": f"{manifest.name} {manifest.version}",
        **hub_license(manifest.license, " ".join(_texts(own.get("license_name")))),
        "task_categories": ["text-classification"],
        "size_categories": [_SIZES[min(max(digits - 3, 0), len(_SIZES) - 1)]],
        "tags": ["reward-model", "benchmark", "rewardsmith"],
    }
    for key, value in own.items():
        if key in _LISTS and _texts(value):
            merged[key] = list(dict.fromkeys([*merged.get(key, ()), *_texts(value)]))
        elif key in _TEXTS and _texts(value):
            merged[key] = _texts(value)[0]
        elif key.startswith("extra_gated_") and value not in _NULLS:
            merged[key] = {"true": True, "false": False}.get(str(value).lower(), value)
    return merged | _layout(manifest)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _quoted(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """PyYAML quotes only what it would itself misread, and other parsers differ on 1e3 or y."""
    is_plain = re.fullmatch(r"[a-z][a-z0-9_-]+", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _quoted)


def front_matter(manifest: Manifest, text: str) -> str:
    """Each value has one line, so that none can hold the --- that ends the block."""
    keys = metadata(manifest, text)
    return yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
