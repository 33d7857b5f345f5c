"""What a release says about itself in `manifest.json`."""

from typing import Literal

from pydantic import BaseModel

FORMAT_VERSION = 1


class Count(BaseModel):
    """One line of the ledger: `entered` = `kept` + the sum of `dropped`."""

    stage: str
    unit: str
    entered: int
    kept: int
    dropped: dict[str, int]


class InputFile(BaseModel):
    name: str
    digest: str
    rows: int


class InputRecord(BaseModel):
    name: str
    role: str
    license: str | None
    credit: str | None
    files: list[InputFile]
    first_date: str | None = None
    last_date: str | None = None
    undated: int | None = None


class ModelRecord(BaseModel):
    name: str
    role: str
    revision: str


class Split(BaseModel):
    config: str
    name: str
    rows: int
    bytes: int
    subsets: dict[str, int]


class DecontaminationRecord(BaseModel):
    mode: str
    threshold: float
    suspect: float
    prompts_seen: dict[str, dict[str, int]]
    """By stage, then by check."""
    hits: dict[str, int]
    """By eval: prompts dropped for matching it."""


class Estimate(BaseModel):
    """A share, with its 95% Wilson interval."""

    value: float
    low: float
    high: float


class BaselineRecord(BaseModel):
    name: str
    score: Estimate
    chance: float
    bound: float | None = None
    """The lower bound after correction for the number of tests, where the gate was applied."""
    outcome: Literal["passed", "failed", "waived", "too few to test", "not gated"]
    waiver: str | None = None


class ReviewRecord(BaseModel):
    by: list[str]
    reviewed: int
    disputed: int
    error: Estimate


class SubsetRecord(BaseModel):
    name: str
    description: str
    items: int
    labelled_by: dict[str, int]
    median_words: int
    mixed: int
    """Items whose replies come from more than one model."""
    rejected_origins: dict[str, int]
    baselines: list[BaselineRecord]
    review: ReviewRecord | None = None


class NeedleRecord(BaseModel):
    pairs: dict[str, dict[str, int]]
    """By config, then by kind."""
    haystacks: int
    """Answers with at least one sweep."""
    complete: int
    """Answers with a sweep at every length."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    version: str
    license: str
    built_with: str
    seed: int
    content_digest: str
    files: dict[str, str]
    splits: list[Split]
    subsets: list[SubsetRecord]
    needles: NeedleRecord | None
    inputs: list[InputRecord]
    models: list[ModelRecord]
    funnel: list[Count]
    freshness: str
    decontamination: DecontaminationRecord
