"""The `skill` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

import rewardsmith
from rewardsmith.cli import options
from rewardsmith.cli.terminal import excerpt, say, show, table

if TYPE_CHECKING:
    from rewardsmith.schemas.skills import SkillRun

_VERDICTS = {"shipped": "shipped", "no_gain": "no skill", "refused": "refused"}


def _searches(run: SkillRun) -> None:
    from rewardsmith.scoring.reports.wording import p_value, percent

    rows = [
        ["Subset", "Result", "Validation", "Plain", "p", "Judge calls", "Writer calls", "Tokens"]
    ]
    for name, one in run.subsets.items():
        found, spent = one.validation, one.spent
        scores = [percent(found.score), percent(found.plain), p_value(found.p)] if found else []
        calls = [spent[role].calls if spent else 0 for role in ("judge", "writer")]
        counts = (f"{n:,}" for n in (*calls, sum(role.tokens for role in spent.values())))
        rows.append([excerpt(name), _VERDICTS[one.verdict], *(scores or [""] * 3), *counts])
    table(rows, range(2, 8))
    for name, one in run.subsets.items():
        if one.reason:
            show(f"{excerpt(name)}: {one.reason} No skill is shipped.")


def _tests(run: SkillRun) -> None:
    from rewardsmith.scoring.reports.wording import ends, percent, points

    tests = [(name, one.test) for name, one in run.subsets.items() if one.test]
    tests += [(f"Mean of {len(run.tested)}", run.test)] if len(run.tested) > 1 else []
    rows = [["On test", "Judge", "Score", "Gain", "95% interval", "Tokens an item"]]
    for name, methods in tests:
        for method, one in methods.items():
            gain = [points(one.gain.score), ends(one.gain)] if one.gain else ["", ""]
            tokens = f"{one.tokens_per_item:,.0f}"
            rows.append([excerpt(name), method, percent(one.score), *gain, tokens])
    if tests:
        show()
        table(rows, range(2, 6))


def skill(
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
    from rewardsmith.cli import printing, progress

    with progress.showing() as shown:
        result = rewardsmith.skill(
            benchmark,
            out,
            judge=judge,
            writer=writer,
            strong_judge=strong_judge,
            subsets=subset or (),
            settings=options.assignments("--set", settings),
            judge_options=options.assignments("--judge-option", judge_option),
            writer_options=options.assignments("--writer-option", writer_option),
            strong_judge_options=options.assignments("--strong-judge-option", strong_judge_option),
            seed=seed,
            budget=options.assignments("--budget", budget),
            work=work,
            dry_run=dry_run,
            offline=offline,
            progress=shown,
        )
    if result.dry_run:
        printing.dry_run(result.dry_run)
    if result.run:
        _searches(result.run)
        _tests(result.run)
        shipped = ", ".join(one.file for one in result.run.subsets.values() if one.file)
        show(f"\nModel calls: {result.model_calls:,}. Shipped to {out}: {shipped or 'none'}.")
        for note in result.run.notes:
            say(note)
