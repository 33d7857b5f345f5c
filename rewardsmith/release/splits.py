"""Which split an item is in, the order of rows, and the digest of them all."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

import pyarrow as pa

from rewardsmith.schemas.records import Candidate
from rewardsmith.text.hashing import digest, draw

NAMES = ("test", "dev")
NEEDLE_CONFIGS = ("needle", "needle_control", "needle_in_place")
FOLDERS = {"default": "data"} | {name: name for name in NEEDLE_CONFIGS}
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def split_of(prompt: Candidate, dev_share: float) -> str:
    """By its wording alone, so that it stays on its side in every version and with any seed.

    Case, punctuation and numbers play no part, which keeps a question's variants together. So does
    a family of computed questions. Changing this rule would move published items.
    """
    text = _NUMBER.sub("0", unicodedata.normalize("NFKC", prompt.text).casefold())
    is_computed = any(reply.origin == "computed" for reply in prompt.completions or ())
    key = f"family {prompt.category}" if is_computed else " ".join(re.findall(r"\w+", text))
    return "dev" if draw(0, key, "split") < dev_share else "test"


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
