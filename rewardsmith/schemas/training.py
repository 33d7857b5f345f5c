"""The settings of `train`, and the contents of `training.json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.results import Benchmark, Measured
from rewardsmith.schemas.settings import Settings, Text
from rewardsmith.schemas.values import Count

FORMAT_VERSION = 1
Kind = Literal["classifier", "generative", "policy"]
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
METHODS: dict[Kind, str] = {
    "classifier": "Bradley-Terry",
    "generative": "supervised tuning on the ranking prompt",
    "policy": "RLOO",
}
EVAL_OPTIONS: dict[Kind, str] = {"classifier": "--reward-model", "generative": "--judge"}


class TrainSettings(Settings):
    """How a model is trained. What is None follows from the base model and the data."""

    base: str
    kind: Kind = "classifier"
    revision: Text | None = None
    """The base's branch or commit on the Hub."""
    epochs: _Positive | None = None
    learning_rate: _Positive | None = None
    batch_size: Count = 16
    """Examples in a step: pairs, a judge's items in all their orders, or a policy's replies."""
    max_tokens: Count | None = None
    """The most that an example may have, with a policy's reply."""
    lora: bool = False
    lora_rank: Count = 16
    seed: int = Field(default=0, ge=0, lt=2**32)
    mode: Mode = "full"
    """How hard leaks are looked for."""
    samples: int = Field(default=4, ge=2)
    """A policy's replies to each prompt."""
    reply_tokens: Count = 256
    kl: float = Field(default=0.05, ge=0, allow_inf_nan=False)
    """The coefficient of a policy's KL penalty. The default is RewardBench 2's."""

    @field_validator("base")
    @classmethod
    def _has_weights(cls, base: str) -> str:
        if not (base.startswith("hf:") and base.removeprefix("hf:")):
            raise ValueError("training needs a model's weights. Write hf:NAME_OR_FOLDER.")
        return base


class Checked(BaseModel):
    """A benchmark or eval whose leaks were removed."""

    name: str
    digest: str
    """Of its prompts."""
    prompts: int


class TrainingPlan(BaseModel):
    """All that decides a model, as it was asked for. A run resumes only under the same plan."""

    settings: TrainSettings
    base_revision: str
    """A commit, or a folder's digest."""
    data: Benchmark
    against: list[Checked] = []
    reward_model: str | None = None
    reward_digest: str | None = None
    verified_on: Benchmark | None = None


class Step(BaseModel):
    """The means since the step before it in the log."""

    step: int
    loss: float
    accuracy: float | None = None
    """A classifier's, on pairs before it learned from them in this step."""
    reward: float | None = None
    kl: float | None = None


class Verified(BaseModel):
    """A policy's greedy replies to held-out problems, before and after tuning."""

    problems: int
    before: Measured
    after: Measured
    gain: Measured
    """Paired. A reply with no readable answer is not right."""
    unreadable_before: int
    unreadable_after: int
    reward_before: float
    reward_after: float


class Training(BaseModel):
    format_version: int = FORMAT_VERSION
    plan: TrainingPlan
    method: str
    settings: TrainSettings
    """Those in force, with the epochs, learning rate and token limit filled in."""
    items: int
    dropped: dict[str, int]
    """Items, by reason. `dropped.jsonl` lists them."""
    examples: int
    cut: int
    """Examples in which a reply lost its end."""
    steps: int
    log: list[Step]
    verified: Verified | None = None
    device: str
    versions: dict[str, str]
    notes: list[str]
