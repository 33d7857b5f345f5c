"""Bringing rows in."""

from collections.abc import Set

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation.screen import ISO_DATE
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Drop
from rewardsmith.storage.shards import Shard, kept_rows
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms.shards import MapShards


class Identify(MapShards):
    """Gives each row the id of its text, and notes each source's dates."""

    def __init__(self) -> None:
        super().__init__(_identify)


def _identify(shard: Shard) -> Shard:
    ids = [text_id(text) if text else "" for text in shard.table["text"].to_pylist()]
    table = arrow.with_column(shard.table, "id", ids)
    kept = kept_rows(table)
    dates = kept["date"].filter(pc.match_substring_regex(kept["date"], ISO_DATE))
    source = table["source"][0].as_py()
    tally = {f"dates/{day}/{source}": 1 for day in pc.min_max(dates).as_py().values() if day}
    tally[f"undated/{source}"] = len(kept) - len(dates)
    tally["rows/repaired"] = len(table) - table["repair"].null_count
    return shard.holding(table, tally)


class KeepAnswersTo(MapShards):
    """Drops the recorded answers whose prompt is not one of `ids`."""

    def __init__(self, ids: Set[str]) -> None:
        super().__init__(_keep_answers_to, sorted(ids))


def _keep_answers_to(shard: Shard, ids: list[str]) -> Shard:
    is_wanted = pc.is_in(shard.table["id"], pa.array(ids, pa.string())).to_pylist()
    has_answer = shard.table["completions"].is_valid().to_pylist()
    drops = [
        Drop("no_answer") if not answered else None if wanted else Drop("prompt_not_selected")
        for wanted, answered in zip(is_wanted, has_answer, strict=True)
    ]
    return shard.holding(arrow.with_column(shard.table, "drop", drops))
