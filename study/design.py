"""The models that the study trains, and the sizes that fit it into two cores."""

from typing import Any, NamedTuple

SEED = 0
BASES = {
    "pythia-14m": "hf:EleutherAI/pythia-14m",
    "MiniLM-L3": "hf:sentence-transformers/paraphrase-MiniLM-L3-v2",
    "MiniLM-L6": "hf:sentence-transformers/all-MiniLM-L6-v2",
}


class RewardModel(NamedTuple):
    base: str
    pairs: int
    noise: int = 0
    """The percentage of its pairs whose sides are swapped. At 50, the labels say nothing."""

    @property
    def name(self) -> str:
        return f"{self.base}-{self.pairs}" + (f"-noise{self.noise}" if self.noise else "")


REWARD_MODELS = (
    RewardModel("MiniLM-L6", 1200),
    RewardModel("MiniLM-L3", 1200),
    RewardModel("pythia-14m", 2400),
    RewardModel("MiniLM-L3", 400, 30),
    RewardModel("MiniLM-L3", 200, 50),
    RewardModel("pythia-14m", 1200, 20),
    RewardModel("pythia-14m", 400, 40),
    RewardModel("pythia-14m", 200, 50),
    RewardModel("MiniLM-L3", 200),
    RewardModel("pythia-14m", 400),
    RewardModel("pythia-14m", 100),
)

BENCHMARK_SHARE = 0.45
"""Of the training prompts that have three wrong replies, the share that is held out too."""

UNSEEN = ("cognition", "geometry", "graphs", "logic")
"""The families of tasks that the classifier and the judge are not trained on."""
SHORT = 600
"""The most characters in a reply that they are trained on."""
TEST_PAIRS = 300
SHARED_BASE = "pythia-14m"
NEEDLES: dict[str, Any] = {"lengths": [300, 600], "positions": 3, "most": 50}
HAYSTACKS = "longform/hellobench_chat/claude35.jsonl"

WRITER = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"
SKILL_SUBSET = "Puzzles"
SEARCH = {
    "cases": 80,
    "validation_share": 0.8,
    "trials": 2,
    "test_trials": 2,
    "rounds": 2,
    "workflows": 3,
    "branches": 1,
    "samples": 2,
    "words": 120,
    "min_confidence": 0,  # so small a writer seldom states one
    "test_rejected": True,
}

POLICY = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
TUNING: dict[str, Any] = {"epochs": 0.5, "reply_tokens": 40, "learning_rate": 2e-5}

BENCHMARKS = {
    "gated": "Our benchmark",
    "plain-best-of-4": "Plain best-of-4",
    "plain-pairs": "Plain pairs",
}
