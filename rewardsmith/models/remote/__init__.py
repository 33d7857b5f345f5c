"""Calls models a request at a time: HTTP, limits, retries, and telling servers apart."""
