"""The arguments and options that several commands share."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from rewardsmith.errors import InputError

Result = TypeVar("Result")


def text(metavar: str, help: str) -> Any:
    """Declares an option that takes a value."""
    return typer.Option(metavar=metavar, help=help)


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
    bool,
    typer.Option("--offline", help="Use only models and Hub data sets that are on disk already."),
]
Bench = Annotated[
    str,
    typer.Argument(
        metavar="BENCH",
        help="A release, or a file or hf:OWNER/NAME in RewardBench 1, 2 or Long-form shape.",
    ),
]
Subsets = Annotated[
    list[str] | None,
    typer.Option("--subset", metavar="NAME", help="Only this subset. May be repeated."),
]
Budget = Annotated[
    list[str] | None,
    typer.Option(metavar="UNIT=N", help="The most calls, tokens or cost for the work folder."),
]
KeyVariable = Annotated[
    str | None, typer.Option(metavar="NAME", help="The environment variable with the API key.")
]
TrustRemoteCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run the code that comes with a model.")
]
SharedWork = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Stored calls, which runs can share. [default: OUT/.work]"),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check the models and estimate the cost, and call none.")
]


def run(
    function: Callable[..., Result], context: typer.Context, *left_out: str, **converted: Any
) -> Result:
    """Calls a public function with the command's arguments, Beam's options and a progress display.

    An argument goes by its own name, unless it is `left_out` or has a `converted` value. One
    that the user did not give takes the function's default.
    """
    from rewardsmith.cli import progress

    passed = context.params | {"beam_options": context.obj.beam_options}
    for option in context.command.params:
        if option.metavar in ("KEY=VALUE", "UNIT=N"):
            passed[str(option.name)] = _assignments(option.opts[0], passed[str(option.name)])
    given = {name: v for name, v in passed.items() if v is not None and name not in left_out}
    with progress.showing() as shown:
        context.obj.shown = shown
        return function(**given | converted, progress=shown)


def _assignments(option: str, given: list[str] | None) -> dict[str, Any]:
    """Reads KEY=VALUE options. Values are YAML, as in a recipe, unless the key takes only text."""
    import yaml

    values = {}
    for assignment in given or ():
        key, equals, text = assignment.partition("=")
        try:
            values[key] = text if key in ("system", "revision") else yaml.safe_load(text)
        except (yaml.YAMLError, ValueError):  # the second is for a date that does not exist
            equals = ""
        if not (equals and text):
            raise InputError(f"Cannot read {option} {key}. Write KEY=VALUE, with a YAML value.")
    return values
