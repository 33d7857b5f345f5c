"""The command `train`."""

import shlex
from typing import Annotated

import typer

import rewardsmith
from rewardsmith.cli import options
from rewardsmith.cli.options import run, text
from rewardsmith.cli.terminal import show


def train(
    context: typer.Context,
    data: Annotated[
        str, typer.Argument(metavar="FILE", help="Preferences that `eval` reads, or a release.")
    ],
    base: Annotated[str, text("M", "The model to start from, as hf:NAME_OR_FOLDER.")],
    out: Annotated[str, text("DIR", "Repeating the command with it resumes the run.")],
    kind: Annotated[
        str, text("KIND", "classifier, generative, or policy (by RLOO).")
    ] = "classifier",
    against: Annotated[
        list[str] | None, text("BENCH", "Leave out items that leak from it. May be repeated.")
    ] = None,
    mode: Annotated[str | None, text("MODE", "full or lexical, for leaks. [default: full]")] = None,
    split: Annotated[str | None, text("NAME", "[default: train, or a release's dev]")] = None,
    limit: Annotated[int | None, text("N", "A seeded sample of about N items.")] = None,
    lora: Annotated[bool, typer.Option("--lora", help="Train low-rank changes only.")] = False,
    lora_rank: Annotated[int | None, text("N", "[default: 16]")] = None,
    epochs: Annotated[float | None, text("X", "[default: 1, and up to 3 for few items]")] = None,
    learning_rate: Annotated[float | None, text("X", "[default: by the base's width]")] = None,
    batch_size: Annotated[int | None, text("N", "Examples in a step. [default: 16]")] = None,
    max_tokens: Annotated[int | None, text("N", "In one example. [default: the window]")] = None,
    revision: Annotated[str | None, text("TEXT", "The base's branch or commit.")] = None,
    seed: Annotated[int, text("N", "For the sample, a new head and the order.")] = 0,
    reward_model: Annotated[str | None, text("M", "What a policy is tuned against.")] = None,
    text_format: Annotated[str | None, text("F", "chat or pair, for that reward model.")] = None,
    key_variable: options.KeyVariable = None,
    samples: Annotated[int | None, text("N", "A policy's replies a prompt. [default: 4]")] = None,
    reply_tokens: Annotated[int | None, text("N", "The most in a reply. [default: 256]")] = None,
    kl: Annotated[float | None, text("X", "The weight of the KL penalty. [default: 0.05]")] = None,
    verify: Annotated[
        str | None, text("FILE", "Prompts with gold answers. [default: a fifth of FILE's]")
    ] = None,
    ppo: Annotated[
        str | None, text("TABLE", "Gets the policy's accuracy. [default: DIR/ppo.csv]")
    ] = None,
    name: Annotated[str | None, text("TEXT", "What that table calls the reward model.")] = None,
    offline: options.Offline = False,
) -> None:
    """Train a reward model, a judge or a policy, into a folder that `eval` takes."""
    from rewardsmith.schemas.training import EVAL_OPTIONS
    from rewardsmith.scoring.reports.wording import percent

    result = run(rewardsmith.train, context, "beam_options")
    done, settings = result.training, result.training.settings
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in done.dropped.items())
    show(
        f"Items:     {done.items:,} of {done.items + sum(done.dropped.values()):,}"
        + f" (dropped: {dropped})" * bool(dropped)
    )
    show(f"Method:    {done.method}" + ", as TRL has no PPO trainer" * (kind == "policy"))
    show(f"Steps:     {done.steps:,}, over {done.examples:,} examples, on {done.device}")
    show(f"Loss:      {done.log[0].loss:.3f} at first, {done.log[-1].loss:.3f} at last")
    if found := done.verified:
        show(f"Reward:    {found.reward_before:.3g} before, {found.reward_after:.3g} after")
        show(
            f"Accuracy:  {percent(found.before.score)} before, {percent(found.after.score)} after "
            f"({percent(found.after.low)} to {percent(found.after.high)}), on {found.problems:,} "
            f"held-out problems. It is in {result.table}"
        )
    show(f"\nThe model is in {out}.")
    if option := EVAL_OPTIONS.get(settings.kind):
        show(f"Next: rewardsmith eval BENCH {option} {shlex.quote(f'hf:{out}')} --out scores")
