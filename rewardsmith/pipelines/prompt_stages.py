"""From the sources to each subset's prompts."""

from rewardsmith.curation.duplicates import USED
from rewardsmith.pipelines.stages import ENCODER_ROWS, Stages, kept_prompts
from rewardsmith.release import separation
from rewardsmith.schemas.manifest import INHERITED, PROMPTS
from rewardsmith.schemas.records import Drop
from rewardsmith.schemas.subsets import LATE_KEYS
from rewardsmith.storage.shards import Output
from rewardsmith.transforms import curate, ingest
from rewardsmith.transforms.shards import MapShards

NAMES = (
    "ingest", "deduplicate", "curate", "decontaminate", "shortlist", "annotate", "select",
    "recheck", "separate",
)  # fmt: skip


def _deduplicate(stages: Stages, pool: Output) -> Output:
    rules, earlier, runner = stages.recipe.curation, stages.earlier, stages.runner
    inherited = stages.chain(INHERITED)[:1]
    tasks = [*pool.tasks(), *earlier.tasks(prefix=USED)]
    tasks += (task for one in inherited for task in one.tasks(prefix=f"{USED}inherited-"))
    stage = stages.stage(
        "share_keys", pool, earlier, *inherited, rules.near_duplicate, rules.max_per_template
    )
    shared = runner.regroup(tasks, curate.FindSharedKeys(tasks, rules, stage))
    choosing = curate.ChooseSurvivors(tasks, rules, stages.stage("choose_survivors", shared))
    decided = runner.regroup(shared.tasks(), choosing)
    return stages.step("deduplicate", pool, curate.ApplyDecisions(decided), settings=[decided])


def clean_pool(stages: Stages) -> Output:
    rules = stages.recipe.curation
    pool = stages.enter(stages.ingest("ingest", stages.ready.sources, is_pool=True), PROMPTS)
    pool = _deduplicate(stages, pool)
    screening = rules.model_dump(mode="json", exclude={"not_in", "quality", "domain", "shortlist"})
    steps: list[MapShards] = [curate.Curate(rules)]
    settings: list[object] = [screening]
    if withdrawn := stages.base and stages.base.withdrawn():  # so that others take their places
        steps.append(ingest.KeepOut(withdrawn))
        settings.append(repr(withdrawn))
    pool = stages.step("curate", pool, *steps, settings=settings)
    return stages.decontaminate("decontaminate", pool, stages.recipe.decontamination.mode)


def selection(stages: Stages, pool: Output) -> Output:
    ready, rules, seed = stages.ready, stages.recipe.curation, stages.recipe.seed
    needs = ready.needs
    sizes = {name: need._replace(domains=()) for name, need in needs.items()}
    stage = stages.stage("draw_shortlist", pool, sizes, rules.shortlist, seed)
    left_out = Drop("not_shortlisted", "the pool has far more prompts than the subsets ask for")
    pool = stages.decide(
        "shortlist", pool, curate.Shortlist(needs, rules.shortlist, seed, stage), left_out
    )
    pool = stages.step(
        "annotate",
        pool,
        curate.Annotate(rules, ready.client),
        settings=[rules.quality, rules.domain, ready.revisions],
        rows=ENCODER_ROWS,
    )
    stage = stages.stage("draw_selection", pool, needs)
    chosen = stages.runner.regroup(pool.tasks(), curate.Select(needs, rules, ready.client, stage))
    posing = [
        [subset.plan.model_dump(mode="json", exclude=LATE_KEYS), subset.code_version()]
        for subset in ready.subsets.values()
    ]
    pool = stages.step(
        "select",
        pool,
        curate.ApplyDecisions(chosen),
        curate.Pose(ready.subsets),
        settings=[chosen, posing],
    )
    pool = stages.decontaminate("recheck", pool, "exhaustive")
    sides = separation.sided(kept_prompts(pool), stages.recipe.dev_share)
    drops = separation.straddlers(sides, stages.settled)
    return stages.step("separate", pool, ingest.KeepOut(drops), settings=[repr(drops)])
