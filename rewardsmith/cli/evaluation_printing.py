"""Prints the results of `eval`, `compare`, `correlate` and `skill`."""

from itertools import pairwise

from rewardsmith.cli import terminal
from rewardsmith.cli.terminal import excerpt, say, show
from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.schemas.display import DisplayTable
from rewardsmith.schemas.results import RULES, Results
from rewardsmith.schemas.skills import SkillRun
from rewardsmith.scoring.reports import tables, wording
from rewardsmith.scoring.reports.wording import ends, p_value, percent, points

_WIDEST_CELL = 200  # a scorer's name may hold the path of its folder


def _show_tables(*shown: DisplayTable) -> None:
    for table in shown:
        if rows := list(table.rows):
            text_columns = sum(isinstance(cell, str) for cell in rows[0])
            cells = [[excerpt(str(c), _WIDEST_CELL) for c in row] for row in (table.columns, *rows)]
            show()
            terminal.table(cells, range(text_columns, len(table.columns)))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def evaluation(results: Results) -> None:
    scorer = results.scorer
    show(f"{scorer.name} ({wording.KINDS[scorer.kind]}) on {wording.benchmark(results.benchmark)}")
    show(f"Rule {results.rule}: {RULES[results.rule]}.")
    _show_tables(*tables.evaluation(results))
    for group, needles in results.needles.items():
        if group == "control" and (wins := needles.accuracy):
            show(f"Controls: the untouched answer wins {percent(wins.score)} ({ends(wins)})")
        for effect in needles.effects:
            show(f"{effect.contrast.capitalize()}: {points(effect.score)} points ({ends(effect)})")
    for slots in results.diagnostics.positions:
        shares = (f"{wording.slot_name(n)} {percent(s.score)}" for n, s in enumerate(slots.picked))
        show(f"Verdicts among {slots.slots} replies: {', '.join(shares)}")
    for note in scorer.notes:
        say(note)
    _warn(results.warnings)


def comparison(compared: Comparison, out: str | None) -> None:
    show(f"{compared.items:,} items of {wording.benchmark(compared.benchmark)}")
    show(f"Rule {compared.rule}: {RULES[compared.rule]}.")
    _show_tables(*tables.comparison(compared))
    show()
    neighbours = set(pairwise(standing.name for standing in compared.standings))
    for test in compared.tests:
        if test.subset is None and (test.first, test.second) in neighbours:
            show(
                f"{test.first} minus {test.second}: {points(test.score)} points ({ends(test)}), "
                f"adjusted p {p_value(test.p_adjusted)}, "
                + ("no winner" if test.winner is None else "the first wins")
            )
    overall = compared.separability[0]
    show(
        f"Of all pairs, {overall.decided:.0%} have a winner, and {overall.apart:.0%} have "
        "intervals that do not overlap."
    )
    show(f"Nearly all scorers get {len(compared.hard_items):,} items wrong.")
    if out is None:
        show("Add --out DIR for a report with every test, and a review sheet.")
    else:
        names = ["report.html", "compare.json", compared.review_sheet]
        show(f"{out} has {', '.join(filter(None, names))}.")
    _warn(compared.warnings)


def correlation(result: Correlation, out: str) -> None:
    _show_tables(*tables.correlation(result))
    show(f"\nBrackets are 95% intervals. Report: {out.rstrip('/')}/report.html")
    for message in (*result.warnings, *result.notes):
        say(message)


def skills(run: SkillRun, model_calls: int, out: str) -> None:
    _show_tables(tables.skill_search(run))
    for name, record in run.subsets.items():
        if record.reason:
            show(f"{excerpt(name)}: {record.reason} No skill is shipped.")
    _show_tables(tables.skill_test(run))
    shipped = ", ".join(record.file for record in run.subsets.values() if record.file)
    show(f"\nModel calls: {model_calls:,}. Shipped to {out}: {shipped or 'none'}.")
    for note in run.notes:
        say(note)
