"""The result of `correlate`, on standard output."""

from rewardsmith.cli.terminal import excerpt, say, show, table
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.scoring.correlation_folder import REPORT
from rewardsmith.scoring.reports.correlation import coefficient, share
from rewardsmith.storage import files


def correlation(result: Correlation, out: str) -> None:
    for name, task in result.tasks.items():
        curves = [*task.curves.items(), ("(oracle)", task.oracle)]
        header = [f"{excerpt(name)}, {task.prompts:,} prompts", f"best of {task.sizes[-1]} (%)"]
        table(
            [
                [*header, "gain over random"],
                *([excerpt(n), share(c.accuracy[-1]), share(c.gain, "+")] for n, c in curves),
                ["(random)", share(task.random), ""],
            ],
            range(1, 3),
        )
        show()
    for relation in result.relations:
        rows = [
            [excerpt(row.subset or "Overall"), coefficient(row.pearson), coefficient(row.spearman)]
            for row in relation.coefficients
        ]
        if rows:
            title = f"{excerpt(relation.title)}, {len(relation.values)} models"
            table([[title, "Pearson", "Spearman"], *rows], range(1, 3))
            show()
    show(f"Brackets are 95% intervals. Report: {files.join(out, REPORT)}")
    for message in (*result.warnings, *result.notes):
        say(message)
