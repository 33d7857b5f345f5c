"""The tables of each command's results, which the terminal and a notebook both show."""

from collections.abc import Iterator
from itertools import pairwise

from rewardsmith.models.estimates import DryRun
from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.correlation import Correlation
from rewardsmith.schemas.display import DisplayTable
from rewardsmith.schemas.results import Results, Score
from rewardsmith.schemas.skills import SkillRun
from rewardsmith.scoring.reports import items, sections, wording
from rewardsmith.scoring.reports.needles import tables as needle_tables
from rewardsmith.scoring.reports.wording import (
    coefficient,
    ends,
    p_value,
    percent,
    points,
    share,
    slot_name,
)

_MOST_SUBSET_COLUMNS, _MOST_SCORER_COLUMNS = 8, 4
_VERDICTS = {"shipped": "shipped", "no_gain": "no skill", "refused": "refused"}
_Rows = list[list[object]]


def dry_run(planned: DryRun) -> Iterator[DisplayTable]:
    rows = ([u.model, *u.calls, u.tokens[1], u.cost and u.cost[1]] for u in planned.usage)
    columns = ["Model", "Fewest calls", "Most calls", "Most tokens", "Highest cost"]
    yield DisplayTable("Estimate", columns, rows)
    yield DisplayTable.of_lines("Checks", [*planned.checks, *planned.problems])


def evaluation(results: Results) -> Iterator[DisplayTable]:
    if overall := results.overall:
        columns = ["Subset", "Items", "Score", "95% interval", "Chance"]
        blind = {name: score.blind for name, score in results.subsets.items() if score.blind}
        columns += ["Best blind"] if blind else []
        columns += ["No verdict", "Upstream-style"] if overall.unscored else []
        scores: list[tuple[str, Score]] = [*results.subsets.items(), ("Overall", overall)]
        rows: _Rows = []
        for name, score in scores:
            rows.append(
                [name, score.items, percent(score.score), ends(score), percent(score.chance)]
            )
            is_subset = score is not overall
            rows[-1] += [wording.blind(blind.get(name) if is_subset else None)] if blind else []
            rows[-1] += [score.unscored, percent(score.upstream)] if overall.unscored else []
        yield DisplayTable("Subsets", columns, rows, labels=1)

    yield from sections.evaluation(results)
    yield from needle_tables.evaluation(results)
    yield DisplayTable.of_lines("Biases", _biases(results))


def _biases(results: Results) -> Iterator[str]:
    if (controls := results.needles.get("control")) and (wins := controls.accuracy):
        yield f"Controls: the untouched answer wins {percent(wins.score)} ({ends(wins)})"
    for slots in results.diagnostics.positions:
        shares = (f"{slot_name(n)} {percent(s.score)}" for n, s in enumerate(slots.picked))
        yield f"Verdicts among {slots.slots} replies: {', '.join(shares)}"


def comparison(compared: Comparison) -> Iterator[DisplayTable]:
    subsets = list(compared.standings[0].subsets)
    subsets = subsets if len(subsets) <= _MOST_SUBSET_COLUMNS else []
    rows = []
    for standing in compared.standings:
        overall = percent(standing.overall.score), ends(standing.overall)
        scores = (percent(standing.subsets[name].score) for name in subsets)
        rows.append([standing.rank, standing.name, standing.scorer.kind, *overall, *scores])
    columns = ["Rank", "Scorer", "Kind", "Overall", "95% interval", *subsets]
    yield DisplayTable("Leaderboard", columns, rows, labels=3)
    yield from sections.comparison(compared)
    yield from sections.agreement(compared)
    yield DisplayTable.of_lines("Paired tests", _gaps(compared) if compared.tests else ())
    yield from needle_tables.comparison(compared.standings[:_MOST_SCORER_COLUMNS])
    yield from items.source_summary(compared)
    yield from items.quality(compared)
    yield DisplayTable.of_lines("Items", [items.suspect_counts(compared)] if compared.tests else ())


def _gaps(compared: Comparison) -> Iterator[str]:
    neighbours = set(pairwise(standing.name for standing in compared.standings))
    for test in compared.tests:
        if test.subset is None and (test.first, test.second) in neighbours:
            yield (
                f"{test.first} minus {test.second}: {points(test.score)} points ({ends(test)}), "
                f"adjusted p {p_value(test.p_adjusted)}, "
                + ("no winner" if test.winner is None else "the first wins")
            )
    overall = compared.separability[0]
    yield (
        f"Of all pairs, {overall.decided:.0%} have a winner, and {overall.apart:.0%} have "
        "intervals that do not overlap."
    )


def correlation(result: Correlation) -> Iterator[DisplayTable]:
    for name, task in result.tasks.items():
        curves = [*task.curves.items(), ("(oracle)", task.oracle)]
        rows = [[model, share(c.accuracy[-1]), share(c.gain, "+")] for model, c in curves]
        rows.append(["(random)", share(task.random), ""])
        title, best = f"{name}, {task.prompts:,} prompts", f"best of {task.sizes[-1]} (%)"
        yield DisplayTable("Best-of-N", [title, best, "gain over random"], rows, labels=1)
    for relation in result.relations:
        rows = [
            [row.subset or "Overall", coefficient(row.pearson), coefficient(row.spearman)]
            for row in relation.coefficients
        ]
        title = f"{relation.title}, {len(relation.values)} models"
        yield DisplayTable("Correlation", [title, "Pearson", "Spearman"], rows, labels=1)


def skills(run: SkillRun) -> Iterator[DisplayTable]:
    rows: _Rows = []
    for name, record in run.subsets.items():
        found, spent = record.validation, record.spent
        scores = [percent(found.score), percent(found.plain), p_value(found.p)] if found else []
        calls = [spent[role].calls if spent else 0 for role in ("judge", "writer")]
        tokens = sum(role.tokens for role in spent.values())
        rows.append([name, _VERDICTS[record.verdict], *(scores or [""] * 3), *calls, tokens])
    columns = ["Validation", "Plain", "p", "Judge calls", "Writer calls", "Tokens"]
    yield DisplayTable("Search", ["Subset", "Result", *columns], rows, labels=2)
    reasons = (f"{n}: {r.reason} No skill is shipped." for n, r in run.subsets.items() if r.reason)
    yield DisplayTable.of_lines("Not shipped", reasons)

    tests = [(name, record.test) for name, record in run.subsets.items()]
    tests += [(f"Mean of {len(run.tested)}", run.test)] if len(run.tested) > 1 else []
    rows = []
    for name, methods in tests:
        for method, tested in methods.items():
            gain = [points(tested.gain.score), ends(tested.gain)] if tested.gain else ["", ""]
            rows.append([name, method, percent(tested.score), *gain, round(tested.tokens_per_item)])
    columns = ["On test", "Judge", "Score", "Gain", "95% interval", "Tokens an item"]
    yield DisplayTable("Test", columns, rows, labels=2)
