"""From long answers, recorded or still to be written, to needle pairs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from rewardsmith.curation import decisions, passages, screen
from rewardsmith.models.client import Client
from rewardsmith.models.client import tally as tally_of
from rewardsmith.needles import haystacks, in_place, sweeps, writing
from rewardsmith.needles.choice import TwinChooser
from rewardsmith.needles.pairs import SWEPT, Haystack, answer_of
from rewardsmith.schemas import arrow
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.needles import BANKED, NeedleGrid, Needles
from rewardsmith.schemas.recipe import Curation
from rewardsmith.schemas.records import Drop, Injected, Prompt
from rewardsmith.storage.shards import Shard, Stage, part_tally
from rewardsmith.transforms.curate import curate
from rewardsmith.transforms.shards import MapShards, Regroup


def _fault(row: Prompt, grid: NeedleGrid, seed: int) -> Drop | None:
    return haystacks.fault(row, grid, seed) or screen.private_data(answer_of(row))


class ScreenAnswers(MapShards):
    """Holds a haystack's prompt to the pool's rules, and its answer to the grid's."""

    def __init__(self, rules: Curation, grid: NeedleGrid, seed: int, can_write: bool) -> None:
        super().__init__(_screen, rules, grid, seed, can_write)


def _screen(shard: Shard, rules: Curation, grid: NeedleGrid, seed: int, can_write: bool) -> Shard:
    rows = [
        row
        if row.drop or (can_write and not answer_of(row))
        else replace(row, drop=_fault(row, grid, seed))
        for row in map(passages.posed, arrow.from_table(Prompt, curate(shard, rules).table))
    ]
    return shard.holding(arrow.to_table(Prompt, rows))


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
    uses = haystacks.choose(ranks.to_pylist(), count)
    return decisions.table(
        ranks["shard"].to_pylist(),
        ranks["position"].to_pylist(),
        subset=[None if isinstance(use, Drop) else use for use in uses],
        drop=[use if isinstance(use, Drop) else None for use in uses],
    )


class PrepareHaystacks(MapShards):
    """Has missing answers written, and gives each answer that will be swept its twin."""

    def __init__(self, plan: Needles, judges: Sequence[ChatModel], client: Client) -> None:
        super().__init__(_prepare, plan, judges, client)
        self.uses_models = bool(plan.models() or set(BANKED) & set(plan.kinds))
        self.one_at_a_time = client.has_limits([*plan.models(), *judges])


async def _prepared(row: Prompt, plan: Needles, chooser: TwinChooser) -> Prompt:
    if plan.generator and not answer_of(row):
        answer = await writing.written(plan.generator, str(row.posed), plan)
        row = replace(row, completions=(answer,))
        row = replace(row, drop=_fault(row, plan, chooser.seed))
    if row.drop or row.subset != SWEPT or not plan.inserted:
        return row
    twin = await chooser.choose(row.text, answer_of(row))
    return replace(row, drop=twin) if isinstance(twin, Drop) else replace(row, twin=twin)


def _prepare(shard: Shard, plan: Needles, judges: Sequence[ChatModel], client: Client) -> Shard:
    chooser = TwinChooser(plan, client.seed, client.cache_root, plan.writer, judges)
    rows, calls = client.run(
        _prepared(r, plan, chooser) for r in arrow.from_table(Prompt, shard.table)
    )
    calls.paid["embedding"] = chooser.embedded
    return shard.holding(arrow.to_table(Prompt, rows), tally_of(calls))


class InjectNeedles(MapShards):
    """Turns `Prompt` rows into `Injected` rows: a sweep for each length, and in-place edits."""

    def __init__(self, grid: NeedleGrid, seed: int) -> None:
        super().__init__(_inject, grid, seed)


def _injected(prompt: Prompt, grid: NeedleGrid, seed: int) -> Injected:
    stack = Haystack(prompt, grid.tokenizer)
    row = Injected(
        **vars(prompt),
        sweeps=sweeps.sweeps(stack, prompt.twin, grid) if prompt.twin else (),
        edits=in_place.pairs(stack, grid, seed),
    )
    nothing = Drop("no_sweep", "no length of the grid could be completed")
    return row if any(row.pairs().values()) else replace(row, drop=nothing)


def _inject(shard: Shard, grid: NeedleGrid, seed: int) -> Shard:
    rows = [_injected(prompt, grid, seed) for prompt in arrow.from_table(Prompt, shard.table)]
    tally = part_tally(sweep.drop for row in rows for sweep in row.sweeps)
    for row in rows:
        whole = [not sweep.drop for sweep in row.sweeps]
        tally.update(f"{name}/{one.kind}" for name, own in row.pairs().items() for one in own)
        tally.update(
            {"haystacks/swept": any(whole), "haystacks/complete": any(whole) and all(whole)}
        )
    return shard.holding(arrow.to_table(Injected, rows), tally)
