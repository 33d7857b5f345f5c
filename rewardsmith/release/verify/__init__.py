"""Checks that a release is what was published."""
