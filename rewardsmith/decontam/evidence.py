"""Defines what the checks report to the detector."""

from typing import NamedTuple

from rewardsmith.schemas.records import MatchKind, Method


class Evidence(NamedTuple):
    text: int
    """Position in the batch."""
    entry: int
    """Position among the corpus's distinct texts."""
    kind: MatchKind
    method: Method
    score: float
    text_span: tuple[int, int]
    entry_span: tuple[int, int]
    ends_differently: bool = False
    """The two share a passage, then each goes on to ask its own question."""
