"""Which split an item is in, the order of rows, and the digest of them all."""

import hashlib
from collections.abc import Iterable

import pyarrow as pa

from rewardsmith.text.hashing import digest, draw

NAMES = ("test", "dev")
NEEDLE_CONFIGS = ("needle", "needle_control", "needle_in_place")
FOLDERS = {"default": "data"} | {name: name for name in NEEDLE_CONFIGS}


def split_of(prompt_id: str, dev_share: float) -> str:
    """The recipe's seed plays no part, so a prompt has the same split in every benchmark."""
    return "dev" if draw(0, prompt_id, "split") < dev_share else "test"


def sort_items(table: pa.Table) -> pa.Table:
    return table.sort_by([("subset", "ascending"), ("id", "ascending")])


def sort_needles(table: pa.Table) -> pa.Table:
    return table.sort_by(
        [
            (name, "ascending")
            for name in ("haystack_id", "length_bucket", "position_requested", "position", "id")
        ]
    )


def row_digests(config: str, split: str, table: pa.Table) -> list[str]:
    return [
        digest(config, split, row) for batch in table.to_batches(256) for row in batch.to_pylist()
    ]


def content_digest(rows: Iterable[str]) -> str:
    """Over logical rows, because Parquet's bytes change with the version that wrote them."""
    return hashlib.sha256("".join(sorted(rows)).encode()).hexdigest()
