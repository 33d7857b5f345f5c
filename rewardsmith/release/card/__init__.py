"""The dataset card and its plots."""
