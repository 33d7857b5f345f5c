"""Prints the results of `eval`, `compare`, `correlate` and `skill`."""

from collections.abc import Iterable, Set

from rewardsmith.cli import terminal
from rewardsmith.cli.terminal import excerpt, say, show
from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.schemas.display import DisplayTable, cell_text
from rewardsmith.schemas.evaluation import Rule
from rewardsmith.schemas.results import RULES, Benchmark, Results
from rewardsmith.schemas.skills import SkillRun
from rewardsmith.scoring.reports import tables, wording

_WIDEST_CELL = 200  # a scorer's name may hold the path of its folder


def _print(shown: Iterable[DisplayTable], notes: Iterable[str], warnings: Iterable[str]) -> None:
    for table in shown:
        if not (rows := list(table.rows)):
            continue
        show()
        if table.columns:
            cells = [
                [excerpt(cell_text(c), _WIDEST_CELL) for c in r] for r in (table.columns, *rows)
            ]
            terminal.table(cells, range(table.labels or 0, len(table.columns)))
        else:
            show("\n".join(" ".join(str(line).split()) for (line,) in rows))
    for message in (*notes, *(f"Warning: {warning}" for warning in warnings)):
        say(message)


def _method(benchmark: Benchmark, rule: Rule) -> None:
    show(f"Rule {rule}: {RULES[rule]}.")
    if benchmark.adapter:
        show(wording.overall(benchmark))


def evaluation(results: Results, said: Set[str]) -> None:
    """Prints the results, without the notes that were `said` during the run."""
    scorer = results.scorer
    show(f"{scorer.name} ({wording.KINDS[scorer.kind]}) on {wording.benchmark(results.benchmark)}")
    _method(results.benchmark, results.rule)
    notes = (note for note in scorer.notes if note not in said)
    _print(tables.evaluation(results), notes, results.warnings)


def comparison(compared: Comparison, out: str | None) -> None:
    show(f"{compared.items:,} items of {wording.benchmark(compared.benchmark)}")
    _method(compared.benchmark, compared.rule)
    _print(tables.comparison(compared), (), compared.warnings)
    if out is None:
        show("Add --out DIR for a report with every test, and a review sheet.")
    else:
        items = "items.parquet" if compared.diagnosis else None
        names = ["report.html", "compare.json", items, compared.review_sheet]
        show(f"{out} has {', '.join(filter(None, names))}.")


def correlation(result: Correlation, out: str) -> None:
    _print(tables.correlation(result), result.notes, result.warnings)
    show(f"\nBrackets are 95% intervals. Report: {out.rstrip('/')}/report.html")


def skills(run: SkillRun, out: str, said: Set[str]) -> None:
    _print(tables.skills(run), (note for note in run.notes if note not in said), ())
    shipped = ", ".join(record.file for record in run.subsets.values() if record.file)
    show(f"\nShipped to {out}: {shipped or 'none'}.")
