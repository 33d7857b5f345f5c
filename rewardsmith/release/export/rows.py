"""Chooses the rows of an export, and writes them as JSON Lines or as a data set's folder."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from rewardsmith.errors import InputError, choices
from rewardsmith.release import layout, licences
from rewardsmith.release.card.markdown import prose
from rewardsmith.release.card.metadata import hub_license
from rewardsmith.release.export.origin import sentence
from rewardsmith.release.layout import CARD, ROW_GROUP
from rewardsmith.release.reader import Release
from rewardsmith.release.verify.rows import check_rows, schema_faults
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Item, Message
from rewardsmith.storage import files
from rewardsmith.text.size import likely_tokens
from rewardsmith.text.wording import counted

Row = dict[str, Any]


class Written(NamedTuple):
    rows: int
    contents: str
    notes: Iterable[str]


class Folder(NamedTuple):
    """A data set with one split, under the name that its readers ask for."""

    split: str
    schema: pa.Schema


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A format that turns each item into rows."""

    rows: Callable[[Item], Iterable[Row]]
    unit: str = "item"
    folder: Folder | None = None
    """Without one, or for a path that ends in `.jsonl`, it is JSON Lines."""
    holds_ties: bool = False
    holds_history: Callable[[Sequence[Message]], bool] = lambda _: False
    history_limit: str = (
        "takes a prompt to be one user turn. The format rewardbench-cli keeps earlier turns, and "
        "trl also a system prompt"
    )
    """What its reader does that rules out other histories, and which formats keep them."""
    is_for_training: bool = False
    is_read_by_pandas: bool = False
    cut_at: int | None = None
    """The tokens that its usual reader keeps of a prompt and a reply."""
    judged_among: int | None = None
    """How many replies its script for judges needs an item to have."""

    def write(
        self, release: Release, target: str, out: str, config: str | None, split: str | None
    ) -> Written:
        """Writes at the local path `target` what is meant for `out`."""
        config, tally = _config(release, config), Counter[str]()
        split = self._split(release, config, split)
        rows = self._rows(_items(release, config, split), tally)
        folder = None if out.lower().endswith(".jsonl") else self.folder
        if folder:
            _write_folder(target, folder, rows, _card(release, config, split, folder))
        else:
            _write_lines(target, rows)
        if not tally["rows"] and tally["histories"]:
            raise InputError(
                f"No item of {config}/{split} fits this format, as {tally['histories']:,} have a "
                f"history. {self._why_no_history}"
            )
        if not tally["rows"]:
            raise InputError(
                f"{config}/{split} has only Ties items, which this format cannot hold. "
                "Use --format rewardbench2."
            )
        if self.is_read_by_pandas and not folder and not tally["worded ids"]:
            raise InputError(
                "Every id here looks like a number, so pandas would round it. "
                "Use --format rewardbench2 with a folder as --out."
            )
        contents = f"{counted(tally['rows'], self.unit)} from config {config}, split {split}"
        return Written(tally["rows"], contents, self._notes(config, split, tally, out, folder))

    @property
    def _why_no_history(self) -> str:
        return f"This format's reader {self.history_limit}. `rewardsmith eval` scores every item."

    def _split(self, release: Release, config: str, asked: str | None) -> str:
        split = asked if asked is not None else "dev" if self.is_for_training else "test"
        if split not in layout.SPLITS:
            raise InputError(f"There is no split '{split}'. {choices(split, layout.SPLITS)}")
        present = [part.split for part in release.parts(config)]
        if split not in present:
            risk = " A model trained on it cannot be scored on this benchmark."
            raise InputError(
                f"{release.name} has no {split} split in config {config}. "
                f"Add --split {present[0]} to export that one."
                + (risk if self.is_for_training and split == "dev" else "")
            )
        return split

    def _rows(self, items: Iterable[Item], tally: Counter[str]) -> Iterator[Row]:
        for item in items:
            if item.subset == layout.TIES and not self.holds_ties:
                tally["ties"] += 1
                continue
            if item.history and not self.holds_history(item.history):
                tally["histories"] += 1
                continue
            is_odd = self.judged_among not in (None, item.total_completions)
            tally["odd"] += is_odd and item.subset != layout.TIES
            longest = max(likely_tokens(item.conversation + reply) for reply in item.replies)
            tally["long"] += self.cut_at is not None and longest > self.cut_at
            tally["longest"] = max(tally["longest"], longest)
            tally["worded ids"] += not _is_number(item.id)
            for row in self.rows(item):
                tally["rows"] += 1
                yield row

    def _notes(
        self, config: str, split: str, tally: Counter[str], out: str, folder: Folder | None
    ) -> Iterator[str]:
        if config == layout.CONTROL:
            yield "Both sides of these pairs are true. Keep them out of accuracy and of training."
        if self.is_for_training and split == "test":
            yield "This is the test split. A model trained on it cannot be scored on it."
        if folder and split == "dev":
            yield f"These are dev items, though the folder calls its split '{folder.split}'."
        if tally["ties"]:
            yield (
                f"Left out {tally['ties']:,} Ties items, as their score needs all right replies "
                "side by side. The format rewardbench2 keeps them."
            )
        if tally["histories"]:
            items = counted(tally["histories"], "item")
            yield f"Left out {items} with a history. {self._why_no_history}"
        if tally["odd"]:
            yield (
                f"RewardBench's run_generative_v2.py ranks exactly {self.judged_among} replies, "
                f"and {tally['odd']:,} of these items have another number. Its run_v2.py takes any."
            )
        if tally["long"]:
            yield (
                f"RewardBench's scripts cut texts at {self.cut_at:,} tokens, which can hide the "
                f"error. About {tally['long']:,} of these items are longer, up to about "
                f"{tally['longest']:,} tokens, so raise its --max_length."
            )
        if not folder and not out.endswith(".jsonl"):
            yield "This is JSON Lines. Its readers may need a name that ends in .jsonl."
        if folder and self.is_read_by_pandas and ".jsonl" in out:
            yield "RewardBench takes any path with .jsonl in it for a file. Rename the folder."


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _config(release: Release, asked: str | None) -> str:
    present = [config for config in layout.FOLDERS if release.parts(config)]
    if not present:
        raise InputError(f"{release.name} lists no data file. Rebuild the release.")
    usual = next((name for name in present if name != layout.CONTROL), "default")
    config = usual if asked is None else asked
    if config not in present:
        raise InputError(f"{release.name} has no config '{config}'. {choices(config, present)}")
    return config


