"""The commands. Each parses its arguments, calls a public function, and prints."""

import gc
import io
import shlex
import signal
import sys
from types import SimpleNamespace
from typing import Annotated

import typer

import rewardsmith
from rewardsmith.cli import evaluation, inject, releases, review, training
from rewardsmith.cli.options import Field, Files, KeyVariable, Offline, Workers, run
from rewardsmith.cli.terminal import say, show
from rewardsmith.errors import RewardsmithError, RunInterrupted, first_line, unforeseen

_ON_BEAM = {"audit", "build", "correlate", "eval", "inject", "rebuild"}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rewardsmith {rewardsmith.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Show tracebacks. It may stand anywhere.")
    ] = False,
) -> None:
    """Build versioned, decontaminated reward-model benchmarks.

    Exit status: 0 done; 1 a check found something; 2 bad input; 3 interrupted, and can be resumed.
    """


@app.command()
def init(
    directory: Annotated[str, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="sample, rewardbench2, longform or public.")
    ] = "sample",
) -> None:
    """Write a recipe, and the files that it needs, into DIR."""
    recipe = rewardsmith.init(directory, preset=preset)
    print(f"Wrote {recipe}. Next: rewardsmith build {shlex.quote(str(recipe))} --out releases")


@app.command()
def inspect(
    files: Files,
    field: Field = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every prompt, as JSON Lines.")
    ] = False,
) -> None:
    """Show how files are read: their format, counts and first prompts."""
    from rewardsmith.cli import printing

    for inspection in rewardsmith.inspect(files, field=field):
        (printing.prompts_as_json if as_json else printing.inspection)(inspection)


@app.command()
def audit(
    context: typer.Context,
    files: Files,
    against: Annotated[
        list[str],
        typer.Option(
            metavar="EVAL", help="Any FILE, a release, or the preset tulu3. May be repeated."
        ),
    ],
    out: Annotated[
        str, typer.Option(metavar="DIR", help="Repeating the command with it resumes the audit.")
    ],
    mode: Annotated[
        str,
        typer.Option(
            metavar="MODE", help="lexical (no model), full, or exhaustive (embeds every prompt)."
        ),
    ] = "full",
    field: Field = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="The score from which a match is contaminated. [default: 0.8]"),
    ] = None,
    suspect: Annotated[
        float | None, typer.Option(help="The score from which it is suspect. [default: 0.5]")
    ] = None,
    assistant_turns: Annotated[
        bool, typer.Option("--assistant-turns", help="Look for rewordings in answers too.")
    ] = False,
    judge: Annotated[
        str | None, typer.Option(metavar="M", help="A chat model that settles suspect matches.")
    ] = None,
    key_variable: KeyVariable = None,
    self_test: Annotated[
        bool,
        typer.Option(
            "--self-test", help="Plant copies of the evals in these prompts, and report recall."
        ),
    ] = False,
    fail_on_hit: Annotated[
        bool,
        typer.Option(
            "--fail-on-hit", help="Exit with 1 if a row is contaminated or could not be read."
        ),
    ] = False,
    offline: Offline = False,
    workers: Workers = None,
) -> None:
    """Find eval items in prompts. Options after -- go to Beam."""
    from rewardsmith.cli import printing

    summary = run(rewardsmith.audit, context, "fail_on_hit")
    printing.audit(summary, out)
    if fail_on_hit and (summary.contaminated or summary.unreadable):
        raise typer.Exit(1)


@app.command()
def build(
    context: typer.Context,
    recipe: Annotated[str, typer.Argument(metavar="RECIPE")],
    out: Annotated[
        str, typer.Option(metavar="ROOT", help="The release goes to ROOT/<name>/<version>.")
    ] = "releases",
    work: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Shards and model calls. [default: ROOT/.work/<name>]"),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="STAGE", help="Stop after this stage of the funnel.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="A trial on the first N rows of each source.")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Check the recipe and endpoints, and estimate the cost."),
    ] = False,
    offline: Offline = False,
    workers: Workers = None,
) -> None:
    """Build a recipe into a release. Options after -- go to Beam."""
    from rewardsmith.cli import printing

    with printing.funnel_if_refused():
        result = run(rewardsmith.build, context)
    if result.dry_run:
        printing.dry_run(result.dry_run)
    else:
        printing.build(result)


@app.command()
def explain(
    work: Annotated[
        str, typer.Argument(metavar="WORK", help="The work folder that a build printed.")
    ],
    query: Annotated[
        str,
        typer.Argument(
            metavar="ID_OR_TEXT", help="An id of a prompt or an item, or words of its conversation."
        ),
    ],
    calls: Annotated[
        bool, typer.Option("--calls", help="Print in full what judges were asked, and said.")
    ] = False,
) -> None:
    """Say why a prompt is in the latest build, or out of it."""
    from rewardsmith.cli import printing

    fates = rewardsmith.explain(work, query)
    if not fates:
        raise rewardsmith.CheckFailed("No row of this build has that id or text. Try fewer words.")
    printing.fates(fates, calls)


app.command()(inject.inject)
app.command()(releases.browse)
app.command()(releases.diff)
app.command()(releases.rebuild)
app.command()(releases.verify)
app.command()(releases.export)
app.command()(releases.push)
app.command("eval")(evaluation.evaluate)
app.command()(evaluation.compare)
app.command()(evaluation.correlate)
app.command()(evaluation.skill)
app.command()(training.train)
app.add_typer(review.app, name="review")


def main(arguments: list[str] | None = None) -> None:
    """Runs a command, and turns any failure into a short message and an exit status."""
    gc.set_threshold(50_000)  # at the default of 700, a tenth of an audit goes to the collector
    given, beam_options = list(sys.argv[1:] if arguments is None else arguments), []
    if "--" in given and _ON_BEAM & set(given[:2]):
        given, beam_options = given[: given.index("--")], given[given.index("--") + 1 :]
    for stream in (sys.stdout, sys.stderr):  # a terminal's encoding may lack a prompt's script
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run_command([word for word in given if word != "--debug"], beam_options)
    except Exception as error:
        if "--debug" in given:
            raise
        if not isinstance(error, RewardsmithError):
            error = unforeseen(f"{type(error).__name__}: {first_line(error)}")
        say(str(error))
        raise SystemExit(error.exit_status) from None


def _run_command(words: list[str], beam_options: list[str]) -> None:
    """Runs a command, and ends with what it spent: after its results, or before its error."""
    command, has_results = typer.main.get_command(app), False
    state = SimpleNamespace(beam_options=beam_options, shown=None)
    try:
        command.main(words, "rewardsmith", obj=state)
    except SystemExit as leaving:
        if leaving.code == 128 + signal.SIGINT:  # Typer turns Ctrl-C into this silent exit
            raise RunInterrupted("Interrupted. Run the command again to resume.") from None
        has_results = True
        raise
    finally:
        for line in state.shown.bill if state.shown else ():
            (show if has_results else say)(line)
