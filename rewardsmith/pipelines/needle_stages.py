"""From long answers to needle pairs."""

from rewardsmith.pipelines.stages import LONG_ANSWERS, Stages, kept
from rewardsmith.release import splits
from rewardsmith.schemas.recipe import Needles
from rewardsmith.schemas.records import Drop
from rewardsmith.storage.shards import Output
from rewardsmith.transforms import ingest, inject

NAMES = ("ingest_long", "screen_long", "select_long", "recheck_long", "inject")
_HAYSTACK_ROWS = 8  # per task, to show progress


def _taken(stages: Stages) -> dict[str, Drop]:
    """The prompts that cannot be a haystack's. Needle pairs are all in the test split."""
    taken = stages.used_before()
    for id in (id for items in stages.finished() for id in kept(items, "id")):
        if splits.split_of(id, stages.recipe.dev_share) == "dev":
            taken[id] = Drop("in_dev", "an item of the dev split has the same prompt")
    return taken


def needles(stages: Stages, plan: Needles) -> Output:
    rules, grid, seed = stages.recipe.curation, plan.grid(), stages.recipe.seed
    answers = stages.enter(stages.ingest("ingest_long", stages.ready.haystacks), LONG_ANSWERS)
    taken = _taken(stages)
    answers = stages.step(
        "screen_long",
        answers,
        inject.ScreenAnswers(rules, grid),
        ingest.KeepOut(taken),
        settings=[rules, grid, stages.ready.revisions, sorted(taken)],
    )
    stage = stages.stage("draw_long", answers, plan.answers, seed)
    answers = stages.decide(
        "select_long", answers, inject.ChooseAnswers(grid, plan.answers, seed, stage)
    )
    answers = stages.decontaminate("recheck_long", answers, "exhaustive")
    return stages.step(
        "inject", answers, inject.InjectNeedles(grid, seed), rows=_HAYSTACK_ROWS, parts="sweeps"
    )
