"""Gives rows their ids, and drops rows by them."""

from collections import Counter
from collections.abc import Mapping, Set

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import privacy
from rewardsmith.curation.screen import ISO_DATE
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Drop
from rewardsmith.schemas.statistics import Statistics
from rewardsmith.storage.shards import kept_rows
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms.base import Batch, Transform

_MASKED = "private data was masked"


class Identify(Transform):
    """Gives each row the id of its text, and notes its source's dates."""

    masks: bool = False
    """Whether private data is masked first. The id of an unmasked text would give it away."""

    def process(self, batch: Batch) -> Batch:
        table = _masked(batch.table) if self.masks else batch.table
        ids = [text_id(text) if text else "" for text in table["text"].to_pylist()]
        kept, source = kept_rows(table), table["source"][0].as_py()
        dates = kept["date"].filter(pc.match_substring_regex(kept["date"], ISO_DATE))
        counted = Statistics(
            dates={source: set(filter(None, pc.min_max(dates).as_py().values()))},
            undated=Counter({source: len(kept) - len(dates)}),
            repaired=len(pc.indices_nonzero(pc.not_equal(table["repair"], _MASKED))),
        )
        return batch.with_table(arrow.with_column(table, "id", ids), counted)


def _masked(table: pa.Table) -> pa.Table:
    masked = {
        row: privacy.mask(text, found)
        for row, text in enumerate(table["text"].to_pylist())
        if (found := privacy.find(text))
    }
    table = arrow.with_cells(table, "text", masked)
    return arrow.with_cells(table, "repair", dict.fromkeys(masked, _MASKED))


class Exclude(Transform):
    """Drops the prompts that `drops` names by id."""

    drops: Mapping[str, Drop]

    def process(self, batch: Batch) -> Batch:
        ids = enumerate(batch.table["id"].to_pylist())
        named = {row: self.drops[id] for row, id in ids if id in self.drops}
        return batch.with_table(arrow.with_cells(batch.table, "drop", named))


class KeepAnswersTo(Transform):
    """Drops the recorded answers whose prompt is not one of `ids`."""

    ids: Set[str]

    def process(self, batch: Batch) -> Batch:
        has_answer = batch.table["completions"].is_valid().to_pylist()
        unwanted = Drop("prompt_not_selected")
        drops = [
            Drop("no_answer") if not answered else None if id in self.ids else unwanted
            for id, answered in zip(batch.table["id"].to_pylist(), has_answer, strict=True)
        ]
        return batch.with_table(arrow.with_column(batch.table, "drop", drops))
