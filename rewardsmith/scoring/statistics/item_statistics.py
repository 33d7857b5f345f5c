"""Works out each item's difficulty, discrimination and suspicion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rewardsmith.schemas.comparison import ItemRecord
from rewardsmith.schemas.evaluation import Case
from rewardsmith.scoring.statistics import item_response, metrics, responses
from rewardsmith.scoring.statistics.bootstrap import Floats
from rewardsmith.scoring.statistics.credit import Marked
from rewardsmith.scoring.statistics.responses import Votes, ratio

SATURATED = 0.05
"""The most difficulty that a saturated item has. Under 20 scorers, that allows no miss."""


@dataclass(frozen=True)
class Panel:
    """What a set of scorers is worth as evidence about items."""

    items: int
    distinct: float
    """How many scorers there are, if copies and near-copies share one place."""
    accuracy: float
    """The best scorer's, on the verdicts that it gave."""
    chance: float


@dataclass(frozen=True)
class Analysis:
    """The items of a comparison, without control pairs, which have no right side."""

    cases: list[Case]
    records: list[ItemRecord]
    favoured: list[list[int]]
    """For each item and rejected reply, how many scorers put it above the label."""
    panel: Panel


def analyse(scorers: Sequence[Sequence[Marked]]) -> Analysis:
    """Analyses the items, which every scorer has in the same order.

    Scorers are weighed and ranked on the items of the overall score. A needle's label holds by
    construction, so its suspicion is 0.
    """
    scorers = [[row for row in rows if row.group != "control"] for rows in scorers]
    cases = [row.case for row in scorers[0]]
    keys = {row.case.key for rows in metrics.by_subset(scorers[0]).values() for row in rows}
    counted = np.array([case.key in keys for case in cases])
    places = np.flatnonzero(counted).tolist()
    votes = responses.votes([[rows[n] for n in places] for rows in scorers])
    credits = responses.credits(scorers)
    chances = np.array([responses.chance(case) for case in cases])

    suspicion, wrong = np.zeros(len(cases)), np.zeros(len(cases), int)
    favoured = [[0] * len(case.rejected) for case in cases]
    if scorers[0][places[0]].group is None:
        suspicion[counted] = item_response.suspicion(votes)
        wrong[counted] = misses(votes)
        counts = np.split(votes.preferred.sum(axis=1), votes.labels[1:])
        for n, by_option in zip(places, counts, strict=True):
            favoured[n] = by_option[1:].tolist()

    answered = ~np.isnan(credits)
    earned, weights = np.nan_to_num(credits), answered * votes.weights
    difficulty = (1 - _mean(earned, weights)).round(9)
    discrimination = _discrimination(earned, weights, counted).round(9)
    is_dead = answered.any(axis=1) & (earned.max(axis=1) <= chances + 1e-9)
    records = [
        ItemRecord(
            id=case.id,
            subset=case.subset,
            config=case.config,
            source=case.source,
            difficulty=float(difficulty[n]),
            discrimination=float(discrimination[n]),
            suspicion=float(suspicion[n]),
            scorers=int(answered[n].sum()),
            wrong=int(wrong[n]),
            saturated=bool(difficulty[n] <= SATURATED),
            dead=bool(is_dead[n]),
        )
        for n, case in enumerate(cases)
    ]
    return Analysis(cases, records, favoured, panel(votes, float(chances[counted].mean())))


def misses(votes: Votes) -> NDArray[np.intp]:
    """Counts the scorers that put a rejected reply above each item's label."""
    return np.asarray(np.logical_or.reduceat(votes.preferred, votes.labels).sum(axis=1))


def panel(votes: Votes, chance: float) -> Panel:
    right, cast = votes.shares[votes.labels].sum(axis=0), votes.cast.sum(axis=0)
    # A few right verdicts make no strong scorer, so they are filled up to half with chance.
    lacking = np.maximum(len(votes.options) / 2 - cast, 0)
    accuracy = (right + chance * lacking) / (cast + lacking)
    return Panel(len(votes.options), float(votes.weights.sum()), float(accuracy.max()), chance)


def _mean(values: Floats, weights: Floats) -> Floats:
    return ratio((values * weights).sum(axis=1), weights.sum(axis=1))


def _discrimination(earned: Floats, weights: Floats, counted: NDArray[np.bool_]) -> Floats:
    """Correlates each item's credits with the scorers' mean credits. It is 0 if either is flat."""
    leads = earned - _mean(earned, weights)[:, None]
    # Leads over each item's mean, so that a scorer gains nothing by skipping hard items.
    abilities = _mean(leads[counted].T, weights[counted].T)
    centred = abilities - _mean(abilities, weights)[:, None]
    spread = np.sqrt(_mean(leads**2, weights) * _mean(centred**2, weights))
    return ratio(_mean(leads * centred, weights), spread).clip(-1, 1)
