"""`compare`: ranks scorers, and tests which of the gaps between them are real."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.release.reader import Place, require_outside_releases
from rewardsmith.schemas.comparison import (
    Comparison,
    Family,
    ItemRecord,
    PairedTest,
    Separability,
    Standing,
)
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.evaluation import Rule
from rewardsmith.schemas.source import Given
from rewardsmith.scoring import contenders, diagnosis, folder, runs, shared_items, suspects
from rewardsmith.scoring.contenders import Contender
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.reports import cautions, pages, tables, wording
from rewardsmith.scoring.runs import Evaluations
from rewardsmith.scoring.statistics import bootstrap, item_statistics, metrics, needles
from rewardsmith.scoring.statistics.bootstrap import Statistic
from rewardsmith.scoring.statistics.credit import Marked
from rewardsmith.scoring.statistics.reliability import Noise
from rewardsmith.storage import files
from rewardsmith.storage.outputs import OutputFolder

_SUMMARY, _ITEMS = "compare.json", "items.parquet"
_FILES = (_SUMMARY, folder.REPORT)


class CompareResult(Displayed, Comparison):
    """What `compare` returns, with the fields of `compare.json`."""

    def _headline(self) -> str:
        benchmark = wording.benchmark(self.benchmark)
        return f"{len(self.standings)} scorers on {self.items:,} items of {benchmark}"

    def _tables(self) -> Iterator[DisplayTable]:
        yield from tables.comparison(self)
        yield DisplayTable.of_lines("Warnings", self.warnings)


def compare(
    folders: Evaluations | Given,
    out: Place | None = None,
    *,
    benchmark: Given | None = None,
    rule: str | None = None,
    common: bool = False,
    seed: int = 0,
) -> CompareResult:
    """Ranks scorers from their saved scores alone, and diagnoses the items that they scored.

    Args:
        folders: Eval folders, results of `evaluate`, or tables of recorded scores.
        out: A folder for `compare.json`, `report.html`, a review sheet and, from three or more
            scorers, `items.parquet`.
        benchmark: The items that the tables score, if their texts are at hand.
        rule: The rule to mark all the scores by. Without it, the folders must have used one.
        common: Compare on the items that all share. Without it, they must have the same items.
        seed: For the intervals.
    """
    if out is not None:
        require_outside_releases(out)
        outputs = OutputFolder(files.absolute(out), "compare", _SUMMARY, _unlisted)
        outputs.check(_FILES)
    evaluated, warnings = contenders.read(folders, benchmark)
    marked_by = runs.known_rule(rule) or _shared_rule(evaluated)
    names = runs.distinct_names([(c.scorer.name, c.place) for c in evaluated], "{name} ({folder})")
    if len(named := dict(zip(names, evaluated, strict=True))) < len(evaluated):
        raise InputError("A table's scorer is named twice. Name each table once.")
    has_items = len(named) >= diagnosis.FEWEST_SCORERS
    if out is not None and has_items:
        outputs.check([_ITEMS])
    marked = dict(zip(named, shared_items.mark(evaluated, marked_by, common), strict=True))
    about = next((run for run in evaluated if run.benchmark.adapter), evaluated[0]).benchmark
    adapter = about.adapter
    standings = [_standing(name, named[name], marked[name], seed, adapter) for name in named]
    standings.sort(key=lambda standing: -standing.overall.score)
    statistics = {s.name: _statistics(marked[s.name], adapter) for s in standings}
    subsets = list(standings[0].subsets)
    first = marked[standings[0].name]
    rows = {None: metrics.pooled(first)} | _subsets(first)
    noise = {s: Noise.of([of[s] for of in statistics.values()], len(rows[s])) for s in rows}

    tests = _paired_tests(statistics, noise, [None], seed)
    for standing in standings:
        standing.rank += sum(t.second == standing.name and t.winner is not None for t in tests)
    tests += _paired_tests(statistics, noise, subsets, seed)
    analysis = item_statistics.analyse([marked[name] for name in sorted(marked)])
    doubted = suspects.find(analysis, len(marked)) if tests else []
    found = diagnosis.of(analysis, rows, noise)
    result = CompareResult(
        benchmark=about,
        items=len(first),
        rule=marked_by,
        seed=seed,
        standings=standings,
        tests=tests,
        separability=[_separability(standings, tests, name) for name in (None, *subsets) if tests],
        families=list(_families(standings)),
        sources=diagnosis.sources(first),
        diagnosis=found,
        suspects=[suspect.record for suspect in doubted],
        warnings=[*warnings, *cautions.of_rows(about, subsets), *_warnings(named, marked)],
    )
    result.warnings += _item_warnings(result, doubted)
    if out is not None:
        result.review_sheet = suspects.write_sheet(outputs.url, doubted)
        page = pages.comparison(result, (one.card for one in doubted if one.has_texts))
        table = partial(folder.write_table, ItemRecord, analysis.records)
        items = {_ITEMS: table} if has_items else {}
        outputs.replace({folder.REPORT: page, _SUMMARY: result, **items})
    return result


def _unlisted(_: str, summary: dict[str, Any]) -> Sequence[str]:
    if not {"standings", "tests"} <= summary.keys():
        return ()
    return (*_FILES, _ITEMS) if summary.get("diagnosis") else _FILES


def _shared_rule(evaluated: Sequence[Contender]) -> Rule:
    first = evaluated[0]
    for run in evaluated:
        if run.rule != first.rule:
            raise InputError(
                f"{first.title} used the rule {first.rule}, and {run.title} used "
                f"{run.rule}. Name one with --rule, to mark all the saved scores by it."
            )
    return first.rule


def _subsets(marked: Sequence[Marked]) -> metrics.Subsets:
    return metrics.by_subset(marked) | metrics.needle_subsets(marked)


def _statistics(marked: Sequence[Marked], adapter: str | None) -> dict[str | None, Statistic]:
    """Returns each subset's statistic, and the overall one under None."""
    by_subset = {name: metrics.statistic(rows) for name, rows in _subsets(marked).items()}
    return {None: metrics.overall_statistic(marked, adapter)} | by_subset


