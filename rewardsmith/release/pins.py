"""Compares the inputs and models that two builds read."""

from rewardsmith.release.delta import changed_inputs, changed_models

__all__ = ["changed_inputs", "changed_models"]
