"""Writes the card's front matter, from which `datasets` and the Hub learn what a release holds."""

import re
import sys
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import yaml

from rewardsmith.release.layout import FOLDERS, schema
from rewardsmith.schemas.manifest import Manifest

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
# The licences that the Hub listed when it refused a card in May 2026. Any other fails the commit.
_LISTED = """
    afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m
    bigscience-bloom-rail-1.0 bigscience-openrail-m bsd bsd-2-clause bsd-3-clause
    bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0
    cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0
    cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0
    cdla-permissive-2.0 cdla-sharing-1.0 creativeml-openrail-m deepfloyd-if-license ecl-2.0
    epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 eupl-1.2 fair-noncommercial-research-license gemma gfdl
    gpl gpl-2.0 gpl-3.0 grok2-community h-research intel-research isc lgpl lgpl-2.1 lgpl-3.0
    lgpl-lr llama2 llama3 llama3.1 llama3.2 llama3.3 llama4 lppl-1.3c mit mpl-2.0 ms-pl ncsa
    odbl odc-by ofl-1.1 openmdw-1.0 openrail openrail++ osl-3.0 other pddl postgresql unknown
    unlicense wtfpl zlib
"""
_LICENCES = frozenset(_LISTED.split())
_SPELLINGS = {
    "apache-2": "apache-2.0",
    "apache2": "apache-2.0",
    "c-uda-1.0": "c-uda",
    "cc0": "cc0-1.0",
    "gfdl-1.1": "gfdl",
    "gfdl-1.2": "gfdl",
    "gfdl-1.3": "gfdl",
    "odbl-1.0": "odbl",
    "odc-by-1.0": "odc-by",
    "pddl-1.0": "pddl",
}


def _slug(name: str) -> str:
    """Fits a name to the pattern [a-z0-9-.]+, which the Hub requires of `license_name`."""
    if any(sign.isalpha() and not sign.isascii() for sign in name):
        return ""  # what is left could pass for another licence
    return re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")


def hub_license(stated: str, name: str = "") -> dict[str, str]:
    """Returns a licence's keys in the Hub's words. `name` is the author's for an unlisted one."""
    spelt = re.sub(r"[\s_,]+", "-", stated.strip().lower()) or "other"
    bare = re.sub(r"-(licen[cs]e|version)\b|(-only|-or-later|\+)$", "", spelt)
    identifier = spelt if spelt in _LICENCES else _SPELLINGS.get(bare, bare)
    if identifier in _LICENCES and not (identifier == "other" and name):
        return {"license": identifier}
    return {"license": "other", "license_name": _slug(name or stated) or "custom"}


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Splits an author's text into front matter and Markdown. Only a YAML mapping is the first."""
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
    if pa.types.is_struct(kind):
        return {"struct": features(kind)}
    if pa.types.is_list(kind):
        inner = _feature(kind.value_type)
        return {"list": inner.get("struct") or inner.get("dtype") or inner}
    return {"dtype": "float64" if pa.types.is_float64(kind) else str(kind)}


def features(fields: Iterable[pa.Field]) -> list[dict[str, Any]]:
    """Describes columns as `datasets` does."""
    return [{"name": field.name} | _feature(field.type) for field in fields]


def _layout(manifest: Manifest) -> dict[str, Any]:
    configs: list[dict[str, Any]] = []
    infos = []
    # `datasets` keys its cache by a folder's last name and this block, and not by the data.
    # Without the digest, two releases with one version and the same sizes would share an entry.
    description = f"Content digest {manifest.content_digest}"
    for name, folder in FOLDERS.items():
        if held := [split for split in manifest.splits if split.config == name]:
            data_files = [{"split": s.name, "path": f"{folder}/{s.name}-*.parquet"} for s in held]
            configs.append(
                {"config_name": name, "description": description, "data_files": data_files}
                | ({} if configs else {"default": True})
            )
            sizes = [{"name": s.name, "num_examples": s.rows, "num_bytes": s.bytes} for s in held]
            described = features(schema(name))
            infos.append({"config_name": name, "features": described, "splits": sizes})
    return {"configs": configs, "dataset_info": infos}


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [text for text in values if isinstance(text, str) and text not in _NULLS]


def metadata(manifest: Manifest, text: str = "") -> dict[str, Any]:
    """Merges the author's keys with the manifest's, which alone give licence, size and layout."""
    given, _ = split_front_matter(text)
    digits = len(str(sum(split.rows for split in manifest.splits)))
    merged: dict[str, Any] = {
        "pretty_name": f"{manifest.name} {manifest.version}",
        **hub_license(manifest.license, " ".join(_texts(given.get("license_name")))),
        "task_categories": ["text-classification"],
        "size_categories": [_SIZES[min(max(digits - 3, 0), len(_SIZES) - 1)]],
        "tags": ["reward-model", "benchmark", "rewardsmith"],
    }
    for key, value in given.items():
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
    """Quotes all but plain words, as YAML parsers differ on values such as 1e3 and y."""
    is_plain = re.fullmatch(r"[a-z][a-z0-9_-]+", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _quoted)


def front_matter(manifest: Manifest, text: str) -> str:
    """Dumps each value on one line, so that none can hold the --- that ends the block."""
    keys = metadata(manifest, text)
    return yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
