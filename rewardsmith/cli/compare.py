"""The `compare` command."""

from typing import Annotated

import typer

import rewardsmith


def compare(
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="Two or more folders that `eval` wrote.")
    ],
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="For compare.json, report.html and a review sheet."),
    ] = None,
    rule: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="rewardbench2 or strict. [default: the one that the folders used]"
        ),
    ] = None,
    common: Annotated[
        bool, typer.Option("--common", help="If the folders' items differ, use those they share.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="For the intervals.")] = 0,
) -> None:
    """Rank scorers with paired tests, and find the items that nearly all get wrong."""
    from rewardsmith.cli import evaluation_printing

    result = rewardsmith.compare(folders, out, rule=rule, common=common, seed=seed)
    evaluation_printing.comparison(result, out)
