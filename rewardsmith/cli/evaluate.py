"""The `eval` command."""

import os
from typing import Annotated, Any

import typer

import rewardsmith
from rewardsmith.cli import options, terminal
from rewardsmith.cli.options import Offline, Workers


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def keywords(context: typer.Context) -> dict[str, Any]:
    """Returns a command's parameters as the keywords of its Python function."""
    found = {}
    for parameter in context.command.params:
        name, value = str(parameter.name), context.params[str(parameter.name)]
        if parameter.metavar in ("KEY=VALUE", "UNIT=N"):
            value = options.assignments(parameter.opts[0], value)
        is_plural = name in ("config", "subset") or name.endswith("_option")
        found[f"{name}s" if is_plural else name] = value
    return found


def evaluate(
    context: typer.Context,
    benchmark: options.Bench,
    out: Annotated[str, _text("DIR", "Repeating the command with it resumes the run.")],
    reward_model: Annotated[
        str | None, _text("M", "hf:NAME_OR_FOLDER, openai:NAME@URL on vLLM, or py:MODULE:FUNCTION.")
    ] = None,
    judge: Annotated[str | None, _text("M", "A chat model, named likewise.")] = None,
    scores: Annotated[str | None, _text("FILE", "JSON Lines of id, subset and scores.")] = None,
    name: Annotated[str | None, _text("TEXT", "What reports call the scorer.")] = None,
    split: Annotated[str | None, _text("NAME", "[default: test]")] = None,
    config: Annotated[
        list[str] | None, _text("NAME", "Only this config, such as needle. May be repeated.")
    ] = None,
    subset: options.Subsets = None,
    limit: Annotated[int | None, _text("N", "A seeded sample of about N items.")] = None,
    rule: Annotated[
        str | None, _text("NAME", "rewardbench2 or strict. [default: the benchmark's own]")
    ] = None,
    seed: Annotated[int, _text("N", "For the sample, the replies' order and the intervals.")] = 0,
    reference: Annotated[
        str | None, _text("M", "Makes the reward model a DPO policy, with this reference.")
    ] = None,
    revision: Annotated[
        str | None, _text("TEXT", "A commit on the Hub, or a label for a server's weights.")
    ] = None,
    text_format: Annotated[
        str | None, _text("F", "chat or pair. Needed if the model has no chat template.")
    ] = None,
    label: Annotated[str | None, _text("NAME", "Which of several outputs is the score.")] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="For a cost model.")
    ] = False,
    max_tokens: Annotated[
        int | None, _text("N", "The most that the reward model reads. [default: its own limit]")
    ] = None,
    batch_size: Annotated[int | None, _text("N", "[default: 16]")] = None,
    dtype: Annotated[str | None, _text("TYPE", "float32, bfloat16 or float16.")] = None,
    trust_remote_code: options.TrustRemoteCode = False,
    mode: Annotated[
        str | None, _text("MODE", "How the judge works: ranking or rating. [default: ranking]")
    ] = None,
    skill: Annotated[
        str | None,
        _text("PATH", "A Markdown skill for the judge, or a folder of them."),
    ] = None,
    judge_option: options.ModelOptions = None,
    budget: options.Budget = None,
    key_variable: options.KeyVariable = None,
    concurrency: Annotated[int | None, _text("N", "Requests in flight. [default: 8]")] = None,
    work: options.SharedWork = None,
    dry_run: options.DryRun = False,
    offline: Offline = False,
    workers: Workers = None,
) -> None:
    """Score a reward model, a judge or your own scores. Options after -- go to Beam."""
    from rewardsmith.cli import evaluation_printing, printing, progress

    with progress.showing() as shown:
        beam_options = context.obj.beam_options
        result = rewardsmith.evaluate(
            **keywords(context), beam_options=beam_options, progress=shown
        )
    if result.dry_run:
        printing.dry_run(result.dry_run)
    if result.results:
        evaluation_printing.evaluation(result.results)
        calls = "" if scores else f"Model calls: {result.model_calls:,}. "
        terminal.show(f"\n{calls}The report is {os.path.join(out, 'report.html')}")
