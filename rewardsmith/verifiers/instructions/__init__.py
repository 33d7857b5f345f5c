"""Checks a reply against constraints that code can verify."""
