"""Measures accuracy on needles, by their kind, their answer's length and their position."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, TypeVar, cast

from rewardsmith.schemas.evaluation import NeedleSite
from rewardsmith.schemas.results import (
    NEEDLE_GROUPS,
    Cell,
    Effect,
    NeedleGroup,
    NeedleScores,
    Tally,
)
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.statistics import bootstrap
from rewardsmith.scoring.statistics.bootstrap import Mean
from rewardsmith.scoring.statistics.credit import Marked

K = TypeVar("K")

_MOST_COLUMNS = 16  # more would not be legible
_BINS = 8  # for positions that were measured and not set, as in Long-form RewardBench
_START, _MIDDLE, _END = range(3)


def _grouped(rows: Iterable[Marked], key: Callable[[NeedleSite], K]) -> dict[K, list[Marked]]:
    placed = (row for row in rows if row.case.site)
    return grouped(placed, lambda row: key(cast(NeedleSite, row.case.site)))


def _credit(row: Marked) -> float | None:
    """Returns a pair's credit. A control has no right side, so a tie earns it a half."""
    return 0.5 if row.group == "control" and row.is_tied else row.answered


def _tally(rows: Sequence[Marked], seed: int) -> Tally:
    seen = [(row.case.cluster, credit) for row in rows if (credit := _credit(row)) is not None]
    clusters, credits = [cluster for cluster, _ in seen], [credit for _, credit in seen]
    unseen = sum(row.is_unseen for row in rows)
    return Tally(
        seen=len(seen),
        missed=sum(row.answered not in (None, 1) and row.group != "control" for row in rows),
        needle_not_seen=unseen,
        failed=len(rows) - len(seen) - unseen,
        accuracy=bootstrap.interval([Mean(clusters, credits)], seed) if seen else None,
    )


def _position(site: NeedleSite) -> float:
    return site.position if site.position_requested is None else site.position_requested


def _third(site: NeedleSite) -> int:
    """Returns a needle's third. Of 0, 1/3, 2/3 and 1, the inner two are both the middle."""
    offset = _position(site) - 0.5
    return _MIDDLE if abs(offset) < 1 / 6 + 1e-3 else _START if offset < 0 else _END


def _cells(rows: Sequence[Marked], seed: int) -> list[Cell]:
    requested = set(_grouped(rows, lambda site: site.position_requested))
    is_set = None not in requested and len(requested) <= _MOST_COLUMNS

    def place(site: NeedleSite) -> tuple[int | None, float]:
        centre = (min(int(_position(site) * _BINS), _BINS - 1) + 0.5) / _BINS
        return site.length_bucket, _position(site) if is_set else centre

    cells = [
        Cell(**dict(_tally(pairs, seed)), length=length, position=position)
        for (length, position), pairs in _grouped(rows, place).items()
    ]
    return sorted(cells, key=lambda cell: (cell.length or 0, cell.position))


def _matched(strata: Mapping[K, Sequence[Marked]], side: Callable[[NeedleSite], int]) -> Mean:
    """Subtracts side -1 from side 1, wherever one source answer has both in one stratum."""
    clusters, differences = [], []
    for rows in strata.values():
        for cluster, pairs in grouped(rows, lambda row: row.case.cluster).items():
            if (sides := _grouped(pairs, side)).keys() >= {1, -1}:
                first, second = (fmean(row.answered or 0 for row in sides[n]) for n in (1, -1))
                clusters.append(cluster)
                differences.append(first - second)
    return Mean(clusters, differences, floor=-1)


def _effects(rows: Sequence[Marked], seed: int) -> list[Effect]:
    """Measures the effects of position and length, with the answer and the other factor fixed.

    Only some answers reach the longer lengths, and a cut hides the later positions first.
    """
    seen = [row for row in rows if row.answered is not None]
    by_length = _grouped(seen, lambda site: site.length_bucket)
    contrasts: dict[Literal["end", "middle", "length"], tuple[str, Mean]] = {
        "end": ("last third minus first third", _matched(by_length, lambda s: _third(s) - _MIDDLE)),
        "middle": (
            "middle third minus the other two",
            _matched(by_length, lambda site: 1 if _third(site) == _MIDDLE else -1),
        ),
    }
    lengths = sorted(length for length in by_length if length is not None)
    if half := len(lengths) // 2:
        short, long = lengths[:half], lengths[-half:]
        by_position = _grouped(seen, lambda s: (s.position_requested, _third(s)))
        contrasts["length"] = (
            f"{long[0]:,} tokens and up minus {short[-1]:,} and under",
            _matched(by_position, lambda s: (s.length_bucket in long) - (s.length_bucket in short)),
        )
    return [
        Effect(**dict(bootstrap.interval([mean], seed)), name=name, contrast=contrast)
        for name, (contrast, mean) in contrasts.items()
        if mean.clusters
    ]


def measure(marked: Sequence[Marked], seed: int) -> dict[NeedleGroup, NeedleScores]:
    """Returns the figures of inserted needles, of edits in place and of controls."""
    found = {}
    for group in NEEDLE_GROUPS:
        if rows := [row for row in marked if row.group == group]:
            kinds = _grouped(rows, lambda site: site.kind or "")
            found[group] = NeedleScores(
                **dict(_tally(rows, seed)),
                kinds={kind: _tally(kinds[kind], seed) for kind in sorted(kinds) if kind},
                cells=_cells(rows, seed) if group == "inserted" else [],
                effects=_effects(rows, seed) if group == "inserted" else [],
            )
    return found
