"""The `correlate` command."""

from typing import Annotated

import typer

import rewardsmith
from rewardsmith.cli import options
from rewardsmith.cli.evaluate import keywords
from rewardsmith.errors import InputError


def correlate(
    context: typer.Context,
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="What `eval` wrote, one for each model.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="For correlation.json and a report.")],
    pools: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Candidates known as right or wrong. May be repeated."),
    ] = None,
    pool_scores: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="A model's own scores for the pools, likewise."),
    ] = None,
    reward_model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="A folder's py:MODULE:FUNCTION, to allow it to run."),
    ] = None,
    ppo: Annotated[
        str | None, typer.Option(metavar="TABLE", help="A row for each model, with its results.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="A seeded sample of N of the pools' prompts.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the sample and the intervals.")] = 0,
    key_variable: options.KeyVariable = None,
    trust_remote_code: options.TrustRemoteCode = False,
    work: options.SharedWork = None,
    offline: options.Offline = False,
    workers: options.Workers = None,
) -> None:
    """Correlate benchmark scores with best-of-N or PPO results. Options after -- go to Beam."""
    from rewardsmith.cli import evaluation_printing, progress

    named = [assignment.partition("=") for assignment in pool_scores or ()]
    if not all(name and file for name, _, file in named):
        raise InputError("Write --pool-scores as NAME=FILE, with a model's name or its folder.")
    given = keywords(context)
    given["pool_scores"] = {name: file for name, _, file in named}
    with progress.showing() as shown:
        beam_options = context.obj.beam_options
        result = rewardsmith.correlate(**given, beam_options=beam_options, progress=shown)
    evaluation_printing.correlation(result, out)
