"""Turning the ingested pool into the prompts that each subset will use."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import accumulate

import pyarrow as pa

from rewardsmith.curation import decisions, duplicates, screen, selection
from rewardsmith.curation.annotate import Annotators
from rewardsmith.curation.selection import Needs
from rewardsmith.models.client import Client
from rewardsmith.models.client import tally as tally_of
from rewardsmith.schemas import arrow
from rewardsmith.schemas.recipe import Curation
from rewardsmith.schemas.records import Drop, Prompt
from rewardsmith.sources.places import place_of
from rewardsmith.storage.shards import Output, Shard, Stage, Task
from rewardsmith.subsets.roster import Subsets
from rewardsmith.transforms.shards import MapShards, Regroup


class FindSharedKeys(Regroup):
    """The first half of deduplication: which prompts share a MinHash band, an id or an opening."""

    def __init__(self, tasks: Sequence[Task], rules: Curation, stage: Stage) -> None:
        starts = list(accumulate((task.source.rows for task in tasks), initial=0))
        buckets = duplicates.bucket_count(starts[-1])
        by_name = {task.name: start for task, start in zip(tasks, starts, strict=False)}
        keys = partial(duplicates.keys_of, starts=by_name, rules=rules, buckets=buckets)
        super().__init__(keys, partial(duplicates.shared_keys, rules=rules), stage, buckets)


class ChooseSurvivors(Regroup):
    """The second half: confirms the candidates against the prompts in `tasks`, and decides."""

    def __init__(self, tasks: Sequence[Task], rules: Curation, stage: Stage) -> None:
        super().__init__(_whole_shard, partial(duplicates.decide, tasks=tasks, rules=rules), stage)


def _whole_shard(shard: Shard) -> pa.Table:
    return shard.table


class ApplyDecisions(MapShards):
    """Carries a global step's decisions back to the rows. `otherwise` drops all the others."""

    def __init__(self, decided: Output, otherwise: Drop | None = None) -> None:
        super().__init__(_apply, decided.stage if decided.markers else None, otherwise)


@lru_cache(maxsize=1)
def _decided(stage: Stage) -> pa.Table:
    return stage.read("00000")


def _apply(shard: Shard, stage: Stage | None, otherwise: Drop | None) -> Shard:
    return decisions.apply(shard, _decided(stage) if stage else decisions.table([], []), otherwise)


class Curate(MapShards):
    """Applies the rules that judge each prompt by itself."""

    def __init__(self, rules: Curation) -> None:
        super().__init__(curate, rules)


def curate(shard: Shard, rules: Curation) -> Shard:
    results = []
    for row in shard.table.select(["text", "date", "needs", "file", "line", "row"]).to_pylist():
        stale = screen.check_date(
            row["date"], rules, place_of(row["file"], row["line"], row["row"])
        )
        results.append(
            screen.Screened(stale) if stale else screen.check_text(row["text"], row["needs"], rules)
        )
    table = arrow.with_column(shard.table, "language", [result.language for result in results])
    table = arrow.with_column(table, "drop", [result.drop for result in results])
    return shard.holding(table)


class Shortlist(Regroup):
    def __init__(self, needs: Needs, factor: int, seed: int, stage: Stage) -> None:
        keys = partial(selection.shortlist_keys, needs=needs, factor=factor, seed=seed)
        super().__init__(keys, partial(selection.shortlist, needs=needs, factor=factor), stage)


class Annotate(MapShards):
    """Scores quality, drops what is below the minimum, and names a domain."""

    uses_models = True

    def __init__(self, rules: Curation, client: Client) -> None:
        super().__init__(_annotate, rules, client)
        self.one_at_a_time = client.has_limits(rules.judges())


def _annotate(shard: Shard, rules: Curation, client: Client) -> Shard:
    annotators, texts = Annotators(rules, client), shard.table["text"].to_pylist()
    quality = annotators.quality(texts)
    drops = [
        Drop("quality_unknown", "the judge gave no rating")
        if score is None
        else Drop("low_quality", f"{score:.2f}, under {rules.quality.minimum}")
        if score < rules.quality.minimum
        else None
        for score in quality
    ]
    good = [i for i, drop in enumerate(drops) if drop is None]
    domains = annotators.domains([texts[i] for i in good]) if good else []
    table = arrow.with_column(arrow.with_column(shard.table, "quality", quality), "drop", drops)
    table = arrow.with_cells(table, "domain", dict(zip(good, domains, strict=True)))
    return shard.holding(table, tally_of(annotators.calls))


class Select(Regroup):
    uses_models = True

    def __init__(self, needs: Needs, rules: Curation, client: Client, stage: Stage) -> None:
        choose = partial(_select, needs=needs, rules=rules, client=client)
        super().__init__(partial(selection.selection_keys, seed=client.seed), choose, stage)


def _select(keys: pa.Table, needs: Needs, rules: Curation, client: Client) -> pa.Table:
    return selection.select(keys, needs, Annotators(rules, client).encoder, client.seed)


class Pose(MapShards):
    """Lets each prompt's subset put it into the words that the models will see."""

    def __init__(self, subsets: Subsets) -> None:
        super().__init__(_pose, subsets)


def _pose(shard: Shard, subsets: Subsets) -> Shard:
    prompts = arrow.from_table(Prompt, shard.table)
    posed = [
        prompt if prompt.drop else subsets[str(prompt.subset)].pose(prompt) for prompt in prompts
    ]
    return shard.holding(arrow.to_table(Prompt, posed))
