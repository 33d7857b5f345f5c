"""From long answers to needle pairs."""

from rewardsmith.models.call_cache import CallCache
from rewardsmith.needles import writing
from rewardsmith.needles.choice import WRITER_TRIES
from rewardsmith.pipelines import withdrawals
from rewardsmith.pipelines.stages import Stages, kept
from rewardsmith.release import separation
from rewardsmith.schemas.manifest import INHERITED_HAYSTACKS, LONG_ANSWERS
from rewardsmith.schemas.needles import NeedleGrid, Needles
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.schemas.records import Drop
from rewardsmith.storage.shards import Output
from rewardsmith.subsets.base import CallLoad
from rewardsmith.transforms import ingest, inject

NAMES = (
    "ingest_long",
    "screen_long",
    "shortlist_long",
    "recheck_long",
    "select_long",
    "prepare_long",
    "inject",
    "review_long",
)
# Rows per task: enough to fill a server's slots, and few enough for their pairs to fit in memory.
_PREPARED_ROWS, _HAYSTACK_ROWS = 500, 8
_SPARES = 10  # with as many again as are wanted, to take the place of those that leak


def loads(recipe: Recipe) -> list[CallLoad]:
    """The calls that one haystack can cost. A recorded answer with a stored twin costs none."""
    if not (plan := recipe.needles):
        return []
    found = [CallLoad("judge", judge, 0, 2 * WRITER_TRIES) for judge in recipe.twin_judges()]
    if plan.writer:
        found.append(CallLoad("twin writer", plan.writer, 0, WRITER_TRIES, 1))
    if model := plan.generator:
        parts = writing.most_parts(model, plan)
        found.append(
            CallLoad("haystack writer", model, 0, parts, plan.lengths[-1] // model.max_tokens)
        )
    return found


def _taken(stages: Stages, answers: Output) -> dict[str, Drop]:
    """The prompts that cannot be a haystack's. Needle pairs are all in the test split."""
    pairs = zip(kept(answers, "id"), kept(answers, "text"), strict=True)
    taken = separation.straddlers([(id, ("test", text)) for id, text in pairs], stages.settled)
    for inherited in stages.chain(INHERITED_HAYSTACKS)[:1]:
        taken |= dict.fromkeys(kept(inherited, "id"), Drop("used_before"))
    withdrawn = stages.base.withdrawn(haystacks=True) if stages.base else {}
    return taken | withdrawn | stages.used_before()


def _choose(stages: Stages, name: str, answers: Output, grid: NeedleGrid, count: int) -> Output:
    stage = stages.stage(f"draw_{name}", answers, count)
    return stages.decide(
        name, answers, inject.ChooseAnswers(grid, count, stages.recipe.seed, stage)
    )


def needles(stages: Stages, plan: Needles) -> Output:
    rules, grid, seed = stages.recipe.curation, plan.grid(), stages.recipe.seed
    answers = stages.enter(stages.ingest("ingest_long", stages.ready.haystacks), LONG_ANSWERS)
    taken, can_write = _taken(stages, answers), plan.generator is not None
    answers = stages.step(
        "screen_long",
        answers,
        inject.ScreenAnswers(rules, grid, seed, can_write),
        ingest.KeepOut(taken),
        settings=[rules, grid, stages.ready.revisions, repr(taken), seed, can_write],
    )
    if stages.ready.evals.records:
        listed = _choose(stages, "shortlist_long", answers, grid, 2 * plan.answers + _SPARES)
        answers = stages.decontaminate("recheck_long", listed, "exhaustive")
    answers = _choose(stages, "select_long", answers, grid, plan.answers)
    client, cache = stages.ready.client, CallCache(stages.ready.client.cache_root)
    answers = stages.step(
        "prepare_long",
        answers,
        inject.PrepareHaystacks(plan, stages.recipe.twin_judges(), client),
        settings=[[load.role, cache.fingerprint(load.model)] for load in loads(stages.recipe)],
        rows=_PREPARED_ROWS,
    )
    injected = stages.step(
        "inject", answers, inject.InjectNeedles(grid, seed), rows=_HAYSTACK_ROWS, parts="sweeps"
    )
    if stages.errata:
        withdrawals.withdraw(stages, "review_long", injected)
    return injected
