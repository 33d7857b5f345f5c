"""The commands `eval`, `compare`, `correlate` and `skill`."""

import os
from typing import Annotated, Any

import typer

import rewardsmith
from rewardsmith.cli import options, terminal
from rewardsmith.cli.options import Offline, Workers, run, text
from rewardsmith.errors import InputError


def _model_option(role: str) -> Any:
    help = "A recipe's key for the model or its server, as in max_tokens=512. May be repeated."
    return typer.Option(f"--{role}-option", metavar="KEY=VALUE", help=help)


def evaluate(
    context: typer.Context,
    benchmark: options.Bench,
    out: Annotated[str, text("DIR", "Repeating the command with it resumes the run.")],
    reward_model: Annotated[
        str | None, text("M", "hf:NAME_OR_FOLDER, openai:NAME@URL on vLLM, or py:MODULE:FUNCTION.")
    ] = None,
    judge: Annotated[str | None, text("M", "A chat model, named likewise.")] = None,
    scores: Annotated[str | None, text("FILE", "JSON Lines of id, subset and scores.")] = None,
    name: Annotated[str | None, text("TEXT", "What reports call the scorer.")] = None,
    split: Annotated[str | None, text("NAME", "[default: test]")] = None,
    configs: Annotated[
        list[str] | None,
        typer.Option(
            "--config", metavar="NAME", help="Only this config, such as needle. May be repeated."
        ),
    ] = None,
    subsets: options.Subsets = None,
    limit: Annotated[int | None, text("N", "A seeded sample of about N items.")] = None,
    rule: Annotated[
        str | None,
        text("NAME", "rewardbench2, strict or judgebench. [default: the benchmark's own]"),
    ] = None,
    seed: Annotated[int, text("N", "For the sample, the replies' order and the intervals.")] = 0,
    reference: Annotated[
        str | None, text("M", "Makes the reward model a DPO policy, with this reference.")
    ] = None,
    revision: Annotated[
        str | None, text("TEXT", "A commit on the Hub, or a label for a server's weights.")
    ] = None,
    text_format: Annotated[
        str | None, text("F", "chat or pair. Needed if the model has no chat template.")
    ] = None,
    label: Annotated[str | None, text("NAME", "Which of several outputs is the score.")] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="For a cost model.")
    ] = False,
    max_tokens: Annotated[
        int | None, text("N", "The most that the reward model reads. [default: its own limit]")
    ] = None,
    batch_size: Annotated[int | None, text("N", "[default: 16]")] = None,
    dtype: Annotated[str | None, text("TYPE", "float32, bfloat16 or float16.")] = None,
    trust_remote_code: options.TrustRemoteCode = False,
    mode: Annotated[
        str | None, text("MODE", "How the judge works: ranking or rating. [default: ranking]")
    ] = None,
    skill: Annotated[
        str | None, text("PATH", "A Markdown skill for the judge, or a folder of them.")
    ] = None,
    template: Annotated[
        str | None, text("FILE", "The judge's whole prompt, as a Jinja template.")
    ] = None,
    verdict_pattern: Annotated[
        str | None, text("REGEX", "Finds the judge's verdict, which is in its group.")
    ] = None,
    ask_again: Annotated[
        bool, typer.Option("--ask-again", help="Ask once more for an unreadable verdict.")
    ] = False,
    judge_options: Annotated[list[str] | None, _model_option("judge")] = None,
    budget: options.Budget = None,
    key_variable: options.KeyVariable = None,
    concurrency: Annotated[int | None, text("N", "Requests in flight. [default: 8]")] = None,
    work: options.SharedWork = None,
    dry_run: options.DryRun = False,
    offline: Offline = False,
    workers: Workers = None,
) -> None:
    """Score a reward model, a judge or your own scores. Options after -- go to Beam."""
    from rewardsmith.cli import evaluation_printing, printing

    result = run(rewardsmith.evaluate, context)
    if result.dry_run:
        printing.dry_run(result.dry_run)
    if result.results:
        evaluation_printing.evaluation(result.results, context.obj.shown.notes)
        terminal.show(f"\nThe report is {os.path.join(out, 'report.html')}")


