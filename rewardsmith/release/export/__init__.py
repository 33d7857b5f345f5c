"""Writes a release in other tools' formats."""
