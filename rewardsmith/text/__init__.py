"""Normalising, tokens, sentences and hashing."""
