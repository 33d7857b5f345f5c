"""`compare`: ranks scorers, and tests which of the gaps between them are real."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.release.reader import Place, require_outside_releases
from rewardsmith.schemas.comparison import Comparison, Family, PairedTest, Separability, Standing
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.evaluation import Case, Key, Outcome, Rule
from rewardsmith.scoring import folder, runs
from rewardsmith.scoring.reports import evaluation, tables, wording
from rewardsmith.scoring.runs import EvalRun, Evaluations
from rewardsmith.scoring.statistics import credit, hard_items, metrics, paired
from rewardsmith.scoring.statistics.bootstrap import Statistic
from rewardsmith.scoring.statistics.credit import Marked
from rewardsmith.storage import files
from rewardsmith.storage.outputs import OutputFolder

_SUMMARY = "compare.json"
_FILES = (_SUMMARY, folder.REPORT)
_FEW_SCORERS = 5


class CompareResult(Displayed, Comparison):
    """What `compare` returns, with the fields of `compare.json`."""

    def _headline(self) -> str:
        benchmark = wording.benchmark(self.benchmark)
        return f"{len(self.standings)} scorers on {self.items:,} items of {benchmark}"

    def _tables(self) -> Iterator[DisplayTable]:
        yield from tables.comparison(self)
        yield tables.messages("Warnings", self.warnings)


@dataclass(frozen=True)
class _Entrant:
    name: str
    run: EvalRun
    marked: list[Marked]
    """The items that all entrants have, marked by one rule."""
    left_out: int

    @property
    def subsets(self) -> metrics.MarkedSubsets:
        return {**metrics.by_subset(self.marked), **metrics.needle_subsets(self.marked)}

    @property
    def statistics(self) -> dict[str | None, Statistic]:
        """Returns each subset's statistic, and the overall one under None."""
        overall = metrics.overall_statistic(metrics.by_subset(self.marked))
        return {None: overall} | {name: metrics.statistic(r) for name, r in self.subsets.items()}


def compare(
    folders: Evaluations,
    out: Place | None = None,
    *,
    rule: str | None = None,
    common: bool = False,
    seed: int = 0,
) -> CompareResult:
    """Ranks scorers from their saved scores alone.

    Args:
        folders: Two or more eval folders, or results of `evaluate`.
        out: A folder for `compare.json`, `report.html` and a review sheet.
        rule: The rule to mark all the scores by. Without it, the folders must have used one.
        common: Compare on the items that all share. Without it, they must have the same items.
        seed: For the intervals.
    """
    if out is not None:
        require_outside_releases(out)
        outputs = OutputFolder(files.absolute(out), "compare", _SUMMARY, _unlisted)
        outputs.check(_FILES)
    evaluated = runs.read(folders)
    _require_several(evaluated)
    marked_by = runs.known_rule(rule) or _shared_rule(evaluated)
    entrants = _entrants(evaluated, marked_by, common)
    standings = sorted((_standing(e, seed) for e in entrants), key=lambda s: -s.overall.score)
    by_name = {entrant.name: entrant for entrant in entrants}
    statistics = {standing.name: by_name[standing.name].statistics for standing in standings}
    subsets = list(standings[0].subsets)

    tests = paired.all_pairs(statistics, [None], seed)
    for standing in standings:
        standing.rank += sum(t.second == standing.name and t.winner is not None for t in tests)
    tests += paired.all_pairs(statistics, subsets, seed)
    hard = hard_items.find([entrant.marked for entrant in entrants])
    result = CompareResult(
        benchmark=evaluated[0].results.benchmark,
        items=len(entrants[0].marked),
        rule=marked_by,
        seed=seed,
        standings=standings,
        tests=tests,
        separability=[_separability(standings, tests, name) for name in (None, *subsets)],
        families=list(_families(standings)),
        hard_items=[item.record for item in hard],
        warnings=list(_warnings(entrants, hard)),
    )
    if out is not None:
        result.review_sheet = hard_items.write_sheet(outputs.url, hard)
        outputs.replace({folder.REPORT: evaluation.comparison(result, hard), _SUMMARY: result})
    return result


def _unlisted(_: str, summary: dict[str, Any]) -> Sequence[str]:
    return _FILES if {"standings", "tests"} <= summary.keys() else ()


