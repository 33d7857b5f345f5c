"""The subsets: how each kind of item gets its replies, labels them, and picks among them.

The names here are those that a user needs to write a subset. docs/subsets.md shows how.
"""

from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.subsets.base import PoolSubset, QuestionSubset, verified
from rewardsmith.subsets.settings import JudgedPlan, Plan, PoolPlan

__all__ = [
    "Candidate",
    "Completion",
    "Drop",
    "JudgedPlan",
    "Plan",
    "PoolPlan",
    "PoolSubset",
    "QuestionSubset",
    "verified",
]
