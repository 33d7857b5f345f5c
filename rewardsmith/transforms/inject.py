"""From recorded long answers to needle pairs."""

from dataclasses import replace
from functools import partial

import pyarrow as pa

from rewardsmith.curation import decisions, screen
from rewardsmith.needles import haystacks
from rewardsmith.needles.sweeps import Haystack
from rewardsmith.schemas import arrow
from rewardsmith.schemas.recipe import Curation, NeedleGrid
from rewardsmith.schemas.records import Drop, Injected, Prompt
from rewardsmith.storage.shards import Shard, Stage, part_tally
from rewardsmith.transforms.curate import curate
from rewardsmith.transforms.shards import MapShards, Regroup


class ScreenAnswers(MapShards):
    """Holds a haystack's prompt to the pool's rules, and its answer to the grid's."""

    def __init__(self, rules: Curation, grid: NeedleGrid) -> None:
        super().__init__(_screen, rules, grid)


def _screen(shard: Shard, rules: Curation, grid: NeedleGrid) -> Shard:
    shard = curate(shard, rules)
    drops = [
        row.drop or haystacks.fault(row, grid) or _private_data(row)
        for row in arrow.from_table(Prompt, shard.table)
    ]
    return shard.holding(arrow.with_column(shard.table, "drop", drops))


def _private_data(row: Prompt) -> Drop | None:
    assert row.completions
    return screen.private_data(row.completions[0].text)


class ChooseAnswers(Regroup):
    def __init__(self, grid: NeedleGrid, count: int, seed: int, stage: Stage) -> None:
        super().__init__(
            partial(_ranks, grid=grid, seed=seed), partial(_choose, count=count), stage
        )


def _ranks(shard: Shard, grid: NeedleGrid, seed: int) -> pa.Table:
    rows = enumerate(arrow.from_table(Prompt, shard.table))
    return pa.Table.from_pylist(
        [haystacks.rank(row, grid, seed) | {"shard": shard.name, "position": i} for i, row in rows]
    )


def _choose(ranks: pa.Table, count: int) -> pa.Table:
    drops = haystacks.choose(ranks.to_pylist(), count)
    return decisions.table(ranks["shard"].to_pylist(), ranks["position"].to_pylist(), drop=drops)


class InjectNeedles(MapShards):
    """Turns `Prompt` rows into `Injected` rows, with a sweep for each length of the grid."""

    def __init__(self, grid: NeedleGrid, seed: int) -> None:
        super().__init__(_inject, grid, seed)


def _inject(shard: Shard, grid: NeedleGrid, seed: int) -> Shard:
    rows = []
    for prompt in arrow.from_table(Prompt, shard.table):
        assert prompt.completions
        haystack = Haystack(prompt, prompt.completions[0], grid, seed)
        sweeps = tuple(haystack.sweep(length) for length in grid.lengths)
        drop = (
            Drop("no_sweep", "no length of the grid could be completed")
            if all(s.drop for s in sweeps)
            else None
        )
        rows.append(replace(Injected(**vars(prompt)), sweeps=sweeps, drop=drop))
    tally = part_tally(sweep.drop for row in rows for sweep in row.sweeps)
    tally["items/needle"] = sum(len(sweep.needles) for row in rows for sweep in row.sweeps)
    return shard.holding(arrow.to_table(Injected, rows), tally)
