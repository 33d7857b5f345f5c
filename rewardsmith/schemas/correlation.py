"""The contents of `correlation.json`."""

from typing import Literal

from pydantic import BaseModel

from rewardsmith.schemas.evaluation import Rule
from rewardsmith.schemas.results import Benchmark, Measured, ScorerRecord

FORMAT_VERSION = 1


class Curve(BaseModel):
    accuracy: list[Measured]
    """How often the top pick is right, at each of the task's `sizes`."""
    gain: Measured
    """Over a random pick, at the largest size, on the same prompts."""
    unscored: int = 0
    """Candidates with no score. They rank last."""
    cut: int = 0
    """Candidates of which the scorer was given only the start."""


class PoolTask(BaseModel):
    prompts: int
    candidates: int
    sizes: list[int]
    """The values of N, up to the median size of a pool. A smaller pool gives all that it has."""
    random: Measured
    oracle: Curve
    """A scorer that knows which candidates are right."""
    curves: dict[str, Curve]
    """By model."""


class Downstream(BaseModel):
    """Something that a benchmark score should predict."""

    kind: Literal["best_of_n", "ppo"]
    name: str | None
    """A task, or a column of the PPO table. None is the mean of the tasks."""
    values: dict[str, float]
    """By model."""

    @property
    def title(self) -> str:
        if self.kind == "ppo":
            return f"PPO, {self.name}"
        return f"Best-of-N, {self.name or 'mean of tasks'}"


class Coefficients(BaseModel):
    subset: str | None
    """None is the benchmark's overall score."""
    pearson: Measured | None
    """None if either side is the same for every model."""
    spearman: Measured | None
    without_one: tuple[float, float] | None
    """The lowest and the highest Pearson when one model is left out."""


class DownstreamRelation(Downstream):
    coefficients: list[Coefficients]
    """Empty if there are too few models."""


class Model(BaseModel):
    folder: str
    scorer: ScorerRecord
    overall: Measured
    subsets: dict[str, float]
    best_of_n: Measured | None
    """The unweighted mean over tasks, each at its largest N."""
    pool_scores: str | None
    """Their file, in this folder."""


class Correlation(BaseModel):
    format_version: int = FORMAT_VERSION
    benchmark: Benchmark
    rule: Rule
    seed: int
    pools_digest: str | None
    models: dict[str, Model]
    tasks: dict[str, PoolTask]
    relations: list[DownstreamRelation]
    warnings: list[str]
    notes: list[str]