def _standing(
    name: str, run: Contender, marked: Sequence[Marked], seed: int, adapter: str | None
) -> Standing:
    scores = {subset: metrics.subset(rows, seed) for subset, rows in _subsets(marked).items()}
    if not (overall := metrics.overall(marked, scores, seed, adapter)):
        raise InputError("Control pairs have no right side. Compare scorers on other items.")
    return Standing(
        name=name,
        folder=run.place,
        scorer=run.scorer,
        rank=1,
        overall=overall,
        subsets=scores,
        sections=metrics.sections(metrics.by_subset(marked), seed, adapter),
        needles=needles.measure(marked, seed, with_cells=False),
        sources=diagnosis.scores_by_source(marked, seed),
    )


def _paired_tests(
    statistics: Mapping[str, Mapping[str | None, Statistic]],
    noise: Mapping[str | None, Noise],
    subsets: Sequence[str | None],
    seed: int,
) -> list[PairedTest]:
    """Tests every two scorers on each of `subsets`, corrected as one family of tests."""
    pairs = [(a, b, subset) for a, b in combinations(statistics, 2) for subset in subsets]
    leads = [bootstrap.difference(statistics[a][s], statistics[b][s], seed) for a, b, s in pairs]
    adjusted, tests = bootstrap.holm([lead.p for lead in leads]), []
    place = {name: number for number, name in enumerate(statistics)}
    for (a, b, subset), lead, p in zip(pairs, leads, adjusted, strict=True):
        is_decided = p < bootstrap.ALPHA and not lead.low <= 0 <= lead.high
        winner = (a if lead.score > 0 else b) if is_decided else None
        test = PairedTest(
            **dict(lead), first=a, second=b, subset=subset, p_adjusted=p, winner=winner
        )
        test.items_needed = noise[subset].items_for_pair(place[a], place[b])
        tests.append(test)
    return tests


def _separability(
    standings: Sequence[Standing], tests: Sequence[PairedTest], subset: str | None
) -> Separability:
    scores = [s.overall if subset is None else s.subsets[subset] for s in standings]
    return Separability(
        subset=subset,
        apart=fmean(a.low > b.high or b.low > a.high for a, b in combinations(scores, 2)),
        decided=fmean(test.winner is not None for test in tests if test.subset == subset),
    )


def _families(standings: Sequence[Standing]) -> Iterator[Family]:
    for kind, members in grouped(standings, lambda standing: standing.scorer.kind).items():
        subsets = members[0].subsets
        yield Family(
            kind=kind,
            scorers=len(members),
            best=members[0].name,
            overall=fmean(member.overall.score for member in members),
            subsets={name: fmean(m.subsets[name].score for m in members) for name in subsets},
        )


def _warnings(
    named: Mapping[str, Contender], marked: Mapping[str, Sequence[Marked]]
) -> Iterator[str]:
    for name, run in named.items():
        rows = [row for row in marked[name] if row.group != "control"]
        if left_out := run.benchmark.items - len(marked[name]):
            yield f"{name}: {left_out:,} items that another scorer lacks were left out."
        if missing := sum(not row.is_complete for row in rows):
            unseen = " or had a needle or its evidence out of sight" * any(r.unseen for r in rows)
            yield (
                f"{name}: {missing:,} of {len(rows):,} items lack a verdict{unseen}, which earns "
                "nothing. A gap may come from that."
            )
        if cut := sum(row.cut_replies > 0 for row in rows):
            yield f"{name}: {cut:,} of {len(rows):,} items had a reply cut to fit."


def _item_warnings(result: Comparison, doubted: Sequence[suspects.Suspect]) -> Iterator[str]:
    if result.diagnosis:
        yield from result.diagnosis.cautions.values()
    elif doubted:
        yield "Two scorers are too few to judge items by: both miss many right labels by chance."
    if crowded := sum(one.has_texts and not one.fits_a_sheet for one in doubted):
        yield f"{crowded:,} items have too many replies for a review sheet, and are not in it."
