"""The tables of each command's results, which the terminal and a notebook both show."""

from collections import UserString
from collections.abc import Iterable, Iterator

from rewardsmith.models.estimates import DryRun
from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.schemas.display import DisplayTable
from rewardsmith.schemas.results import NEEDLE_GROUPS, Results, Score
from rewardsmith.schemas.skills import SkillRun
from rewardsmith.scoring.reports.wording import coefficient, ends, p_value, percent, points, share

_MOST_SUBSET_COLUMNS = 8
_VERDICTS = {"shipped": "shipped", "no_gain": "no skill", "refused": "refused"}


def _figures(*cells: str | int) -> list[UserString]:
    """Marks cells as figures. A plain string is text, and is aligned to the left."""
    return [UserString(cell if isinstance(cell, str) else f"{cell:,}") for cell in cells]


def messages(caption: str, lines: Iterable[str]) -> DisplayTable:
    return DisplayTable(caption, [], ([line] for line in lines))


def dry_run(planned: DryRun) -> Iterator[DisplayTable]:
    rows = ([usage.model, *usage.calls, round(usage.tokens[1])] for usage in planned.usage)
    yield DisplayTable("Estimate", ["Model", "Fewest calls", "Most calls", "Most tokens"], rows)
    yield messages("Checks", [*planned.checks, *planned.problems])


def evaluation(results: Results) -> Iterator[DisplayTable]:
    if overall := results.overall:
        columns = ["Subset", "Items", "Score", "95% interval", "Chance"]
        columns += ["No verdict", "Upstream-style"] if overall.unscored else []
        scores: list[tuple[str, Score]] = [*results.subsets.items(), ("Overall", overall)]
        rows = []
        for name, score in scores:
            cells = _figures(score.items, percent(score.score), ends(score), percent(score.chance))
            gaps = _figures(score.unscored, percent(score.upstream)) if overall.unscored else []
            rows.append([name, *cells, *gaps])
        yield DisplayTable("Subsets", columns, rows)

    rows = [
        [name, *_figures(percent(section.score), ends(section))]
        for name, section in results.sections.items()
    ]
    yield DisplayTable("RewardBench 1's sections", ["Section", "Score", "95% interval"], rows)

    rows = []
    for group, needles in results.needles.items():
        if group != "control":
            counts = needles.seen, needles.needle_not_seen, needles.failed
            accuracy = needles.accuracy
            cells = _figures(*counts, percent(accuracy.score if accuracy else None), ends(accuracy))
            rows.append([NEEDLE_GROUPS[group], *cells])
    columns = ["Pairs", "Seen", "Not seen", "No verdict", "Accuracy if seen", "95% interval"]
    yield DisplayTable("Needles", columns, rows)


def comparison(compared: Comparison) -> Iterator[DisplayTable]:
    subsets = list(compared.standings[0].subsets)
    subsets = subsets if len(subsets) <= _MOST_SUBSET_COLUMNS else []
    rows = []
    for standing in compared.standings:
        scores = (percent(standing.subsets[name].score) for name in subsets)
        cells = _figures(percent(standing.overall.score), ends(standing.overall), *scores)
        rows.append([str(standing.rank), standing.name, standing.scorer.kind, *cells])
    columns = ["Rank", "Scorer", "Kind", "Overall", "95% interval", *subsets]
    yield DisplayTable("Leaderboard", columns, rows)


def correlation(result: Correlation) -> Iterator[DisplayTable]:
    for name, task in result.tasks.items():
        rows = [
            [model, *_figures(share(curve.accuracy[-1]), share(curve.gain, "+"))]
            for model, curve in [*task.curves.items(), ("(oracle)", task.oracle)]
        ]
        rows.append(["(random)", *_figures(share(task.random), "")])
        title, best = f"{name}, {task.prompts:,} prompts", f"best of {task.sizes[-1]} (%)"
        yield DisplayTable("Best-of-N", [title, best, "gain over random"], rows)
    for relation in result.relations:
        rows = [
            [row.subset or "Overall", *_figures(*map(coefficient, (row.pearson, row.spearman)))]
            for row in relation.coefficients
        ]
        title = f"{relation.title}, {len(relation.values)} models"
        yield DisplayTable("Correlation", [title, "Pearson", "Spearman"], rows)


def skill_search(run: SkillRun) -> DisplayTable:
    rows = []
    for name, record in run.subsets.items():
        found, spent = record.validation, record.spent
        scores = [percent(found.score), percent(found.plain), p_value(found.p)] if found else []
        calls = [spent[role].calls if spent else 0 for role in ("judge", "writer")]
        tokens = sum(role.tokens for role in spent.values())
        cells = _figures(*(scores or [""] * 3), *calls, tokens)
        rows.append([name, _VERDICTS[record.verdict], *cells])
    columns = ["Validation", "Plain", "p", "Judge calls", "Writer calls", "Tokens"]
    return DisplayTable("Search", ["Subset", "Result", *columns], rows)


def skill_test(run: SkillRun) -> DisplayTable:
    tests = [(name, record.test) for name, record in run.subsets.items()]
    tests += [(f"Mean of {len(run.tested)}", run.test)] if len(run.tested) > 1 else []
    rows = []
    for name, methods in tests:
        for method, tested in methods.items():
            gain = [points(tested.gain.score), ends(tested.gain)] if tested.gain else ["", ""]
            cells = _figures(percent(tested.score), *gain, round(tested.tokens_per_item))
            rows.append([name, method, *cells])
    columns = ["On test", "Judge", "Score", "Gain", "95% interval", "Tokens an item"]
    return DisplayTable("Test", columns, rows)
