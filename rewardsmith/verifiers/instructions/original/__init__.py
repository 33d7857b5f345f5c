"""Constraints that no public eval uses."""
