"""`eval`: a benchmark and a scorer in; scores, figures and a report out."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import get_args

from rewardsmith.errors import CheckFailed, InputError, RunInterrupted, choices
from rewardsmith.models import call_cache, hub, rewards, score_cache
from rewardsmith.models.client import Client
from rewardsmith.models.estimates import DryRun
from rewardsmith.pipelines.progress import Progress
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.scorers import JudgeScorer, RewardScorer, Scored
from rewardsmith.release import reader
from rewardsmith.release.reader import Place
from rewardsmith.schemas.evaluation import Rule
from rewardsmith.schemas.model_options import Options, budget_of, chat_model
from rewardsmith.schemas.results import Results, Scorer
from rewardsmith.schemas.rewards import Dtype, RewardSpec, TextFormat
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import stem
from rewardsmith.scoring import folder
from rewardsmith.scoring.benchmarks import read
from rewardsmith.scoring.benchmarks.read import Bench
from rewardsmith.scoring.reports import wording
from rewardsmith.scoring.scorers import judges, skill_files, supplied
from rewardsmith.storage import files, trust
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.hashing import digest

_JUDGE_TOKENS = 2048  # as RewardBench 2 gives its local judges
_EARLIER = "earlier"


@dataclass(frozen=True)
class EvalResult:
    results: Results | None = None
    """What `results.json` holds. None after a dry run."""
    model_calls: int = 0
    """Replies that this run had scored, or requests that it sent to a judge."""
    dry_run: DryRun | None = None


def evaluate(
    benchmark: Place,
    out: Place,
    *,
    reward_model: str | None = None,
    judge: str | None = None,
    scores: Place | None = None,
    name: str | None = None,
    split: str | None = None,
    configs: Sequence[str] = (),
    subsets: Sequence[str] = (),
    limit: int | None = None,
    rule: Rule | None = None,
    seed: int = 0,
    reference: str | None = None,
    revision: str | None = None,
    text_format: TextFormat | None = None,
    label: str | None = None,
    lower_is_better: bool = False,
    max_tokens: int | None = None,
    batch_size: int | None = None,
    dtype: Dtype | None = None,
    trust_remote_code: bool = False,
    mode: judges.Mode | None = None,
    skill: Place | None = None,
    judge_options: Options | None = None,
    budget: Mapping[str, float] | None = None,
    key_variable: str | None = None,
    concurrency: int | None = None,
    work: Place | None = None,
    dry_run: bool = False,
    offline: bool = False,
    workers: int | None = None,
    beam_options: Sequence[str] = (),
    progress: Progress | None = None,
) -> EvalResult:
    """Score a benchmark with one of `reward_model`, `judge` and `scores`, into the folder `out`.

    Every score and reply is kept in `work`, by default `out/.work`, and is never asked for again.
    """
    for_models = {"revision": revision, "key_variable": key_variable, "concurrency": concurrency}
    for_rewards = {
        "reference": reference, "text_format": text_format, "label": label,
        "lower_is_better": lower_is_better, "max_tokens": max_tokens, "batch_size": batch_size,
        "dtype": dtype, "trust_remote_code": trust_remote_code,
    }  # fmt: skip
    for_judges = {"mode": mode, "skill": skill, "judge_option": judge_options, "budget": budget}
    if sum(one is not None for one in (reward_model, judge, scores)) != 1:
        raise InputError("Give one of --reward-model, --judge and --scores.")
    _refuse({} if reward_model else for_rewards, "--reward-model")
    _refuse({} if judge else for_judges, "--judge")
    _refuse(for_models | {"dry_run": dry_run} if scores else {}, "--reward-model or --judge")
    _require_choice("--rule", rule, get_args(Rule))
    _require_choice("--mode", mode, get_args(judges.Mode))
    url, shown = files.absolute(out), progress or Progress()
    reader.require_outside_releases(out, work)
    read.require_apart(benchmark, out, work)
    folder.check(out)
    with hub.offline(offline):
        bench = read.read(
            benchmark, split=split, configs=configs, subsets=subsets, limit=limit, seed=seed
        )
        for note in filter(None, (*bench.notes, bench.sample)):
            shown.note(note)
        if scores is not None:
            bench, scored = _supplied(scores, bench, url)
        else:
            stored = WorkFolder.open(work or files.join(url, ".work"))
            runner = Runner(stored, workers, beam_options, shown)
            _keep_commits(stored, url, is_shared=work is not None)
            scorer: RewardScorer | JudgeScorer
            if judge is None:
                spec = validated(RewardSpec, model=reward_model, **for_models, **for_rewards)
                if key_variable:
                    trust.record(key_variable, spec.model)
                scorer = RewardScorer(rewards.pin(spec), offline)
            else:
                model, endpoints = chat_model(
                    judge, judge_options, max_tokens=_JUDGE_TOKENS, **for_models
                )
                if work and not (model.url or os.path.isdir(hub.location(model.model))):
                    model = model.model_copy(
                        update={"revision": call_cache.backend_for(model).revision()}
                    )
                limits = budget_of(budget, model)
                client = Client(
                    stored.cache, seed, endpoints, limits, skip_failing=True, lease=stored.lease
                )
                scorer = JudgeScorer(model.as_judge(), mode or "ranking", client)
                if skill is not None:
                    scorer = replace(scorer, skills=_skills(skill, model.name, bench))
            if dry_run:
                return EvalResult(dry_run=scorer.dry_run(runner, bench.cases))
            with runner.work.held(shown.note):
                scored = scorer.run(runner, bench.cases)
    scored.scorer.name = name or scored.scorer.name
    _set_aside(url, scored.scorer, bench, shown)
    results = record(out, bench, scored, rule or bench.rule, seed)
    _require_a_verdict(results, out, scored.refusal)
    return EvalResult(results, scored.calls)


def _keep_commits(work: WorkFolder, out: str, is_shared: bool) -> None:
    """Each eval folder asks the Hub where a branch is, even if it shares its work folder."""
    root = files.join(work.cache, "evals", digest(out)[:24]) if is_shared else work.cache
    is_begun = not is_shared and score_cache.holds_scores(work.cache)
    hub.keep_commits(root, has_results=is_begun or files.exists(files.join(out, folder.RESULTS)))


def _refuse(options: Mapping[str, object], owner: str) -> None:
    for name, value in options.items():
        if value is not None and value is not False and value != {}:
            raise InputError(f"--{name.replace('_', '-')} goes with {owner}. Remove it.")


def _require_choice(option: str, given: str | None, known: Sequence[str]) -> None:
    if given is not None and given not in known:
        raise InputError(f"{option} cannot be '{given}'. {choices(given, known)}")


def _skills(path: Place, judge: str, bench: Bench) -> skill_files.Skills:
    skills = skill_files.read(path, {case.subset for case in bench.cases})
    cautions = skill_files.cautions(path, skills, judge, bench.cases)
    return replace(skills, notes=(*skills.notes, *cautions))


def _supplied(scores: Place, bench: Bench, out: str) -> tuple[Bench, Scored]:
    url = files.absolute(scores)
    if url == files.join(out, folder.SCORES):
        raise InputError(f"{scores} would be replaced by the results. Choose another --out.")
    given = supplied.read(scores, bench.cases, bench.others)
    is_saved = files.basename(url) == folder.SCORES
    scorer = Scorer(
        name=files.basename(files.parent(url)) if is_saved else stem(url),
        kind="ranking" if any(one.trials for one in given.outcomes) else "supplied",
        digest=digest([asdict(one) for one in given.outcomes]),
        notes=list(given.notes),
    )
    return bench.with_only(given.cases), Scored(scorer, given.outcomes)


def _set_aside(out: str, scorer: Scorer, bench: Bench, progress: Progress) -> None:
    """Copy the results of another scorer, or on other items, to where none replace them."""
    try:
        was = folder.read_results(out)
    except InputError:
        return
    if (was.scorer.digest, was.benchmark.digest) == (scorer.digest, bench.about.digest):
        return
    label = re.sub(r"[^\w-]+", "-", was.scorer.name)[:60].strip("-")
    own = digest(was.scorer.digest, was.benchmark.digest, was.scores_digest, was.rule, was.seed)
    place = files.join(out, _EARLIER, f"{label}-{own[:8]}")
    for name in (folder.CASES, folder.SCORES, folder.HEAT_MAP, folder.REPORT, folder.RESULTS):
        if files.exists(files.join(out, name)):
            files.copy(files.join(out, name), files.join(place, name))
    whose = f"{was.scorer.name} on {wording.benchmark(was.benchmark)}"
    progress.note(f"The results of {whose} are now in {place}.")


def record(out: Place, bench: Bench, scored: Scored, rule: Rule, seed: int) -> Results:
    """Write the eval folder, unless it holds these very results."""
    scorer, outcomes, about = scored.scorer, scored.outcomes, bench.about
    with suppress(InputError):
        earlier = folder.read(out)
        was = earlier.results
        is_same = (was.scorer, was.benchmark, was.rule, was.seed) == (scorer, about, rule, seed)
        has_page = files.exists(files.join(files.absolute(out), folder.REPORT))
        if is_same and has_page and earlier.outcomes == outcomes:
            return was
    return folder.write(
        out, bench.cases, outcomes, scorer=scorer, benchmark=about, rule=rule, seed=seed
    )


def _require_a_verdict(results: Results, out: Place, refusal: str | None) -> None:
    """An outage, or a limit that nothing fits, must not pass for a weak scorer."""
    failures, attempts = results.diagnostics.failures, results.diagnostics.attempts
    if sum(failures.values()) < attempts:
        return
    cause = max(failures, key=lambda name: failures[name])
    if cause == "transport" and refusal:
        raise InputError(
            f"None of {attempts:,} attempts gave a result, as the server refuses these prompts "
            f"({refusal}). Change its settings, or use another judge."
        )
    if cause == "transport":
        raise RunInterrupted(
            f"None of {attempts:,} attempts gave a result, as the calls failed. Check the server, "
            "then run the command again."
        )
    remedy = {
        "parse": "no reply ended in a verdict. Try --judge-option max_tokens=N, or another judge",
        "too_long": "the texts are too long for the model. Raise its limit, or use another",
        "missing": "every score is null. Check what wrote them",
    }[cause]
    raise CheckFailed(f"None of {attempts:,} attempts gave a result: {remedy}. See {out}.")