def _require_several(evaluated: Sequence[EvalRun]) -> None:
    for url, uses in Counter(files.absolute(run.folder) for run in evaluated).items():
        if uses > 1:
            raise InputError(f"{url} is named twice. Name each folder once.")
    if len(evaluated) < 2:
        raise InputError("Name at least two folders that `rewardsmith eval` wrote.")


def _shared_rule(evaluated: Sequence[EvalRun]) -> Rule:
    first = evaluated[0]
    for run in evaluated:
        if run.results.rule != first.results.rule:
            raise InputError(
                f"{first.folder} used the rule {first.results.rule}, and {run.folder} used "
                f"{run.results.rule}. Name one with --rule, to mark all the saved scores by it."
            )
    return first.results.rule


def _texts(case: Case | None) -> object:
    return case and (case.prompt, case.chosen, case.rejected)


def _described(run: EvalRun) -> str:
    benchmark = run.results.benchmark
    return f"{run.folder} has {benchmark.items:,} items of {wording.benchmark(benchmark)}"


def _entrants(evaluated: Sequence[EvalRun], rule: Rule, common: bool) -> list[_Entrant]:
    """Reads the folders one at a time, as the texts of needles are large."""
    shared: dict[Key, Case] = {}
    outcomes: list[list[Outcome]] = []
    for run in evaluated:
        stored = folder.read(run.folder)
        shared = shared or {case.key: case for case in stored.cases}
        same = [case.key for case in stored.cases if _texts(case) == _texts(shared.get(case.key))]
        both = f"{_described(evaluated[0])}, and {_described(run)}."
        if not same:
            raise InputError(
                f"{both} No item is in every folder. Score all on the same benchmark and sample."
            )
        if not (common or len(same) == len(shared) == len(stored.cases)):
            raise InputError(
                f"{both} Only {len(same):,} have the same ids and texts. Add --common to compare "
                "on those."
            )
        shared = {key: shared[key] for key in same}
        outcomes.append(stored.outcomes)

    entrants, names = [], runs.names(evaluated, "{name} ({folder})")
    for name, run, scored in zip(names, evaluated, outcomes, strict=True):
        kept = [outcome for outcome in scored if outcome.key in shared]
        marked = credit.mark(list(shared.values()), kept, rule)
        entrants.append(_Entrant(name, run, marked, len(scored) - len(kept)))
    return entrants


def _standing(entrant: _Entrant, seed: int) -> Standing:
    scores = {name: metrics.subset(rows, seed) for name, rows in entrant.subsets.items()}
    counted = metrics.by_subset(entrant.marked)
    if not (overall := metrics.overall(counted, [scores[name] for name in counted], seed)):
        raise InputError("Control pairs have no right side. Compare scorers on other items.")
    return Standing(
        name=entrant.name,
        folder=files.absolute(entrant.run.folder),
        scorer=entrant.run.results.scorer,
        rank=1,
        overall=overall,
        subsets=scores,
    )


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
    for kind in dict.fromkeys(standing.scorer.kind for standing in standings):
        members = [standing for standing in standings if standing.scorer.kind == kind]
        subsets = members[0].subsets
        yield Family(
            kind=kind,
            scorers=len(members),
            best=members[0].name,
            overall=fmean(member.overall.score for member in members),
            subsets={name: fmean(m.subsets[name].score for m in members) for name in subsets},
        )


def _warnings(entrants: Sequence[_Entrant], hard: Sequence[hard_items.Hard]) -> Iterator[str]:
    for entrant in entrants:
        name, rows = entrant.name, [row for row in entrant.marked if row.group != "control"]
        if entrant.left_out:
            yield f"{name}: {entrant.left_out:,} items that are not in every folder were left out."
        if missing := sum(not row.is_whole for row in rows):
            yield (
                f"{name}: {missing:,} of {len(rows):,} items lack a verdict or had a needle "
                "out of sight, which earns nothing. A gap to it may come from that."
            )
        if cut := sum(row.cut_replies > 0 for row in rows):
            yield f"{name}: {cut:,} of {len(rows):,} items had a reply cut to fit."
    if hard and len(entrants) < _FEW_SCORERS:
        yield (
            f"With only {len(entrants)} scorers, many items with a right label are wrong for them "
            "all by chance."
        )
    if crowded := sum(not hard_items.fits_a_sheet(item.case) for item in hard):
        yield f"{crowded:,} items have too many replies for a review sheet, and are not in it."
