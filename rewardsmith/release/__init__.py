"""The published folder: its splits, manifest and card."""
