"""Evaluations and comparisons on a terminal."""

from itertools import pairwise

from rewardsmith.cli import terminal
from rewardsmith.schemas.comparison import Comparison
from rewardsmith.schemas.results import NEEDLE_GROUPS, RULES, Results, Score
from rewardsmith.scoring.reports import wording
from rewardsmith.scoring.reports.wording import ends, p_value, percent, points

_MOST_COLUMNS = 8


def _name(name: str) -> str:
    return terminal.excerpt(name, 60)


def _table(rows: list[list[str]], first_number: int = 1) -> None:
    terminal.show()
    terminal.table(rows, range(first_number, len(rows[0])))


def _subsets(results: Results, overall: Score) -> None:
    rows = [["Subset", "Items", "Score", "95% interval", "Chance"]]
    rows[0] += ["No verdict", "Upstream-style"] if overall.unscored else []
    scores: list[tuple[str, Score]] = [*results.subsets.items(), ("Overall", overall)]
    for name, one in scores:
        row = [_name(name), f"{one.items:,}", percent(one.score), ends(one), percent(one.chance)]
        rows.append(
            row + ([f"{one.unscored:,}", percent(one.upstream)] if overall.unscored else [])
        )
    _table(rows)


def _needles(results: Results) -> None:
    rows = [["Pairs", "Seen", "Not seen", "No verdict", "Accuracy if seen", "95% interval"]]
    lines = []
    for group, one in results.needles.items():
        share = percent(one.accuracy.score if one.accuracy else None)
        if group != "control":
            counts = (f"{count:,}" for count in (one.seen, one.needle_not_seen, one.failed))
            rows.append([NEEDLE_GROUPS[group], *counts, share, ends(one.accuracy)])
        elif one.accuracy:
            lines.append(f"Controls: the untouched answer wins {share} ({ends(one.accuracy)})")
        lines += [
            f"{effect.contrast.capitalize()}: {points(effect.score)} points ({ends(effect)})"
            for effect in one.effects
        ]
    if rows[1:]:
        _table(rows)
    for line in lines:
        terminal.show(line)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        terminal.say(f"Warning: {warning}")


def show(results: Results) -> None:
    scorer = results.scorer
    terminal.show(
        f"{scorer.name} ({wording.KINDS[scorer.kind]}) on {wording.benchmark(results.benchmark)}"
    )
    terminal.show(f"Rule {results.rule}: {RULES[results.rule]}.")
    if results.overall:
        _subsets(results, results.overall)
    if results.sections:
        sections = ([name, percent(one.score), ends(one)] for name, one in results.sections.items())
        _table([["Section", "Score", "95% interval"], *sections])
    _needles(results)
    for own in results.diagnostics.positions:
        shares = (f"{wording.slot_name(n)} {percent(s.score)}" for n, s in enumerate(own.picked))
        terminal.show(f"Verdicts among {own.slots} replies: {', '.join(shares)}")
    for note in scorer.notes:
        terminal.say(note)
    _warn(results.warnings)


def show_comparison(comparison: Comparison, out: str | None) -> None:
    standings = comparison.standings
    terminal.show(f"{comparison.items:,} items of {wording.benchmark(comparison.benchmark)}")
    terminal.show(f"Rule {comparison.rule}: {RULES[comparison.rule]}.")
    subsets = list(standings[0].subsets) if len(standings[0].subsets) <= _MOST_COLUMNS else []
    rows = [["Rank", "Scorer", "Kind", "Overall", "95% interval", *map(_name, subsets)]]
    for one in standings:
        row = [str(one.rank), terminal.excerpt(one.name, 200), one.scorer.kind]
        scores = (percent(one.subsets[name].score) for name in subsets)
        rows.append([*row, percent(one.overall.score), ends(one.overall), *scores])
    _table(rows, 3)

    terminal.show()
    neighbours = set(pairwise(one.name for one in standings))
    for test in comparison.tests:
        if test.subset is None and (test.first, test.second) in neighbours:
            terminal.show(
                f"{test.first} minus {test.second}: {points(test.score)} points ({ends(test)}), "
                f"adjusted p {p_value(test.p_adjusted)}, "
                + ("no winner" if test.winner is None else "the first wins")
            )
    overall = comparison.separability[0]
    terminal.show(
        f"Of all pairs, {overall.decided:.0%} have a winner, and {overall.apart:.0%} have "
        "intervals that do not overlap."
    )
    terminal.show(f"Nearly all scorers get {len(comparison.hard_items):,} items wrong.")
    if out is None:
        terminal.show("Add --out DIR for a report with every test, and a review sheet.")
    else:
        names = ["report.html", "compare.json", comparison.review_sheet]
        terminal.show(f"{out} has {', '.join(filter(None, names))}.")
    _warn(comparison.warnings)