def _items(release: Release, config: str, split: str) -> Iterator[Item]:
    for part in release.parts(config):
        if part.split == split:
            table = part.read()
            if any(schema_faults(config, table)) or check_rows(config, split, table)[0]:
                raise InputError(
                    f"{release.name} has faulty rows. `rewardsmith verify` names them."
                )
            yield from arrow.from_table(layout.record_of(config), table)


def _write_lines(target: str, rows: Iterable[Row]) -> None:
    """Writes ASCII, which any locale reads, and in which U+2028 and U+0085 cannot end a line."""
    with files.open_write(target) as file:
        for row in rows:
            file.write(json.dumps(row).encode() + b"\n")


def _write_folder(target: str, folder: Folder, rows: Iterator[Row], card: str) -> None:
    files.write_bytes(files.join(target, CARD), card.encode())
    path = files.join(target, "data", f"{folder.split}-00000-of-00001.parquet")
    with (
        files.open_write(path) as file,
        pq.ParquetWriter(file, folder.schema, compression="zstd") as writer,
    ):
        while batch := list(islice(rows, ROW_GROUP)):
            writer.write_table(pa.Table.from_pylist(batch, folder.schema))


def _card(release: Release, config: str, split: str, folder: Folder) -> str:
    manifest = release.manifest
    origin = sentence(config, split, manifest.content_digest)
    data_files = [{"split": folder.split, "path": f"data/{folder.split}-*.parquet"}]
    front = {
        **hub_license(manifest.license),
        "configs": [{"config_name": "default", "data_files": data_files}],
        # `datasets` serves cached rows for a folder whose name and metadata it has seen before.
        "dataset_info": {"description": origin},
    }
    barred = "".join(f"{prose(line)}\n\n" for line in licences.prohibitions(release))
    return (
        f"---\n{yaml.safe_dump(front, sort_keys=False)}---\n\n"
        f"# An export of {manifest.name} {manifest.version}\n\n"
        f"{origin} Its card gives the sources, licences and limits.\n\n"
        f"{barred}Canary: {manifest.canary}\n"
    )
