"""Immutable files, reached through fsspec."""
