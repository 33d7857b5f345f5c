"""`train`: trains a reward model, a judge or a policy, and writes a folder that `eval` takes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.models import hub, rewards
from rewardsmith.pipelines.options import Progress
from rewardsmith.release.reader import Place
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec
from rewardsmith.schemas.scorers import require_known, scorer_spec
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Given, Source, as_list
from rewardsmith.schemas.training import Kind, Training, TrainSettings
from rewardsmith.storage import files
from rewardsmith.training import data as training_data
from rewardsmith.training import fitting, planning, results_table, run
from rewardsmith.training.folder import ModelFolder

_FOR_A_POLICY = ("samples", "reply_tokens", "kl")


@dataclass(frozen=True, repr=False)
class TrainResult(Displayed):
    """What `train` returns."""

    training: Training
    """What `training.json` holds."""
    folder: str
    table: str | None = None
    """The file that has a policy's accuracy, for `correlate`."""

    @property
    def model(self) -> str:
        """The name by which `evaluate` takes the model."""
        return f"hf:{self.folder}"

    def _headline(self) -> str:
        done = self.training
        return f"{done.settings.kind} from {done.examples:,} examples, in {self.folder}"

    def _tables(self) -> Iterator[DisplayTable]:
        yield DisplayTable.of("Log", self.training.log, "step", "loss", "accuracy", "reward")
        yield DisplayTable.of_lines("Notes", self.training.notes)


def train(
    data: Given,
    out: Place,
    *,
    base: str,
    kind: Kind = "classifier",
    against: Given = (),
    split: str | None = None,
    limit: int | None = None,
    reward_model: str | Callable[..., Any] | RewardSpec | None = None,
    text_format: str | None = None,
    key_variable: str | None = None,
    verify: Given | None = None,
    ppo: Place | None = None,
    name: str | None = None,
    offline: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> TrainResult:
    """Trains a classifier, a generative judge or a policy. Repeating the call resumes it.

    Args:
        data: Preferences in any shape that `evaluate` reads, or a release, whose dev split is used.
            A policy needs only prompts.
        out: The folder for the model.
        base: The model to start from, as `hf:NAME_OR_FOLDER`.
        against: Benchmarks or evals. Items that leak from them are left out.
        split, limit: Which items to train on.
        reward_model, text_format, key_variable: What a policy is tuned against, as in `evaluate`.
        verify: Prompts with gold answers, on which a policy's accuracy is measured.
        ppo: The CSV file that gets that accuracy. By default it is `out/ppo.csv`.
        name: What that file calls the reward model.
        settings: Any field of `TrainSettings`, such as `lora`, `epochs` or `seed`.

    Example:
        result = train("pairs.jsonl", "rm", base="hf:sentence-transformers/all-MiniLM-L6-v2")
        evaluate("bench.jsonl", "scores", reward_model=result.model)
    """
    require_known(train, settings, TrainSettings.model_fields)
    asked, progress = (
        validated(TrainSettings, base=base, kind=kind, **settings),
        progress or Progress(),
    )
    scorer = {"text_format": text_format, "key_variable": key_variable}
    of_policy = scorer | {"reward_model": reward_model, "verify": verify, "ppo": ppo, "name": name}
    _require_a_fit(asked, of_policy | {key: settings.get(key) for key in _FOR_A_POLICY})
    if not (find_spec("trl") and find_spec("peft")):
        raise InputError("Training needs TRL. Run: pip install 'rewardsmith[train]'")
    folder, source = ModelFolder(out), Source.parse(data)
    evals = [Source.parse(given) for given in as_list(against)]
    for place in (source.path, hub.location(base), *(each.path for each in evals)):
        if f"{folder.path}/".startswith(f"{files.absolute(place)}/"):
            raise InputError(f"{out} lies in {place}, which the run reads. Choose another --out.")
    table = os.fspath(ppo or folder.path / "ppo.csv")
    results_table.read(table)
    with hub.offline(offline), fitting.quietly():
        source = source.model_copy(update={"split": split or source.split})
        inputs = planning.read(
            asked,
            training_data.items(source, limit=limit, seed=asked.seed, as_problems=kind == "policy"),
            evals,
            None if reward_model is None else _pinned(reward_model, scorer),
            None if verify is None else Source.parse(verify),
            folder.plan,
        )
        training = run.trained(folder, inputs, partial(progress.steps, "train"), progress.note)
    if not training.verified:
        return TrainResult(training, str(folder.path))
    results_table.add(table, name or str(inputs.plan.reward_model), training.verified.after.score)
    return TrainResult(training, str(folder.path), table)


def _require_a_fit(settings: TrainSettings, of_policy: dict[str, Any]) -> None:
    """Refuses options that would have no effect."""
    given = [key for key, value in of_policy.items() if value is not None]
    if settings.kind == "policy" and "reward_model" not in given:
        raise InputError("A policy is tuned against a reward model. Add --reward-model.")
    if settings.kind != "policy" and given:
        raise InputError(f"--{given[0].replace('_', '-')} goes with --kind policy. Remove it.")
    if "lora_rank" in settings.model_fields_set and not settings.lora:
        raise InputError("--lora-rank goes with --lora. Add that, or remove it.")


def _pinned(reward_model: object, keywords: dict[str, Any]) -> PinnedReward:
    spec = scorer_spec({"reward_model": reward_model}, keywords)
    assert isinstance(spec, RewardSpec)
    return rewards.pin(spec)
