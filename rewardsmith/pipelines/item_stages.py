"""From selected prompts, and from Ties questions, to finished items."""

from rewardsmith.curation import screen
from rewardsmith.models.call_cache import CallCache
from rewardsmith.pipelines import withdrawals
from rewardsmith.pipelines.stages import Stages, kept_prompts
from rewardsmith.release import separation
from rewardsmith.schemas.manifest import QUESTIONS, RECORDED
from rewardsmith.storage.shards import Output, Task
from rewardsmith.subsets.focus import Focus
from rewardsmith.subsets.recorded import recorded_as
from rewardsmith.subsets.roster import models_of
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms import assemble, complete, ingest

NAMES = (
    "neighbours", "ingest_recorded", "match_recorded", "generate", "assemble", "balance", "review",
)  # fmt: skip
TIES_NAMES = ("pose_ties", "recheck_ties", "assemble_ties", "balance_ties", "review_ties")
# Prompts per task. A server's slots drain at the end of each, so its tasks are long.
_SERVER_ROWS, _IN_PROCESS_ROWS = 2000, 128


def _recorded(stages: Stages, selected: Output) -> Output | None:
    if not stages.ready.recorded.plans:
        return None
    prompts = kept_prompts(selected)
    wanted = ingest.KeepAnswersTo({text_id(recorded_as(prompt)) for prompt in prompts})
    recorded = stages.enter(stages.ingest("ingest_recorded", stages.ready.recorded), RECORDED)
    return stages.step("match_recorded", recorded, wanted, settings=[selected])


def _with_neighbours(stages: Stages, selected: Output) -> Output:
    focus, share = stages.ready.subsets.get("Focus"), stages.recipe.dev_share
    if not isinstance(focus, Focus) or focus.plan.rewriter:
        return selected
    stage = stages.stage("find_neighbours", selected, share)
    return stages.decide("neighbours", selected, complete.FindNeighbours(focus, share, stage))


def _finish(stages: Stages, assembled: Output, suffix: str = "") -> Output:
    recipe = stages.recipe
    trims = {name: plan.max_trim for name, plan in recipe.subsets.plans().items()}
    stage = stages.stage(f"draw_balance{suffix}", assembled, trims, recipe.seed)
    balanced = stages.decide(
        f"balance{suffix}", assembled, assemble.Balance(trims, recipe.seed, stage)
    )
    stages.settled |= {one for _, one in separation.sided(kept_prompts(balanced), recipe.dev_share)}
    return withdrawals.withdraw(stages, f"review{suffix}", balanced)


def items(stages: Stages, selected: Output) -> Output:
    subsets, client = stages.ready.subsets, stages.ready.client
    selected = _with_neighbours(stages, selected)
    matched = _recorded(stages, selected)
    cache, models = CallCache(client.cache_root), models_of(subsets)
    rows = _SERVER_ROWS if all(model.url for model in models) else _IN_PROCESS_ROWS
    roles = {
        name: [[load.role, cache.fingerprint(load.model)] for load in subset.loads()]
        for name, subset in subsets.items()
    }
    recorded: list[Task] = matched.tasks() if matched else []
    prompts = stages.step(
        "generate",
        selected,
        complete.ImportCompletions(recorded),
        complete.Generate(subsets, client),
        settings=[matched, roles],
        rows=rows,
        parts="replies",
    )
    return _finish(stages, stages.step("assemble", prompts, assemble.Assemble(subsets, client)))


def ties(stages: Stages) -> Output:
    questions = stages.ready.questions
    sides = separation.sided(questions, stages.recipe.dev_share)
    drops = separation.straddlers(sides, stages.settled) | stages.used_before()
    for one in questions:
        texts = (one.text, *(one.later_turns or ()), *(r.text for r in one.completions or ()))
        if found := screen.private_data("\n".join(texts)):
            drops[one.id] = found
    posed = stages.start("pose_ties", QUESTIONS, questions, drops)
    checked = stages.decontaminate("recheck_ties", posed, "exhaustive")
    return _finish(stages, stages.step("assemble_ties", checked, assemble.PairTies()), "_ties")
