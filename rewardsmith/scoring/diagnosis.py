"""Sums up what a comparison shows about the benchmark itself."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rewardsmith.schemas.comparison import GAP, Caution, Diagnosis, SubsetQuality
from rewardsmith.schemas.results import Interval
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.reports.wording import percent
from rewardsmith.scoring.statistics import bootstrap, metrics, responses
from rewardsmith.scoring.statistics.credit import Marked
from rewardsmith.scoring.statistics.item_statistics import Analysis, Panel
from rewardsmith.scoring.statistics.reliability import Noise

FEWEST_SCORERS = 3

_FEW_SCORERS, _FEW_ITEMS = 5, 30
_WEAK = 0.4  # of the way from chance to perfect: 70% on pairs, and 55% on best-of-4
_ALIKE = 0.5  # a reliability at which the gaps between scorers are half noise
_MOST_SOURCES = 20  # a column named `source` may hold a URL for each row


def of(
    analysis: Analysis,
    subsets: Mapping[str | None, Sequence[Marked]],
    noise: Mapping[str | None, Noise],
) -> Diagnosis | None:
    """Diagnoses each subset, and the overall score under None, if there are enough scorers."""
    if (scorers := len(noise[None].scores)) < FEWEST_SCORERS:
        return None
    records = {case.key: one for case, one in zip(analysis.cases, analysis.records, strict=True)}

    def quality(name: str | None) -> SubsetQuality:
        items, found = [records[row.case.key] for row in subsets[name]], noise[name]
        return SubsetQuality(
            items=len(items),
            reliability=found.reliability,
            saturated=sum(item.saturated for item in items),
            dead=sum(item.dead for item in items),
            median_gap=found.median_gap,
            items_for_median_gap=found.items_for_gap(found.median_gap),
            items_for_5_points=found.items_for_gap(GAP),
        )

    overall = quality(None)
    return Diagnosis(
        overall=overall,
        subsets={name: quality(name) for name in subsets if name is not None},
        distinct_scorers=round(analysis.panel.distinct, 2),
        cautions=dict(cautions(analysis.panel, scorers, overall.reliability)),
    )


def cautions(
    panel: Panel, scorers: int, reliability: float | None = None
) -> Iterator[tuple[Caution, str]]:
    """Says why these scorers' word on single items should not be trusted, if it should not."""
    if (distinct := round(panel.distinct)) < _FEW_SCORERS:
        copies = f", or {distinct} without near-copies" * (distinct < scorers)
        remedy = f"Compare at least {_FEW_SCORERS} that differ."
        yield "few", f"The scorers are too few to judge items by: {scorers}{copies}. {remedy}"
    if panel.accuracy < (needed := panel.chance + _WEAK * (1 - panel.chance)):
        yield (
            "weak",
            f"The scorers are too weak to judge items by: the best agrees with "
            f"{percent(panel.accuracy)} of the labels, and chance is {percent(panel.chance)}. "
            f"A hard item then looks like a wrong label. Add one that reaches {needed:.0%}.",
        )
    if panel.items < _FEW_ITEMS:
        yield (
            "few_items",
            f"With fewer than {_FEW_ITEMS} items it is unclear which scorers are better, and so "
            "which items are suspect. Compare on more.",
        )
    elif reliability is not None and reliability < _ALIKE:
        yield (
            "alike",
            f"The scorers are too alike for these items to rank: reliability is {reliability:.2f}, "
            "so discrimination is mostly noise. Add a stronger and a weaker scorer.",
        )


def sources(marked: Sequence[Marked]) -> dict[str, int]:
    """Counts the overall score's items from each of their commonest sources."""
    counts = Counter(row.case.source for row in metrics.pooled(marked) if row.case.source)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST_SOURCES])


def scores_by_source(marked: Sequence[Marked], seed: int) -> dict[str, Interval]:
    """Returns a scorer's mean credit on the items of each source."""
    rows, found = grouped(metrics.pooled(marked), lambda row: row.case.source), {}
    for source in sources(marked):
        clusters = [row.case.cluster for row in rows[source]]
        credits = [(responses.credit(r) or 0) if r.is_complete else r.credit for r in rows[source]]
        found[source] = bootstrap.interval([bootstrap.Mean(clusters, credits)], seed)
    return found
