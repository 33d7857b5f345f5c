"""Digests, counts and writes the rows of a release that is being made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rewardsmith.release import splits
from rewardsmith.release.layout import ROW_GROUP
from rewardsmith.release.reader import Part
from rewardsmith.schemas.manifest import Split
from rewardsmith.storage import files


@dataclass(frozen=True)
class Content:
    parts: Sequence[Part]

    @cached_property
    def _summary(self) -> tuple[str, list[Split]]:
        digests: list[str] = []
        found: dict[tuple[str, str], Split] = {}
        for part in self.parts:
            table = part.read()
            digests += splits.row_digests(part.config, part.split, table)
            blank = Split(config=part.config, name=part.split, rows=0, bytes=0, subsets={})
            split = found.setdefault((part.config, part.split), blank)
            split.rows, split.bytes = split.rows + len(table), split.bytes + table.nbytes
            split.subsets = dict(Counter(split.subsets) + Counter(table["subset"].to_pylist()))
        return splits.content_digest(digests), list(found.values())

    @property
    def digest(self) -> str:
        return self._summary[0]

    @property
    def splits(self) -> list[Split]:
        return self._summary[1]

    def values(self, config: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        for table in (part.read() for part in self.parts if part.config == config):
            yield from zip(*(table[name].to_pylist() for name in columns), strict=True)

    def write(self, folder: str) -> list[str]:
        totals = Counter((part.config, part.split) for part in self.parts)
        written, names = Counter[tuple[str, str]](), []
        for part in self.parts:
            key = (part.config, part.split)
            number = f"{written[key]:05}-of-{totals[key]:05}"
            names.append(f"{splits.FOLDERS[part.config]}/{part.split}-{number}.parquet")
            written[key] += 1
            files.write_table(
                files.join(folder, names[-1]),
                part.read(),
                row_group_size=ROW_GROUP,
                compression="zstd",
                write_page_index=True,
            )
        return names
