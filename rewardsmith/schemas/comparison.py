"""The contents of `compare.json` and `items.parquet`."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from rewardsmith.schemas.evaluation import Rule, ScorerKind
from rewardsmith.schemas.results import (
    Benchmark,
    Interval,
    NeedleGroup,
    NeedleScores,
    Score,
    ScorerRecord,
    SubsetScore,
)

FORMAT_VERSION = 1
SUSPECT = 0.2
"""The suspicion from which an item goes to review."""
NEARLY_ALL = 0.8
"""The share of scorers that must miss an item for it to go to review with less suspicion."""
GAP = 0.05
"""The gap of `items_for_5_points`."""
Caution = Literal["few", "weak", "alike", "few_items"]


class Difference(Interval):
    """One scorer's score minus another's, on the same cases."""

    p: float


class PairedTest(Difference):
    first: str
    second: str
    subset: str | None
    """None for the overall score."""
    p_adjusted: float
    """By Holm's rule: over all pairs for overall, and otherwise over all pairs and subsets."""
    winner: str | None
    """It needs an adjusted p under 0.05, and an interval that leaves out zero."""
    items_needed: int | None = None
    """To find a gap of this size 4 times in 5, at an unadjusted p of 0.05. None with no gap."""


class Standing(BaseModel):
    name: str
    folder: str
    scorer: ScorerRecord
    rank: int
    """One more than the number of scorers that beat it in a paired test."""
    overall: Score
    subsets: dict[str, SubsetScore]
    """Those of the overall score, and then any needles."""
    sections: dict[str, Interval] = {}
    needles: dict[NeedleGroup, NeedleScores] = {}
    """As in `results.json`, on the shared items, and without the cells."""
    sources: dict[str, Interval] = {}
    """The mean credit on the items of each of the comparison's `sources`."""


class Separability(BaseModel):
    """Shares of all pairs of scorers."""

    subset: str | None
    apart: float
    """Their own intervals do not overlap, as Arena-Hard counts it."""
    decided: float
    """The paired test names a winner."""


class Family(BaseModel):
    """The scorers of one kind."""

    kind: ScorerKind
    scorers: int
    best: str
    overall: float
    subsets: dict[str, float]
    """Means over its scorers."""


@dataclass(frozen=True, kw_only=True)
class ItemRecord:
    """A row of `items.parquet`."""

    id: str
    subset: str
    difficulty: float
    """The share of its credit that the scorers lost, from 0 to 1."""
    discrimination: float
    """The correlation of its credits with the scorers' mean credits, from -1 to 1."""
    suspicion: float
    """The item-response model's probability that its label is wrong."""
    config: str
    source: str | None
    scorers: int
    """How many gave a verdict."""
    wrong: int
    """How many put a rejected reply above the label. Needles are not counted."""
    saturated: bool
    """Nearly every scorer gets it right."""
    dead: bool
    """No scorer beats chance on it."""


class SubsetQuality(BaseModel):
    """How well some items tell the scorers apart."""

    items: int
    reliability: float | None
    """Cronbach's alpha over clusters, from 0 to 1. None if there is only one cluster."""
    saturated: int
    dead: int
    median_gap: float
    """Between the scores of two scorers."""
    items_for_median_gap: int | None
    items_for_5_points: int | None
    """As a test's `items_needed`. None where the scorers' differences give no estimate."""


class Diagnosis(BaseModel):
    """What three or more scorers show about the benchmark."""

    overall: SubsetQuality
    subsets: dict[str, SubsetQuality]
    distinct_scorers: float
    """Copies and near-copies count as one."""
    cautions: dict[Caution, str]
    """Why the scorers cannot judge items, if they cannot. `warnings` has the same sentences."""


class Comparison(BaseModel):
    format_version: int = FORMAT_VERSION
    benchmark: Benchmark
    """As the first folder describes it, or the first that names an adapter."""
    items: int
    rule: Rule
    seed: int
    standings: list[Standing]
    tests: list[PairedTest]
    separability: list[Separability]
    families: list[Family]
    sources: dict[str, int] = {}
    """How many items come from each of the commonest sources, if the benchmark records any."""
    diagnosis: Diagnosis | None = None
    suspects: list[ItemRecord] = []
    """The items to review, the most suspect first."""
    review_sheet: str | None = None
    """A file name beside `compare.json`."""
    warnings: list[str]
