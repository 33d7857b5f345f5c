"""The arguments and options that several commands share."""

from typing import Annotated

import typer

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help=(
            "Paths, folders, globs, URLs, or hf:OWNER/NAME. Add #key=value,... "
            "to set how one is read."
        ),
    ),
]
Field = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Where the prompt is: a column, a path such as turns.0.text, or a position from 0.",
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Processes for stages that run no model. By default, several only for large inputs.",
    ),
]
Offline = Annotated[
    bool, typer.Option("--offline", help="Use only models that are on disk already.")
]
