"""Reads a benchmark: one of our releases, or rows in another benchmark's shape."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import pyarrow as pa

from rewardsmith.errors import InputError, choices
from rewardsmith.release.content import as_digested
from rewardsmith.release.layout import HISTORY
from rewardsmith.release.reader import Place, Release, require_outside_releases
from rewardsmith.release.splits import opening
from rewardsmith.schemas.evaluation import Case, Key, NeedleSite, Rule
from rewardsmith.schemas.manifest import BaselineRecord
from rewardsmith.schemas.records import Message
from rewardsmith.schemas.results import Benchmark, SetAside
from rewardsmith.schemas.source import Given, Source
from rewardsmith.scoring.benchmarks import locate, sampling
from rewardsmith.scoring.benchmarks.adapters import roster
from rewardsmith.scoring.benchmarks.adapters.base import Adapter
from rewardsmith.scoring.benchmarks.adapting import adapted
from rewardsmith.scoring.benchmarks.rows import Row
from rewardsmith.scoring.benchmarks.shapes import cluster_of
from rewardsmith.sources import fields
from rewardsmith.storage import files
from rewardsmith.text.hashing import digest

_SITE = ("kind", "length_bucket", "position", "position_requested", "start", "end")
_EVIDENCE = ("evidence", "evidence_position", "evidence_distance")


@dataclass(frozen=True)
class Bench:
    """The selected cases of a benchmark."""

    about: Benchmark
    """Its digest is of the cases, so a release and its RewardBench 2 export have the same."""
    rule: Rule
    """The one that its authors use."""
    cases: list[Case]
    """Sorted by key."""
    others: set[Key]
    """The benchmark's items that were not selected."""
    splits: list[str]
    notes: list[str]
    """What the user should know, such as how the cases were sampled."""
    baselines: Mapping[str, Sequence[BaselineRecord]]
    """By subset, those on a release's card."""

    def with_only(self, cases: list[Case]) -> Self:
        about = self.about.model_copy(update={"digest": digest_of(cases), "items": len(cases)})
        return replace(self, about=about, cases=cases)


def _as_digested(case: Case) -> dict[str, Any]:
    """Leaves out the source and absent evidence, so that those columns change no digest."""
    cells = as_digested(asdict(case))
    del cells["source"]
    if case.site and case.site.evidence_distance is None:
        cells["site"] = {name: cells["site"][name] for name in _SITE}
    return cells


def digest_of(cases: Sequence[Case]) -> str:
    return digest([digest(_as_digested(case)) for case in cases])


def read(
    location: Given,
    *,
    split: str | None = None,
    configs: Sequence[str] = (),
    subsets: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
) -> Bench:
    """Reads every config and subset, unless some are named. `limit` counts the items of all."""
    source = locate.with_revision(Source.parse(location))
    split = split or source.split
    version: str | None
    rule: Rule = "rewardbench2"
    notes: list[str] = []
    adapter: Adapter = roster.DEFAULT
    set_aside: dict[Key, SetAside] = {}
    listed: list[Row] = []
    if release := locate.release_at(source):
        name, version, split = release.manifest.name, release.manifest.version, split or "test"
        configs = configs or ([source.config] if source.config and source.config != "*" else ())
        splits = sorted({part.split for part in release.parts()})
        clusters, known = _index(release, split)
        if not clusters:
            remedy = f"Add --split {splits[0]}." if splits else "Rebuild it."
            raise InputError(f"{release.name} has no split '{split}'. {remedy}")
    else:
        split, splits, listed, revision, notes = locate.of_split(source, split)
        adapter, rule, cases, set_aside, said = adapted(listed, source)
        name, version, notes = source.label, revision, notes + said
        clusters = {case.key: case.cluster for case in cases}
        known = {*clusters, *set_aside}
    clusters = _only(clusters, 0, configs, f"{source.path} has no config")
    clusters = _only(clusters, 1, subsets, f"{source.path} has no subset")
    kept, sample = sampling.sample(clusters, limit, seed, in_proportion=adapter.is_pooled)
    shown = {subset for _, subset, _ in kept}
    selected = _cases(release, str(split), kept) if release else (c for c in cases if c.key in kept)
    cases = sorted(selected, key=lambda case: case.key)
    about = Benchmark(
        name=source.name or name,
        location=str(source.path),
        version=version,
        digest=digest_of(cases),
        split=split,
        sample_limit=limit if sample else None,
        sample_seed=seed if sample else None,
        items=len(cases),
        adapter=None if adapter is roster.DEFAULT else adapter.name,
        set_aside=list({r.where: r for r in set_aside.values() if r.subset in shown}.values()),
        cautions=adapter.cautions(listed),
    )
    notes += [sample] if sample else []
    if count := sum(bool(case.history) for case in cases):
        notes.append(f"{count:,} items have a system prompt or earlier turns.")
    baselines = {s.name: s.baselines for s in release.manifest.subsets} if release else {}
    return Bench(about, rule, cases, known - kept, splits, notes, baselines)


