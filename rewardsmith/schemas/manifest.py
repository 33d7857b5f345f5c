"""What a release says about itself in `manifest.json`."""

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
    inputs: list[InputRecord]
    models: list[ModelRecord]
    funnel: list[Count]
    freshness: str
    decontamination: DecontaminationRecord
