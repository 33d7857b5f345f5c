"""Bringing rows in."""

from collections.abc import Mapping, Set

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import privacy
from rewardsmith.curation.screen import ISO_DATE
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Drop
from rewardsmith.storage.shards import Shard, kept_rows
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms.shards import MapShards

_MASKED = "private data was masked"


class MaskPrivateData(MapShards):
    """Goes before `Identify`, since the id of an unmasked text would give a phone number away."""

    def __init__(self) -> None:
        super().__init__(_mask)


def _mask(shard: Shard) -> Shard:
    masked = {
        i: privacy.mask(text, found)
        for i, text in enumerate(shard.table["text"].to_pylist())
        if (found := privacy.find(text))
    }
    table = arrow.with_cells(shard.table, "text", masked)
    return shard.holding(arrow.with_cells(table, "repair", dict.fromkeys(masked, _MASKED)))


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
    tally["rows/repaired"] = len(pc.indices_nonzero(pc.not_equal(table["repair"], _MASKED)))
    return shard.holding(table, tally)


class KeepOut(MapShards):
    """Drops the prompts that `drops` names by id."""

    def __init__(self, drops: Mapping[str, Drop]) -> None:
        super().__init__(_keep_out, drops)


def _keep_out(shard: Shard, drops: Mapping[str, Drop]) -> Shard:
    ids = enumerate(shard.table["id"].to_pylist())
    own = {i: drops[id] for i, id in ids if id in drops}
    return shard.holding(arrow.with_cells(shard.table, "drop", own))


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
