"""Reads benchmarks, candidate pools and tables of results."""
