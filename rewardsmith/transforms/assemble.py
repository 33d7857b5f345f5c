"""Makes items from labelled replies: what each prompt offers, and which offer is taken."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import pyarrow as pa

from rewardsmith.curation import decisions
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Assembled, Candidate, Drop
from rewardsmith.schemas.statistics import CallLoad, Statistics
from rewardsmith.shortcuts import rules
from rewardsmith.shortcuts.balance import balance
from rewardsmith.subsets.base import Subsets
from rewardsmith.text.hashing import draw
from rewardsmith.transforms.base import Batch
from rewardsmith.transforms.generate import CallsModels
from rewardsmith.transforms.regroup import Regroup, with_members


class Assemble(CallsModels):
    """Turns `Candidate` rows into `Assembled` rows, each with offers or a drop."""

    subsets: Subsets

    def loads(self) -> Sequence[CallLoad]:
        loads = (load for subset in self.subsets.values() for load in subset.loads())
        return [load for load in loads if load.role == "judge"]

    def process(self, batch: Batch) -> Batch:
        rows, calls = self.client.run(map(self._offered, arrow.from_table(Candidate, batch.table)))
        return batch.with_table(arrow.to_table(Assembled, rows), Statistics(calls=calls))

    async def _offered(self, prompt: Candidate) -> Assembled:
        subset, row = self.subsets[prompt.subset], Assembled(**vars(prompt))
        offers = subset.offers(prompt)
        if not isinstance(offers, Drop):
            offers = await subset.confirm(offers)
        if isinstance(offers, Drop):
            return replace(row, drop=offers)
        return replace(row, offers=tuple(offers))


class Balance(Regroup):
    """Decides which offer each prompt gives. Only the offers' giveaways travel, not their texts."""

    max_trim: Mapping[str, float]
    """By subset."""
    seed: int

    def keys(self, batch: Batch) -> pa.Table:
        rows = arrow.from_table(Assembled, batch.table)
        found = [json.dumps([rules.giveaways(offer.items) for offer in row.offers]) for row in rows]
        keys = with_members(batch).select([decisions.MEMBER, "id", "subset"])
        return keys.append_column("offers", pa.array(found))

    def combine(self, keys: pa.Table) -> pa.Table:
        rows = keys.to_pylist()
        rows.sort(key=lambda row: (row["subset"], draw(self.seed, row["id"], "balance")))
        picks: list[int | str] = []
        for name, alike in groupby(rows, key=lambda row: row["subset"]):
            picks += balance([json.loads(row["offers"]) for row in alike], self.max_trim[name])
        return decisions.table(
            [row[decisions.MEMBER] for row in rows],
            pick=[0 if isinstance(pick, str) else pick for pick in picks],
            drop=[
                Drop("shortcut", f"too many items favour '{pick}'") if type(pick) is str else None
                for pick in picks
            ],
        )
