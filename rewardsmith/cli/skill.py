"""The `skill` command."""

from typing import Annotated

import typer

import rewardsmith
from rewardsmith.cli import options
from rewardsmith.cli.evaluate import keywords


def skill(
    context: typer.Context,
    benchmark: options.Bench,
    judge: Annotated[str, typer.Option(metavar="M", help="The model that will use the skills.")],
    writer: Annotated[str, typer.Option(metavar="M", help="The model that writes them.")],
    out: Annotated[
        str, typer.Option(metavar="DIR", help="Repeating the command with it resumes the search.")
    ],
    strong_judge: Annotated[
        str | None, typer.Option(metavar="M", help="Judges for first drafts. [default: the writer]")
    ] = None,
    subset: options.Subsets = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of the search, as in trials=3."),
    ] = None,
    judge_option: options.ModelOptions = None,
    writer_option: options.ModelOptions = None,
    strong_judge_option: options.ModelOptions = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the cut and every order.")] = 42,
    budget: options.Budget = None,
    work: options.SharedWork = None,
    dry_run: options.DryRun = False,
    offline: options.Offline = False,
) -> None:
    """Learn a Markdown skill for each subset that makes a judge more accurate, and test it."""
    from rewardsmith.cli import evaluation_printing, printing, progress

    with progress.showing() as shown:
        result = rewardsmith.skill(**keywords(context), progress=shown)
    if result.dry_run:
        printing.dry_run(result.dry_run)
    if result.run:
        evaluation_printing.skills(result.run, result.model_calls, out)
