"""`correlate`: tests whether a benchmark's scores go with best-of-N accuracy or results of PPO."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from rewardsmith.errors import InputError, choices
from rewardsmith.models import hub, rewards
from rewardsmith.pipelines.options import RunOptions
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.scorers import RewardScorer
from rewardsmith.release.reader import Place, require_outside_releases
from rewardsmith.schemas.evaluation import Outcome
from rewardsmith.schemas.models import scheme_of
from rewardsmith.schemas.rewards import UNNAMED, PinnedReward, RewardSpec
from rewardsmith.schemas.scorers import require_known
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Given, Source, as_list
from rewardsmith.scoring import correlation_folder
from rewardsmith.scoring.benchmarks import pools as pool_files
from rewardsmith.scoring.correlation_folder import CorrelateResult, Study
from rewardsmith.scoring.runs import EvalRun, Evaluations
from rewardsmith.storage import files, trust
from rewardsmith.storage.work import WorkFolder

_Function = str | Callable[..., Any]


def correlate(
    folders: Evaluations,
    out: Place,
    *,
    pools: Given = (),
    pool_scores: Mapping[str, Given] | None = None,
    reward_model: _Function | Sequence[_Function] = (),
    ppo: Given | None = None,
    limit: int | None = None,
    seed: int = 0,
    key_variable: str | None = None,
    trust_remote_code: bool = False,
    work: Place | None = None,
    **options: Unpack[RunOptions],
) -> CorrelateResult:
    """Runs each evaluation's reward model on `pools`, and correlates across the models.

    Args:
        folders: Eval folders, or results of `evaluate`, one for each model.
        pools: Files or rows of prompts, with candidates that are known to be right or wrong.
        pool_scores: The scores of any model that cannot be run here, by its name or folder.
        reward_model: The reward functions that scored the folders. A result brings its own.
        ppo: A file or table with a row for each model, and a column for each result.
    """
    require_known(correlate, options, RunOptions.__annotations__)
    require_outside_releases(out, work)
    sources = [Source.parse(given) for given in as_list(pools)]
    scores = {name: Source.parse(given) for name, given in (pool_scores or {}).items()}
    inputs = [source.path for source in (*sources, *scores.values())]
    study = correlation_folder.prepare(folders, out, ppo=ppo, inputs=inputs)
    if not sources:
        if scores:
            raise InputError("--pool-scores needs the --pools that were scored. Add them.")
        return correlation_folder.write(study, seed=seed)
    with hub.offline(options.get("offline", False)):
        read = pool_files.read(sources, limit=limit, seed=seed)
        outcomes: dict[str, Sequence[Outcome]] = {
            _model_called(given, study): read.supplied(source) for given, source in scores.items()
        }
        left = {name: run for name, run in study.evaluated.items() if name not in outcomes}
        to_run = _models(left, key_variable, trust_remote_code)
        to_run |= _functions(left, reward_model, study.notes)
        if not (outcomes or to_run):
            raise InputError(
                "No folder holds a reward model that can be run on the pools. Give their scores "
                "as --pool-scores NAME=FILE."
            )
        runner = Runner.of(WorkFolder.open(work or study.out.path(".work")), options)
        with runner.work.held(runner.progress.note):
            for name, pinned in to_run.items():
                runner.progress.note(f"Scoring the pools with {name}.")
                outcomes[name] = RewardScorer(pinned).run(runner, read.cases).outcomes
    return correlation_folder.write(study, read, outcomes, seed=seed)


def _model_called(given: str, study: Study) -> str:
    """Finds a model by its name or its folder."""
    for name, run in study.evaluated.items():
        if given == name or files.absolute(given) == files.absolute(run.folder):
            return name
    raise InputError(
        f"--pool-scores: no model is called '{given}'. {choices(given, study.evaluated)}"
    )


def _scheme(run: EvalRun) -> str | None:
    """Returns the back end that the folder's reward model names. Other scorers name none."""
    model = run.results.scorer.settings.get("model")
    return scheme_of(str(model)) if model else None


