"""From labelled replies to items: what each prompt offers, which offer is taken, and reviews."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa

from rewardsmith.curation import decisions
from rewardsmith.models.client import Client
from rewardsmith.models.client import tally as tally_of
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Assembled, Drop, Prompt
from rewardsmith.shortcuts import rules
from rewardsmith.shortcuts.balance import balance
from rewardsmith.storage.shards import Shard, Stage
from rewardsmith.subsets import ties
from rewardsmith.subsets.roster import Subsets
from rewardsmith.text.hashing import draw
from rewardsmith.transforms.shards import MapShards, Regroup


class Assemble(MapShards):
    """Turns `Prompt` rows into `Assembled` rows, each with offers or a drop."""

    def __init__(self, subsets: Subsets, client: Client) -> None:
        super().__init__(_assemble, subsets, client)
        judges = [judge for subset in subsets.values() for judge in subset.context.judges]
        self.uses_models, self.one_at_a_time = bool(judges), client.has_limits(judges)


async def _offered(prompt: Prompt, subsets: Subsets) -> Assembled:
    subset, row = subsets[str(prompt.subset)], Assembled(**vars(prompt))
    offers = subset.offers(prompt)
    if not isinstance(offers, Drop):
        offers = await subset.confirm(offers)
    return (
        replace(row, drop=offers) if isinstance(offers, Drop) else replace(row, offers=(*offers,))
    )


def _assemble(shard: Shard, subsets: Subsets, client: Client) -> Shard:
    rows, calls = client.run(_offered(p, subsets) for p in arrow.from_table(Prompt, shard.table))
    return shard.holding(arrow.to_table(Assembled, rows), tally_of(calls))


class PairTies(MapShards):
    """Turns Ties questions into `Assembled` rows."""

    def __init__(self) -> None:
        super().__init__(_pair_ties)


def _pair_ties(shard: Shard) -> Shard:
    prompts = arrow.from_table(Prompt, shard.table)
    rows = [Assembled(**vars(prompt), offers=(ties.pair(prompt),)) for prompt in prompts]
    return shard.holding(arrow.to_table(Assembled, rows))


class Balance(Regroup):
    """Decides which offer each prompt gives. Only the offers' giveaways travel, not their texts."""

    def __init__(self, max_trim: Mapping[str, float], seed: int, stage: Stage) -> None:
        super().__init__(_giveaways, partial(_balance, max_trim=max_trim, seed=seed), stage)


def _giveaways(shard: Shard) -> pa.Table:
    rows = arrow.from_table(Assembled, shard.table)
    found = [json.dumps([rules.giveaways(offer.items) for offer in row.offers]) for row in rows]
    return decisions.placed(shard, ["id", "subset"]).append_column("offers", pa.array(found))


def _balance(keys: pa.Table, max_trim: Mapping[str, float], seed: int) -> pa.Table:
    rows: list[dict[str, Any]] = keys.to_pylist()
    rows.sort(key=lambda row: (row["subset"], draw(seed, row["id"], "balance")))
    outcomes: list[int | str] = []
    for name, own in groupby(rows, key=lambda row: row["subset"]):
        outcomes += balance([json.loads(row["offers"]) for row in own], max_trim[name])
    return decisions.table(
        [row["shard"] for row in rows],
        [row["position"] for row in rows],
        pick=[0 if isinstance(one, str) else one for one in outcomes],
        drop=[
            Drop("shortcut", f"too many items favour '{one}'") if isinstance(one, str) else None
            for one in outcomes
        ],
    )
