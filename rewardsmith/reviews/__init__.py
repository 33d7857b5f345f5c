"""Blind review of a benchmark's labels: the sheet, and the decisions that come back."""
