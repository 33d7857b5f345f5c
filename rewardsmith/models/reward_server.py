"""`rewards.identified`, for modules that do not take it from there."""

from rewardsmith.models.rewards import identified as identified
