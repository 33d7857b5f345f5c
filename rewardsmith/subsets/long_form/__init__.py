"""The five subsets of Long-form RewardBench."""
