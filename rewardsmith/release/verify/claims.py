"""What the manifest and the card say of the rows, against the rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import pyarrow as pa
import yaml
from pydantic import BaseModel, ValidationError

from rewardsmith.errors import first_line
from rewardsmith.release import splits
from rewardsmith.release.verify.rows import Key
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.settings import describe

Group = tuple[str, ...]
"""Some rows: a config, and then what narrows it."""
_FRONT_MATTER = re.compile(r"---\r?\n(.*?\n)---\r?\n", re.DOTALL)
_COMPOSITION = re.compile(
    rf"^\| ({'|'.join(splits.FOLDERS)}) \| ({'|'.join(splits.NAMES)}) "
    r"\| ((?:\\.|[^|\\\n])*) \| ([0-9][0-9,]{0,20}) \|\r?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Shard:
    name: str
    config: str
    split: str
    schema: pa.Schema | None = None
    """None if the file cannot be read."""


@dataclass(frozen=True)
class Found:
    """What the listed data files hold."""

    shards: list[Shard]
    keys: list[Key]

    def miscounts(
        self, claims: Iterable[tuple[Group, int]], by: tuple[str, ...], of: Iterable[str] = ()
    ) -> Iterator[str]:
        """Claims against the rows of some configs (by default all), grouped `by` further fields.

        Nothing is said of a config with an unreadable file or column, as any count might be right.
        """
        configs = set(of or splits.FOLDERS)
        groups = [
            (key.config, *(getattr(key, field) for field in by))
            for key in self.keys
            if key.config in configs
        ]
        unknown = {shard.config for shard in self.shards if shard.schema is None}
        unknown |= {group[0] for group in groups if None in group}
        counts = Counter(_spaced(group) for group in groups if group[0] not in unknown)
        stated = [(_spaced(group), rows) for group, rows in claims if group[0] not in unknown]
        for group, rows in stated:
            if rows != counts[group]:
                yield f"says that {'/'.join(group)} has {rows:,} rows, and it has {counts[group]:,}"
        for group in sorted(counts.keys() - {group for group, _ in stated}):
            yield f"leaves out {'/'.join(group)}, which has {counts[group]:,} rows"


def _spaced(group: Group) -> Group:
    """As a table cell would show it."""
    return tuple(" ".join(name.split()) for name in group)


def manifest_faults(manifest: Manifest, found: Found) -> Iterator[str]:
    sizes = [((s.config, s.name), s.rows) for s in manifest.splits]
    parts = [((s.config, s.name, k), n) for s in manifest.splits for k, n in s.subsets.items()]
    items = [(("default", subset.name), subset.items) for subset in manifest.subsets]
    pairs = manifest.needles.pairs if manifest.needles else {}
    kinds = [((config, kind), n) for config, own in pairs.items() for kind, n in own.items()]
    for key, faults in (
        ("splits", found.miscounts(sizes, ("split",))),
        ("splits", found.miscounts(parts, ("split", "subset"))),
        ("subsets", found.miscounts(items, ("subset",), ["default"])),
        ("needles", found.miscounts(kinds, ("kind",), splits.NEEDLE_CONFIGS)),
    ):
        yield from (f"`{key}` {fault}" for fault in faults)


class _DataFiles(BaseModel):
    split: str
    path: str


class _Config(BaseModel):
    config_name: str
    data_files: list[_DataFiles]


class _Size(BaseModel):
    name: str
    num_examples: int


class _Info(BaseModel):
    config_name: str
    features: list[dict[str, Any]]
    splits: list[_Size]


class _FrontMatter(BaseModel):
    configs: list[_Config]
    dataset_info: list[_Info]


def card_faults(card: str, listed: Iterable[str], found: Found) -> Iterator[str]:
    try:
        head = _FRONT_MATTER.match(card)
        front = _FrontMatter.model_validate(yaml.safe_load(head[1]) if head else {})
    except ValidationError as error:
        yield f"its front matter is damaged ({describe(error).splitlines()[0]})"
    except (yaml.YAMLError, ValueError) as error:  # ValueError: a date that does not exist
        yield f"its front matter is not YAML ({first_line(error)})"
    else:
        yield from _pattern_faults(front, sorted(listed), found)
        yield from _feature_faults(front, found)
        infos = front.dataset_info
        sizes = [((i.config_name, s.name), s.num_examples) for i in infos for s in i.splits]
        yield from (f"`num_examples` {fault}" for fault in found.miscounts(sizes, ("split",)))
    table = [
        ((config, split, re.sub(r"\\(.)", r"\1", subset)), int(rows.replace(",", "")))
        for config, split, subset, rows in _COMPOSITION.findall(card)
    ]
    for fault in found.miscounts(table, ("split", "subset")):
        yield f"the composition table {fault}"


def _pattern_faults(front: _FrontMatter, listed: list[str], found: Found) -> Iterator[str]:
    """`datasets` reads whatever the patterns match, so that must be each split's own files."""
    matched: dict[Group, list[str]] = {}
    for config in front.configs:
        for entry in config.data_files:
            names = [name for name in listed if fnmatchcase(name, entry.path)]
            matched.setdefault((config.config_name, entry.split), []).extend(names)
    for group in sorted({*matched, *((shard.config, shard.split) for shard in found.shards)}):
        own = [shard.name for shard in found.shards if (shard.config, shard.split) == group]
        if group not in matched:
            yield f"`configs` leaves out {'/'.join(group)}"
        elif not own:
            yield f"`configs` names {'/'.join(group)}, which the release does not have"
        elif sorted(matched[group]) != own:
            given = ", ".join(matched[group]) or "nothing"
            yield f"`data_files` of {'/'.join(group)} matches {given}, not {', '.join(own)}"


def _arrow_type(feature: Any) -> pa.DataType:
    if isinstance(feature, str):
        return pa.type_for_alias(feature)
    if isinstance(feature, list):
        return pa.struct((inner["name"], _arrow_type(inner)) for inner in feature)
    if "list" in feature:
        return pa.list_(_arrow_type(feature["list"]))
    return _arrow_type(feature["struct"] if "struct" in feature else feature["dtype"])


def _described(features: Iterable[Mapping[str, Any]]) -> dict[str, pa.DataType | None]:
    types = {}
    for feature in features:
        try:
            types[str(feature.get("name"))] = _arrow_type(feature)
        except (KeyError, TypeError, ValueError):
            types[str(feature.get("name"))] = None
    return types


def _feature_faults(front: _FrontMatter, found: Found) -> Iterator[str]:
    described = {info.config_name: _described(info.features) for info in front.dataset_info}
    for shard in found.shards:
        if shard.schema is not None and (said := described.get(shard.config)) is not None:
            held = {field.name: field.type for field in shard.schema}
            wrong = [n for n in held | said if n not in held or said.get(n) != held[n]]
            if wrong:
                yield f"`features` and {shard.name} differ in {', '.join(wrong)}"
