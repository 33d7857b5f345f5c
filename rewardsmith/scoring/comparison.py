"""`compare`: a leaderboard that says which of its gaps are real."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from rewardsmith.errors import InputError
from rewardsmith.release.reader import Place, require_outside_releases
from rewardsmith.schemas.comparison import Comparison, Family, PairedTest, Separability, Standing
from rewardsmith.schemas.results import RULES
from rewardsmith.scoring import entrants, folder
from rewardsmith.scoring.entrants import Entrant
from rewardsmith.scoring.reports import browser, page, plots
from rewardsmith.scoring.statistics import hard_items, metrics, paired
from rewardsmith.scoring.statistics.bootstrap import Statistic
from rewardsmith.storage import files
from rewardsmith.storage.outputs import Outputs

SUMMARY = "compare.json"
_FILES = (SUMMARY, folder.REPORT)
_FEW_SCORERS = 5
_MOST_TESTS_SHOWN = 200


def _subsets(entrant: Entrant) -> metrics.Subsets:
    return {**metrics.by_subset(entrant.marked), **metrics.needle_subsets(entrant.marked)}


def _standing(entrant: Entrant, seed: int) -> Standing:
    scores = {name: metrics.subset(rows, seed) for name, rows in _subsets(entrant).items()}
    counted = metrics.by_subset(entrant.marked)
    if not (overall := metrics.overall(counted, [scores[name] for name in counted], seed)):
        raise InputError("Control pairs have no right side. Compare scorers on other items.")
    return Standing(
        name=entrant.name,
        folder=entrant.folder,
        scorer=entrant.results.scorer,
        rank=1,
        overall=overall,
        subsets=scores,
    )


def _statistics(entrant: Entrant) -> dict[str | None, Statistic]:
    overall = metrics.overall_statistic(metrics.by_subset(entrant.marked))
    return {None: overall} | {
        name: metrics.statistic(rows) for name, rows in _subsets(entrant).items()
    }


def _separability(
    standings: Sequence[Standing], tests: Sequence[PairedTest], subset: str | None
) -> Separability:
    scores = [one.overall if subset is None else one.subsets[subset] for one in standings]
    return Separability(
        subset=subset,
        apart=fmean(a.low > b.high or b.low > a.high for a, b in combinations(scores, 2)),
        decided=fmean(test.winner is not None for test in tests if test.subset == subset),
    )


def _families(standings: Sequence[Standing]) -> Iterator[Family]:
    for kind in dict.fromkeys(one.scorer.kind for one in standings):
        own = [one for one in standings if one.scorer.kind == kind]
        yield Family(
            kind=kind,
            scorers=len(own),
            best=own[0].name,
            overall=fmean(one.overall.score for one in own),
            subsets={
                name: fmean(one.subsets[name].score for one in own) for name in own[0].subsets
            },
        )


def _warnings(field: Sequence[Entrant], hard: Sequence[hard_items.Hard]) -> Iterator[str]:
    for one in field:
        if one.left_out:
            yield f"{one.name}: {one.left_out:,} items that are not in every folder were left out."
        rows = [row for row in one.marked if row.group != "control"]
        if missing := sum(not row.is_whole for row in rows):
            yield (
                f"{one.name}: {missing:,} of {len(rows):,} items lack a verdict or had a needle "
                "out of sight, which earns nothing. A gap to it may come from that."
            )
        if cut := sum(row.cut_replies > 0 for row in rows):
            yield f"{one.name}: {cut:,} of {len(rows):,} items had a reply cut to fit."
    if hard and len(field) < _FEW_SCORERS:
        yield (
            f"With only {len(field)} scorers, many items with a right label are wrong for them "
            "all by chance."
        )
    if crowded := sum(not hard_items.fits_a_sheet(one.case) for one in hard):
        yield f"{crowded:,} items have too many replies for a review sheet, and are not in it."


def _told_from_summary(url: str) -> Sequence[str]:
    stored = files.read_json_or_none(files.join(url, SUMMARY))
    return _FILES if isinstance(stored, dict) and {"standings", "tests"} <= stored.keys() else ()


def _write(url: str, comparison: Comparison, hard: Sequence[hard_items.Hard]) -> None:
    comparison.review_sheet = hard_items.write_sheet(url, hard)
    files.write_json(files.join(url, SUMMARY), comparison.model_dump(mode="json"))
    judges = ("ranking", "rating")
    lines = [
        (s.name, s.overall, s.overall.chance, page.ORANGE if s.scorer.kind in judges else page.BLUE)
        for s in comparison.standings
    ]
    content = page.render(
        "comparison.html.jinja",
        title=f"{len(lines)} scorers on {comparison.benchmark.name}",
        comparison=comparison,
        rule=RULES[comparison.rule],
        plot=plots.intervals(lines[: plots.MOST_LINES]),
        nearly_all=hard_items.NEARLY_ALL,
        most_tests=_MOST_TESTS_SHOWN,
        cards=browser.bounded(one.card for one in hard),
    )
    files.write_bytes(files.join(url, folder.REPORT), content)


def compare(
    folders: Sequence[Place],
    out: Place | None = None,
    *,
    rule: str | None = None,
    common: bool = False,
    seed: int = 0,
) -> Comparison:
    """Rank the scorers of some eval folders, from their saved scores alone.

    The folders must hold the same items, unless `common` limits the comparison to those they
    share. They must have used one rule, unless `rule` names the one to mark them all by.
    `out` gets `compare.json`, `report.html` and a review sheet.
    """
    if out is not None:
        require_outside_releases(out)
        outputs = Outputs(files.absolute(out), "compare", _told_from_summary)
        outputs.check(_FILES)
    given = [folders] if isinstance(folders, str) else folders
    field, marked_by = entrants.gather(given, rule, common=common)
    standings = sorted((_standing(one, seed) for one in field), key=lambda s: -s.overall.score)
    by_name = {one.name: one for one in field}
    statistics = {one.name: _statistics(by_name[one.name]) for one in standings}
    subsets = list(standings[0].subsets)

    tests = paired.all_pairs(statistics, [None], seed)
    for one in standings:
        one.rank += sum(test.second == one.name and test.winner is not None for test in tests)
    tests += paired.all_pairs(statistics, subsets, seed)
    hard = hard_items.find([one.marked for one in field])
    comparison = Comparison(
        benchmark=field[0].results.benchmark,
        items=len(field[0].marked),
        rule=marked_by,
        seed=seed,
        standings=standings,
        tests=tests,
        separability=[_separability(standings, tests, name) for name in (None, *subsets)],
        families=list(_families(standings)),
        hard_items=[one.record for one in hard],
        warnings=list(_warnings(field, hard)),
    )
    if out is not None:
        with outputs.replacing(_FILES):
            _write(outputs.folder, comparison, hard)
    return comparison
