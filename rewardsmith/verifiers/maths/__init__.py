"""Checks a reply's final answer against a gold answer."""
