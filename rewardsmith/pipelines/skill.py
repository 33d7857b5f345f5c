"""`skill`: a benchmark, a judge and a writer in; a tested skill for each subset out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rewardsmith.errors import InputError
from rewardsmith.models import estimates, hub
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.chat_identity import identified
from rewardsmith.models.client import Client
from rewardsmith.models.estimates import DryRun
from rewardsmith.pipelines import evaluate
from rewardsmith.pipelines.progress import Progress
from rewardsmith.pipelines.scorers import Scored
from rewardsmith.release import reader
from rewardsmith.release.reader import Place
from rewardsmith.schemas.model_options import Options, budget_of, chat_model, shared_endpoints
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.results import Scorer
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.skills import SkillRun, SkillSettings, SubsetSkill
from rewardsmith.scoring import folder as eval_folder
from rewardsmith.scoring.benchmarks import read
from rewardsmith.scoring.benchmarks.read import Bench
from rewardsmith.skills import baselines, cuts, estimate, folder, verdicts
from rewardsmith.skills.arena import Arena
from rewardsmith.skills.cuts import Sides
from rewardsmith.skills.search import Found, Search
from rewardsmith.skills.writer import Writer
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.hashing import digest

# The paper's settings.
_JUDGE = {"temperature": 0.7, "max_tokens": 10_000}
_WRITER = {"temperature": 0.7, "max_tokens": 50_000}
_NAMES = {"plain": "", "rubric": " with a rubric", "skill": " with a skill"}


@dataclass(frozen=True)
class SkillResult:
    run: SkillRun | None = None
    """What `skills.json` holds. None after a dry run."""
    model_calls: int = 0
    """Those that this run made."""
    dry_run: DryRun | None = None


def skill(
    benchmark: Place,
    out: Place,
    *,
    judge: str,
    writer: str,
    strong_judge: str | None = None,
    subsets: Sequence[str] = (),
    settings: Options | None = None,
    judge_options: Options | None = None,
    writer_options: Options | None = None,
    strong_judge_options: Options | None = None,
    seed: int = 42,
    budget: Mapping[str, float] | None = None,
    work: Place | None = None,
    dry_run: bool = False,
    offline: bool = False,
    progress: Progress | None = None,
) -> SkillResult:
    """Learn a skill for each subset, and write into `out` those that beat the plain judge.

    Every reply is kept in `work`, by default `out/.work`, so repeating the call resumes it.
    """
    plan = validated(SkillSettings, **(settings or {}))
    url, shown = files.absolute(out), progress or Progress()
    strong = {**({} if strong_judge else writer_options or {}), **(strong_judge_options or {})}
    named = {
        "judge": chat_model(judge, judge_options, **_JUDGE),
        "writer": chat_model(writer, writer_options, **_WRITER),
        "strong judge": chat_model(strong_judge or writer, strong, **_JUDGE),
    }
    models = {role: model for role, (model, _) in named.items()}
    endpoints = shared_endpoints(one for _, own in named.values() for one in own)
    reader.require_outside_releases(out, work)
    read.require_apart(benchmark, out, work)
    with hub.offline(offline):
        bench, sides = _read(benchmark, subsets, plan, seed, shown)
        run = folder.earlier(url, models["judge"].name, bench.about)
        stored = WorkFolder.open(work or files.join(url, ".work"))
        limits, skips = budget_of(budget, *models.values()), any(e.drop_failing for e in endpoints)
        client = Client(
            stored.cache, seed, endpoints, limits, skip_failing=skips, lease=stored.lease
        )
        ready = {name: own for name, own in sides.items() if not own.shortfall(plan)}
        if dry_run:
            usage = estimate.usage(ready, models, plan)
            return SkillResult(dry_run=estimates.dry_run(usage, models.values(), client))
        with stored.held(shown.note):
            known = identified(tuple(models.values()), client, shown.note)
            models = dict(zip(models, known, strict=True))
            searches = {n: _search(n, own, models, plan, seed, shown) for n, own in ready.items()}
            results, calls = client.run(search.run() for search in searches.values())
            found = dict(zip(searches, results, strict=True))
            for name, own in sides.items():
                run.subsets[name] = SubsetSkill(
                    verdict="refused",
                    reason=own.shortfall(plan) or "",
                    settings=plan,
                    seed=seed,
                    writer=models["writer"].name,
                    cut=own.cut,
                )
                if name in found:
                    verdicts.conclude(run.subsets[name], searches[name], found[name])
                    run.learned_from = sorted(own.prompt_ids.union(run.learned_from))
            tested = _test(url, run, bench, searches, found, client, shown)
            for name, own_found in found.items():
                run.notes += verdicts.cautions(name, run.subsets[name])
                run.notes += folder.write_skills(url, run, name, own_found.finalists)
            folder.write_record(url, run)
    return SkillResult(run, calls.paid.total() + tested)


def _read(
    benchmark: Place, subsets: Sequence[str], plan: SkillSettings, seed: int, progress: Progress
) -> tuple[Bench, dict[str, Sides]]:
    bench, dev = read.with_dev(benchmark)
    for note in bench.notes:
        progress.note(note)
    sides = cuts.sides(bench.cases, dev.cases if dev else None, plan, seed)
    if not sides:
        raise InputError(
            f"{benchmark} has no subset that a judge ranks. Ties and needles are none."
        )
    names = read.named(subsets, list(sides), f"{benchmark} has no ranked subset")
    sides = {name: own for name, own in sides.items() if name in names}
    short = [f"{name}: {why}" for name, own in sides.items() if (why := own.shortfall(plan))]
    if short and (subsets or len(short) == len(sides)):
        remedy = "Use a larger benchmark, or accept a weaker search with --set min_cases=N."
        raise InputError("\n".join([*short, remedy]))
    return bench, sides


def _search(
    name: str,
    sides: Sides,
    models: Mapping[str, ChatModel],
    plan: SkillSettings,
    seed: int,
    progress: Progress,
) -> Search:
    arena, strong = (Arena(models[role], plan, seed) for role in ("judge", "strong judge"))
    writer = Writer(models["writer"], name, plan, seed)
    return Search(sides, arena, strong, writer, plan, seed, lambda s: progress.note(f"{name}: {s}"))


def _test(
    out: str,
    run: SkillRun,
    bench: Bench,
    searches: Mapping[str, Search],
    found: Mapping[str, Found],
    client: Client,
    progress: Progress,
) -> int:
    """Adds the figures to `run`, writes an eval folder for each method, and counts new calls."""
    skills = {
        name: own.finalists[own.validation.kind]
        for name, own in found.items()
        if own.validation
        and (run.subsets[name].verdict == "shipped" or searches[name].settings.test_rejected)
    }
    places = {method: files.join(out, folder.TEST, method) for method in _NAMES}
    if not skills:
        for place in places.values():
            eval_folder.clear(place)
        return 0
    arena = searches[min(skills)].arena
    cases = sorted((c for name in skills for c in searches[name].sides.test), key=lambda c: c.key)
    progress.note(f"Testing on {len(cases):,} items: plainly, with a rubric, and with the skill.")
    (test,), calls = client.run([baselines.tested(arena, cases, skills)])
    run.tested, run.test = sorted(skills), test.measured()
    run.notes += test.cautions()
    for name in skills:
        run.subsets[name].test = test.measured(name)
    identity, part = (
        CallCache(client.cache_root).fingerprint(arena.judge),
        bench.with_only(test.cases),
    )
    for method in test.rows:
        used = {name: digest(text) for name, text in skills.items() if method == "skill"}
        scorer = Scorer(
            name=run.judge + _NAMES[method],
            kind="ranking",
            digest=digest(identity, method, used, arena.seed, arena.settings.test_trials),
            settings={"temperature": arena.judge.temperature, "trials": arena.settings.test_trials},
            skills=used,
        )
        scored = Scored(scorer, test.outcomes(method, test.cases))
        evaluate.record(places[method], part, scored, bench.rule, arena.seed)
    return calls.paid.total()
