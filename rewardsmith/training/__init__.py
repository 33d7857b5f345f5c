"""Trains reward models, judges and policies, as a thin layer over TRL."""
