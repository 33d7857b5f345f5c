"""Reads recipe files."""
