"""Measures and removes the ways to pick a chosen reply without judging it."""