def _functions(
    evaluated: Mapping[str, EvalRun], given: _Function | Sequence[_Function], notes: list[str]
) -> dict[str, PinnedReward]:
    """Pins the reward functions. None is imported only because a folder names it."""
    listed = [given] if isinstance(given, str) or callable(given) else given
    specs = [validated(RewardSpec, model=function) for function in listed]
    runs = {name: run for name, run in evaluated.items() if _scheme(run) == "py"}
    recorded = [run.results.scorer.settings["model"] for run in runs.values()]
    for spec in (spec for spec in specs if spec.model not in recorded):
        raise InputError(f"No folder needs the function {spec.model}. Leave it out.")
    pinned = {}
    for name, run in runs.items():
        settings = run.results.scorer.settings
        model, revision = str(settings["model"]), str(settings.get("revision", ""))
        named = [run.reward] if run.reward else [spec for spec in specs if spec.model == model]
        is_unclear = len(named) != 1 or (not run.reward and recorded.count(model) > 1)
        if model.startswith(UNNAMED) and is_unclear:
            raise InputError(
                f"{run.folder} was scored by a function passed from Python. Pass what `evaluate` "
                "returned in place of the folder, or give its --pool-scores."
            )
        if not (named or trust.is_recorded(model, os.getcwd())):
            raise InputError(f"{run.folder} would run {model}. Add --reward-model {model}")
        spec = validated(
            RewardSpec,
            model=named[0].function or model if named else model,
            revision=revision.rpartition("+")[0] or None,  # the rest is a digest of the code
            lower_is_better=settings.get("lower_is_better"),
            concurrency=settings.get("concurrency"),
        )
        pinned[name] = rewards.pin(spec)
        if revision and pinned[name].revision != revision:
            notes.append(f"{name}, or a value that it uses, has changed since it was evaluated.")
    return pinned


def _models(
    evaluated: Mapping[str, EvalRun], key_variable: str | None, trust_remote_code: bool
) -> dict[str, PinnedReward]:
    """Pins the reward models that have weights or a server."""
    runs = {name: run for name, run in evaluated.items() if _scheme(run) not in (None, "py")}
    settings = {run.folder: run.results.scorer.settings for run in runs.values()}
    keyed = {at: str(keys["model"]) for at, keys in settings.items() if "key_variable" in keys}
    # The key of one folder's server must not go to another folder's.
    if key_variable and len({model.rpartition("@")[2] for model in keyed.values()}) > 1:
        for folder, model in keyed.items():
            if not trust.is_recorded(key_variable, model):
                raise InputError(
                    f"{folder} would send {key_variable} to {model}, and there is no record that "
                    "you did. Run its `rewardsmith eval` with that key, or give its --pool-scores."
                )
    return {name: _pinned(run, key_variable, trust_remote_code) for name, run in runs.items()}


def _pinned(run: EvalRun, key_variable: str | None, trust_remote_code: bool) -> PinnedReward:
    """Pins a folder's model. A stranger's folder decides neither the code run nor the key sent."""
    settings = run.results.scorer.settings
    keys = {key: value for key, value in settings.items() if key in RewardSpec.model_fields}
    if keys.get("trust_remote_code") and not trust_remote_code:
        raise InputError(f"The model of {run.folder} runs its own code. Add --trust-remote-code.")
    if keys.pop("key_variable", None):
        if not key_variable:
            raise InputError(f"{keys['model']} needs a key. Name it with --key-variable.")
        keys["key_variable"] = key_variable
    if os.path.isdir(hub.location(str(keys.get("model")))):
        keys.pop("revision", None)
    try:
        reference = settings.get("reference_revision")
        spec = validated(RewardSpec, **keys)
        pinned = rewards.pin(spec, reference_revision=str(reference) if reference else None)
    except InputError as error:
        raise InputError(f"{run.folder}: {error}") from error
    scored_at = settings.get("revision"), settings.get("reference_revision")
    if (pinned.revision, pinned.reference_revision) != scored_at:
        raise InputError(
            f"The weights of {pinned.name} have changed since {run.folder} was scored. "
            "Run its `rewardsmith eval` again."
        )
    # The folder has the output's number, which pinning would take for a name if there is one.
    spec = pinned.spec.model_copy(update={"label": settings.get("label")})
    return pinned.model_copy(update={"spec": spec})
