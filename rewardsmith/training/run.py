"""Takes a training from its items to a saved model and its record."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from rewardsmith.models import devices, hub, rewards
from rewardsmith.models.rewards import RewardBackend
from rewardsmith.schemas.training import METHODS, Training
from rewardsmith.training import base, fitting, leaks, policy, preferences
from rewardsmith.training.folder import ModelFolder
from rewardsmith.training.planning import Inputs

_LIBRARIES = ("rewardsmith", "torch", "transformers", "trl", "peft")
_NO_GOLD = (
    "No accuracy was verified, as fewer than five prompts have a gold answer. Add a column "
    "'gold', or give --verify."
)


def trained(
    folder: ModelFolder, inputs: Inputs, report: fitting.Report, note: Callable[[str], None]
) -> Training:
    """Trains or resumes, unless the folder has the model already."""
    folder.require_plan(inputs.plan)
    if folder.training:
        note(f"{folder.path} is trained already.")
        return folder.training
    if prompts := inputs.benchmark_prompts:
        note(f"Looking for leaks of {len(prompts):,} prompts.")
        leaks.remove(inputs.items, prompts, inputs.settings.mode)
    with folder.held(note) as work, ExitStack() as ending:
        folder.require_plan(inputs.plan)
        ending.callback(devices.release)
        reward_model = None
        if inputs.reward:
            pinned = rewards.backend(inputs.reward, work.cache).identified(note)
            reward_model = rewards.backend(pinned, work.cache, work.lease)
            ending.callback(reward_model.free)
        return folder.training or _run(folder, inputs, reward_model, report, note)


def _run(
    folder: ModelFolder,
    inputs: Inputs,
    reward_model: RewardBackend | None,
    report: fitting.Report,
    note: Callable[[str], None],
) -> Training:
    plan, settings, data, problems = inputs.plan, inputs.settings, inputs.items, inputs.problems
    job = fitting.Job(base.load(settings, plan.base_revision), settings, folder.checkpoints)
    if reward_model:
        trainer, examples, cut = policy.tuner(job, data, reward_model)
    else:
        prepare = (
            preferences.classifier if settings.kind == "classifier" else preferences.generative
        )
        trainer, examples, cut = prepare(job, data)
    notes = [*data.notes, *([_NO_GOLD] if reward_model and not problems else [])]
    notes += [f"In {cut:,} pairs a reply was cut to fit {job.base.max_tokens} tokens."] * bool(cut)
    for line in notes:
        note(line)

    def answers() -> list[policy.Answer]:
        model = job.base.model  # LoRA changes it in place
        return (
            policy.answers(job, model, problems, reward_model) if problems and reward_model else []
        )

    before = answers()
    folder.begin(plan)
    if step := fitting.latest(folder.checkpoints):
        note(f"Resuming from step {step}.")
    log, after = fitting.fit(trainer, report), answers()
    in_force = {
        "epochs": trainer.args.num_train_epochs,
        "learning_rate": trainer.args.learning_rate,
        "max_tokens": job.base.max_tokens,
    }
    training = Training(
        plan=plan,
        method=METHODS[settings.kind],
        settings=plan.settings.model_copy(update=in_force),
        items=len(data.cases),
        dropped=Counter(row.reason for row in data.dropped),
        examples=examples,
        cut=cut,
        steps=trainer.state.global_step,
        log=log,
        verified=policy.verified(problems, before, after) if problems else None,
        device=hub.device(),
        versions={library: version(library) for library in _LIBRARIES},
        notes=notes,
    )
    lines: dict[str, list[dict[str, Any]]] = {"dropped.jsonl": [r._asdict() for r in data.dropped]}
    if problems:
        lines["answers.jsonl"] = [
            {"prompt": case.prompt, "gold": problems.golds[case.key]}
            | {"before": asdict(was), "after": asdict(now)}
            for case, was, now in zip(problems.cases, before, after, strict=True)
        ]
    fitting.save(trainer, folder.draft)
    folder.finish(training, lines)
    return training
