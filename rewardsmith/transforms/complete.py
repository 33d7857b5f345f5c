"""Getting replies to posed prompts, recorded or generated, and labelling them."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import decisions
from rewardsmith.models.client import Client
from rewardsmith.models.client import tally as tally_of
from rewardsmith.release import splits
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Prompt
from rewardsmith.storage.shards import Shard, Stage, Task, part_tally
from rewardsmith.subsets import neighbours, sampling
from rewardsmith.subsets.focus import Focus
from rewardsmith.subsets.recorded import with_recorded
from rewardsmith.subsets.roster import Subsets, models_of
from rewardsmith.transforms.shards import MapShards, Regroup


class FindNeighbours(Regroup):
    """Gives each Focus prompt its neighbours. They share its split, as they share replies."""

    uses_models = True

    def __init__(self, focus: Focus, dev_share: float, stage: Stage) -> None:
        keys = partial(_prompts_of, subset=focus.context.name, dev_share=dev_share)
        super().__init__(keys, partial(_neighbours, focus=focus), stage)


def _prompts_of(shard: Shard, subset: str, dev_share: float) -> pa.Table:
    sides = [splits.split_of(row, dev_share) for row in arrow.from_table(Prompt, shard.table)]
    rows = decisions.placed(shard, ["id", "text"]).append_column("split", pa.array(sides))
    return rows.filter(pc.equal(shard.table["subset"], subset))


def _neighbours(keys: pa.Table, focus: Focus) -> pa.Table:
    keys = keys.sort_by("id")
    texts, groups = keys["text"].to_pylist(), keys["split"].to_pylist()
    found = neighbours.nearest(focus.encoder.encode(texts), groups) if texts else []
    return decisions.table(
        keys["shard"].to_pylist(),
        keys["position"].to_pylist(),
        variants=[[texts[i] for i in own] for own in found],
    )


class ImportCompletions(MapShards):
    """Gives each prompt the recorded answers to its exact wording, and those to its neighbours."""

    def __init__(self, recorded: Sequence[Task]) -> None:
        super().__init__(with_recorded, recorded)


class Generate(MapShards):
    """Samples and labels replies until each prompt has enough for an item, or has had its share."""

    def __init__(self, subsets: Subsets, client: Client) -> None:
        super().__init__(_generate, subsets, client)
        models = models_of(subsets)
        self.uses_models = bool(models) or any(isinstance(s, Focus) for s in subsets.values())
        self.one_at_a_time = client.has_limits(models)


def _generate(shard: Shard, subsets: Subsets, client: Client) -> Shard:
    prompts, calls = client.run(
        sampling.complete(prompt, subsets[str(prompt.subset)])
        for prompt in arrow.from_table(Prompt, shard.table)
    )
    replies = [reply for prompt in prompts for reply in prompt.completions or ()]
    tally = part_tally(reply.drop for reply in replies)
    tally.update(tally_of(calls))
    tally.update(f"generators/{reply.model}" for reply in replies if reply.sample is not None)
    return shard.holding(arrow.to_table(Prompt, prompts), tally)
