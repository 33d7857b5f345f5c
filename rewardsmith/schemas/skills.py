"""The settings of a search for skills, and the contents of `skills.json`."""

from typing import Literal

from pydantic import BaseModel, Field

from rewardsmith.schemas.comparison import Difference
from rewardsmith.schemas.results import Benchmark
from rewardsmith.schemas.settings import Settings
from rewardsmith.schemas.values import Count

FORMAT_VERSION = 1
RECORD, FINALISTS = "skills.json", "finalists"
SkillKind = Literal["workflow", "full"]
JudgeMethod = Literal["plain", "rubric", "skill"]


class SkillSettings(Settings):
    """The settings of a search. Down to `words`, the defaults are those of the Eval-Skill paper."""

    cases: int = Field(default=100, ge=2)
    min_confidence: float = Field(default=8, ge=0, le=10)
    batch: Count = 4
    rounds: Count = 3
    trials: Count = 5
    local_skills: Count = 20
    workflows: Count = 5
    branches: Count = 3
    failures_per_case: Count = 2
    merge_width: int = Field(default=4, ge=2)
    samples: Count = 5
    test_trials: Count = 3
    words: Count = 1000
    min_cases: int = Field(default=20, ge=2)
    validation_share: float = Field(default=0.5, gt=0, lt=1)
    risk: float = Field(default=0.05, gt=0, le=1)
    early_stopping: bool = True
    test_rejected: bool = False


class Cut(BaseModel):
    """Item ids, and whether they come from a dev split or from a seeded cut of the only one."""

    source: Literal["dev", "seeded"]
    writing: list[str]
    validation: list[str]
    near_test: int
    """Cases left out because a test item has their prompt, or a near-copy."""
    test_items: int


class Validation(BaseModel):
    kind: SkillKind
    score: float
    plain: float
    p: float
    """One-sided, times the number of candidates that the best was picked from."""
    candidates: int
    no_verdict: dict[JudgeMethod, float]
    """The share of trials."""
    unanswered: int = 0
    """Cases left out because a call failed."""


class Spent(BaseModel):
    """Calls and tokens. Stored ones count too, so a resumed search reports as a whole one."""

    calls: int = 0
    tokens: int = 0


class Tested(BaseModel):
    score: float
    no_verdict: float
    tokens_per_item: float
    gain: Difference | None
    """Over the plain judge, which has none."""


class SubsetSkill(BaseModel):
    verdict: Literal["shipped", "no_gain", "refused"]
    reason: str = ""
    file: str | None = None
    settings: SkillSettings
    seed: int
    writer: str
    cut: Cut
    doubted: list[str] = []
    """Ids whose gold label the writer could not explain with enough confidence."""
    malformed: dict[str, int] = {}
    """The writer's replies that could not be used, by cause."""
    validation: Validation | None = None
    spent: dict[str, Spent] = {}
    """On the search, by role."""
    test: dict[JudgeMethod, Tested] = {}


class SkillRun(BaseModel):
    format_version: int = FORMAT_VERSION
    judge: str
    benchmark: Benchmark
    subsets: dict[str, SubsetSkill]
    """Of this run, and of earlier ones in the folder that took other subsets."""
    learned_from: list[str] = []
    """The text ids of the prompts of every run, by which `eval` knows them in any benchmark."""
    tested: list[str] = []
    """The subsets of the latest run that stand behind `test`."""
    test: dict[JudgeMethod, Tested] = {}
    notes: list[str] = []