def with_dev(location: Source) -> tuple[Bench, Bench | None]:
    """Reads a benchmark's usual split, and its split for tuning if it has one."""
    bench = read(location)
    others = [name for name in locate.DEV_SPLITS if name in bench.splits]
    is_apart = others and bench.about.split not in others
    return bench, read(location, split=others[0]) if is_apart else None


def require_apart(benchmark: Source, *folders: Place | None) -> None:
    """Refuses folders that lie in a release, or whose files a rerun would read as the benchmark."""
    require_outside_releases(*folders)
    for place in filter(None, folders):
        if f"{files.absolute(place)}/".startswith(f"{files.absolute(benchmark.path)}/"):
            raise InputError(f"{place} overlaps the benchmark {benchmark.path}. Write elsewhere.")


def named(asked: Sequence[str], present: Sequence[str], lacks: str) -> set[str]:
    """Returns the present names that were asked for, in any letter case and with any separators."""
    wanted = set()
    for name in [asked] if isinstance(asked, str) else asked or present:
        found = name if name in present else fields.first_key(present, [fields.plain(name)])
        if found is None:
            raise InputError(f"{lacks} '{name}'. {choices(name, present)}")
        wanted.add(found)
    return wanted


def _only(clusters: dict[Key, str], part: int, asked: Sequence[str], lacks: str) -> dict[Key, str]:
    """Keeps the keys whose config (part 0) or subset (part 1) was asked for."""
    wanted = named(asked, sorted({key[part] for key in clusters}), lacks)
    return {key: cluster for key, cluster in clusters.items() if key[part] in wanted}


def _key(config: str, row: Mapping[str, str]) -> Key:
    return config, row["subset"], row["id"]


def _history(row: Mapping[str, Any]) -> tuple[Message, ...]:
    return tuple(Message(**turn) for turn in row.get(HISTORY) or ())


def _cluster(row: Mapping[str, Any]) -> str:
    first = opening(_history(row), row.get("prompt", ""))
    return cluster_of(row["subset"], row["id"], first, row.get("haystack_id"))


def _site(row: Mapping[str, Any]) -> NeedleSite:
    names = _SITE if row.get("evidence_distance") is None else _SITE + _EVIDENCE
    return NeedleSite(**{name: row[name] for name in names})


def _index(release: Release, split: str) -> tuple[dict[Key, str], set[Key]]:
    """Reads the split's clusters and every split's keys, but no replies, which can be gigabytes."""
    clusters, known = {}, set()
    for part in release.parts():
        linking = ["prompt", HISTORY] if part.config == "default" else ["haystack_id"]
        columns = ["subset", "id", *linking]
        try:
            table = files.read_table(release.path(part.name), columns)
        except (OSError, pa.ArrowException):
            table = part.read().select(columns)  # which says what is wrong with the file
        for row in table.to_pylist():
            known.add(_key(part.config, row))
            if part.split == split:
                clusters[_key(part.config, row)] = _cluster(row)
    return clusters, known


def _cases(release: Release, split: str, kept: Collection[Key]) -> Iterator[Case]:
    configs = {config for config, _, _ in kept}
    for part in release.parts():
        if part.split != split or part.config not in configs:
            continue
        table = part.read()
        keys = (_key(part.config, row) for row in table.select(["subset", "id"]).to_pylist())
        for row in table.filter(pa.array([key in kept for key in keys], pa.bool_())).to_pylist():
            yield Case(
                config=part.config,
                subset=row["subset"],
                id=row["id"],
                prompt=row["prompt"],
                history=_history(row),
                chosen=tuple(row["chosen"]),
                rejected=tuple(row["rejected"]),
                cluster=_cluster(row),
                site=None if part.config == "default" else _site(row),
                source=row.get("source") or None,
            )
