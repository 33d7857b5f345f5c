"""From posed prompts to items: getting replies, labelling them, and picking four."""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import screen
from rewardsmith.models.call_cache import CachedModel
from rewardsmith.schemas import arrow
from rewardsmith.schemas.recipe import ChatModel
from rewardsmith.schemas.records import Assembled, Completion, Drop, Prompt
from rewardsmith.storage.shards import Shard, Task, part_tally
from rewardsmith.subsets import items, sampling
from rewardsmith.subsets.items import Subset
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms.shards import MapShards

Subsets = Mapping[str, Subset]
# A process holds one model, and its threads take turns with it.
_MODEL_LOCK = threading.Lock()


class ImportCompletions(MapShards):
    """Gives each prompt the recorded answers to its exact wording."""

    def __init__(self, recorded: Sequence[Task]) -> None:
        super().__init__(_import, recorded)


def _import(shard: Shard, recorded: Sequence[Task]) -> Shard:
    ids = [text_id(text) for text in shard.table["posed"].to_pylist()]
    answers: dict[str, list[Completion]] = defaultdict(list)
    for table in (task.source.read() for task in recorded):
        for row in arrow.from_table(Prompt, table.filter(pc.is_in(table["id"], pa.array(ids)))):
            answers[row.id] += map(_screened, row.completions or ())
    ordered = [sorted(answers[id], key=lambda answer: (answer.model, answer.text)) for id in ids]
    return shard.holding(arrow.with_column(shard.table, "completions", ordered))


def _screened(recorded: Completion) -> Completion:
    """A logged reply can repeat what its user said in a turn that we never see."""
    return replace(recorded, drop=screen.private_data(recorded.text))


class Generate(MapShards):
    """Samples replies until each prompt has enough for an item, or has had its share."""

    def __init__(
        self, subsets: Subsets, models: Sequence[ChatModel], cache_root: str, seed: int
    ) -> None:
        super().__init__(_generate, subsets, models, cache_root, seed)
        self.uses_models = bool(models)


def _generate(
    shard: Shard, subsets: Subsets, models: Sequence[ChatModel], cache_root: str, seed: int
) -> Shard:
    cached = [CachedModel(model, cache_root, seed) for model in models]
    with _MODEL_LOCK:
        prompts = sampling.sample(arrow.from_table(Prompt, shard.table), subsets, cached, seed)
    prompts = [
        prompt if prompt.completions else replace(prompt, drop=Drop("no_replies"))
        for prompt in prompts
    ]
    replies = (reply for prompt in prompts for reply in prompt.completions or ())
    tally = {f"models/{reply.revision}/{reply.model}": 1 for reply in replies if reply.revision}
    tally["calls/generation"] = sum(model.calls for model in cached)
    return shard.holding(arrow.to_table(Prompt, prompts), tally)


class Label(MapShards):
    """Drops unusable replies, and labels the others by their subset's verifier."""

    def __init__(self, subsets: Subsets) -> None:
        super().__init__(_label, subsets)


def _label(shard: Shard, subsets: Subsets) -> Shard:
    labelled = [
        items.labelled(p, subsets[str(p.subset)]) for p in arrow.from_table(Prompt, shard.table)
    ]
    drops = [None if items.usable(replies) else Drop("no_usable_reply") for replies in labelled]
    table = arrow.with_column(
        arrow.with_column(shard.table, "completions", labelled), "drop", drops
    )
    return shard.holding(table, part_tally(reply.drop for replies in labelled for reply in replies))


class Assemble(MapShards):
    """Turns `Prompt` rows into `Assembled` rows, each with an item or a drop."""

    def __init__(self, subsets: Subsets) -> None:
        super().__init__(_assemble, subsets)


def _assemble(shard: Shard, subsets: Subsets) -> Shard:
    rows = []
    for prompt in arrow.from_table(Prompt, shard.table):
        made = subsets[str(prompt.subset)].assemble(prompt, items.usable(prompt.completions))
        outcome = {"drop": made} if isinstance(made, Drop) else {"item": made}
        rows.append(Assembled(**(vars(prompt) | outcome)))
    tally = Counter(f"items/{row.subset}" for row in rows if row.item)
    return shard.holding(arrow.to_table(Assembled, rows), tally)
