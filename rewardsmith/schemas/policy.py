"""Defines how hard to look for leaks, and the thresholds that turn evidence into verdicts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from rewardsmith.schemas.records import Match, Verdict
from rewardsmith.schemas.settings import Settings

Mode = Literal["lexical", "full", "exhaustive"]
# Evidence down to this score is stored, so any threshold above it applies without a new scan.
NEAR_MISS = 0.3
# Of equal scores, the method that is easiest to check by eye is the one reported.
_METHODS = ("judge", "exact", "ngram", "minhash", "embedding")


class Policy(Settings):
    """The scores from which a match is contaminated, and from which it is suspect."""

    threshold: float = Field(default=0.8, ge=NEAR_MISS, le=1)
    suspect: float = Field(
        default_factory=lambda given: min(0.5, given.get("threshold", 1)), ge=NEAR_MISS, le=1
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.suspect > self.threshold:
            raise ValueError("suspect must not be above threshold; lower it")
        return self

    def verdict(self, score: float) -> Verdict:
        if score >= self.threshold:
            return "contaminated"
        return "suspect" if score >= self.suspect else "clean"

    def apply(self, evidence: Iterable[Match]) -> list[Match]:
        """Returns a row's strongest match for each reference, with its verdict, strongest first."""
        ranked = sorted(
            evidence, key=lambda m: (-m.score, _METHODS.index(m.method), m.reference, m.turn)
        )
        best: dict[int, Match] = {}
        for match in ranked:
            best.setdefault(match.reference, match)
        return [replace(match, verdict=self.verdict(match.score)) for match in best.values()]
