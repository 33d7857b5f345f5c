"""`correlate`: do a benchmark's scores go with best-of-N accuracy, or with results of PPO?"""

import os
from collections.abc import Iterable, Mapping, Sequence

from rewardsmith.errors import InputError, choices
from rewardsmith.models import hub, rewards
from rewardsmith.pipelines.progress import Progress
from rewardsmith.pipelines.runner import Runner
from rewardsmith.pipelines.scorers import RewardScorer
from rewardsmith.release import reader
from rewardsmith.release.reader import Place
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.schemas.evaluation import Outcome
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Source
from rewardsmith.scoring import correlation_folder
from rewardsmith.scoring.benchmarks import pools as pool_files
from rewardsmith.scoring.correlation_folder import Entry, Study
from rewardsmith.storage import files, trust
from rewardsmith.storage.work import WorkFolder


def correlate(
    folders: Sequence[Place],
    out: Place,
    *,
    pools: Place | Sequence[Place] = (),
    pool_scores: Mapping[str, Place] | None = None,
    ppo: Place | None = None,
    limit: int | None = None,
    seed: int = 0,
    key_variable: str | None = None,
    trust_remote_code: bool = False,
    work: Place | None = None,
    offline: bool = False,
    workers: int | None = None,
    beam_options: Sequence[str] = (),
    progress: Progress | None = None,
) -> Correlation:
    """Run the reward model of each eval folder on `pools`, and correlate across the models.

    `pool_scores` has a file of scores for any model that cannot be run here, by name or folder.
    """
    reader.require_outside_releases(out, work)
    places = [pools] if isinstance(pools, str | os.PathLike) else pools
    inputs = [*(Source.parse(one).path for one in places), *(pool_scores or {}).values()]
    study = correlation_folder.prepare(folders, out, ppo=ppo, inputs=inputs)
    if not places:
        if pool_scores:
            raise InputError("--pool-scores needs the --pools that were scored. Add them.")
        return correlation_folder.write(study, seed=seed)
    with hub.offline(offline):
        read = pool_files.read(places, limit=limit, seed=seed)
        outcomes: dict[str, Sequence[Outcome]] = {
            _model_called(given, study): read.supplied(path)
            for given, path in (pool_scores or {}).items()
        }
        entries = {
            name: entry
            for name, entry in study.entries.items()
            if name not in outcomes and entry.results.scorer.kind in ("classifier", "implicit")
        }
        _require_own_servers(entries.values(), key_variable)
        to_run = {
            name: _pinned(entry, key_variable, trust_remote_code) for name, entry in entries.items()
        }
        if not (outcomes or to_run):
            raise InputError(
                "No folder holds a reward model that can be run on the pools. Give their scores "
                "as --pool-scores NAME=FILE."
            )
        stored = WorkFolder.open(work or files.join(study.out, ".work"))
        runner = Runner(stored, workers, beam_options, progress or Progress())
        with stored.held(runner.progress.note):
            for name, pinned in to_run.items():
                runner.progress.note(f"Scoring the pools with {name}.")
                outcomes[name] = RewardScorer(pinned, offline).run(runner, read.cases).outcomes
    return correlation_folder.write(study, read, outcomes, seed=seed)


def _model_called(given: str, study: Study) -> str:
    for name, entry in study.entries.items():
        if given == name or files.absolute(given) == files.absolute(entry.folder):
            return name
    raise InputError(
        f"--pool-scores: no model is called '{given}'. {choices(given, study.entries)}"
    )


def _require_own_servers(entries: Iterable[Entry], key_variable: str | None) -> None:
    """A key that the user gave for one folder's server must not reach another folder's too."""
    settings = {entry.folder: entry.results.scorer.settings for entry in entries}
    models = {at: str(own.get("model")) for at, own in settings.items() if own.get("key_variable")}
    if key_variable and len({model.rpartition("@")[2] for model in models.values()}) > 1:
        for folder, model in models.items():
            if not trust.is_recorded(key_variable, model):
                raise InputError(
                    f"{folder} would send {key_variable} to {model}, and there is no record that "
                    "you did. Run its `rewardsmith eval` with that key, or give its --pool-scores."
                )


def _pinned(entry: Entry, key_variable: str | None, trust_remote_code: bool) -> PinnedReward:
    """A folder may be someone else's, so it decides neither what code runs nor what key is sent."""
    settings = entry.results.scorer.settings
    keys = {key: value for key, value in settings.items() if key in RewardSpec.model_fields}
    if keys.get("trust_remote_code") and not trust_remote_code:
        raise InputError(f"The model of {entry.folder} runs its own code. Add --trust-remote-code.")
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
        raise InputError(f"{entry.folder}: {error}") from error
    scored_at = settings.get("revision"), settings.get("reference_revision")
    if (pinned.revision, pinned.reference_revision) != scored_at:
        raise InputError(
            f"The weights of {pinned.name} have changed since {entry.folder} was scored. "
            "Run its `rewardsmith eval` again."
        )
    # The folder has the output's number, which pinning would take for a name if there is one.
    spec = pinned.spec.model_copy(update={"label": settings.get("label")})
    return pinned.model_copy(update={"spec": spec})