def compare(
    folders: Annotated[
        list[str],
        typer.Argument(metavar="DIR_OR_TABLE...", help="What `eval` wrote, or recorded scores."),
    ],
    out: Annotated[
        str | None, text("DIR", "For compare.json, report.html, items.parquet and a review sheet.")
    ] = None,
    benchmark: Annotated[
        str | None, text("BENCH", "The items that a table scores, if you have their texts.")
    ] = None,
    rule: Annotated[
        str | None,
        text("NAME", "rewardbench2, strict or judgebench. [default: the folders' own]"),
    ] = None,
    common: Annotated[
        bool, typer.Option("--common", help="If the folders' items differ, use those they share.")
    ] = False,
    seed: Annotated[int, text("N", "For the intervals.")] = 0,
) -> None:
    """Rank scorers with paired tests, and find the items whose labels are suspect."""
    from rewardsmith.cli import evaluation_printing

    result = rewardsmith.compare(
        folders, out, benchmark=benchmark, rule=rule, common=common, seed=seed
    )
    evaluation_printing.comparison(result, out)


def correlate(
    context: typer.Context,
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="What `eval` wrote, one for each model.")
    ],
    out: Annotated[str, text("DIR", "For correlation.json and a report.")],
    pools: Annotated[
        list[str] | None, text("FILE", "Candidates known as right or wrong. May be repeated.")
    ] = None,
    pool_scores: Annotated[
        list[str] | None, text("NAME=FILE", "A model's own scores for the pools, likewise.")
    ] = None,
    reward_model: Annotated[
        list[str] | None, text("M", "A folder's py:MODULE:FUNCTION, to allow it to run.")
    ] = None,
    ppo: Annotated[str | None, text("TABLE", "A row for each model, with its results.")] = None,
    limit: Annotated[int | None, text("N", "A seeded sample of N of the pools' prompts.")] = None,
    seed: Annotated[int, text("N", "For the sample and the intervals.")] = 0,
    key_variable: options.KeyVariable = None,
    trust_remote_code: options.TrustRemoteCode = False,
    work: options.SharedWork = None,
    offline: Offline = False,
    workers: Workers = None,
) -> None:
    """Correlate benchmark scores with best-of-N or PPO results. Options after -- go to Beam."""
    from rewardsmith.cli import evaluation_printing

    named = dict(assignment.partition("=")[::2] for assignment in pool_scores or ())
    if not all(name and file for name, file in named.items()):
        raise InputError("Write --pool-scores as NAME=FILE, with a model's name or its folder.")
    result = run(rewardsmith.correlate, context, pool_scores=named)
    evaluation_printing.correlation(result, out)


def skill(
    context: typer.Context,
    benchmark: options.Bench,
    judge: Annotated[str, text("M", "The model that will use the skills.")],
    writer: Annotated[str, text("M", "The model that writes them.")],
    out: Annotated[str, text("DIR", "Repeating the command with it resumes the search.")],
    strong_judge: Annotated[
        str | None, text("M", "Judges for first drafts. [default: the writer]")
    ] = None,
    subsets: options.Subsets = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of the search, as in trials=3."),
    ] = None,
    judge_options: Annotated[list[str] | None, _model_option("judge")] = None,
    writer_options: Annotated[list[str] | None, _model_option("writer")] = None,
    strong_judge_options: Annotated[list[str] | None, _model_option("strong-judge")] = None,
    seed: Annotated[int, text("N", "For the cut and every order.")] = 42,
    budget: options.Budget = None,
    work: options.SharedWork = None,
    dry_run: options.DryRun = False,
    offline: Offline = False,
) -> None:
    """Learn a Markdown skill for each subset that makes a judge more accurate, and test it."""
    from rewardsmith.cli import evaluation_printing, printing

    result = run(rewardsmith.skill, context, "beam_options")
    if result.dry_run:
        printing.dry_run(result.dry_run)
    if result.run:
        evaluation_printing.skills(result.run, out, context.obj.shown.notes)
