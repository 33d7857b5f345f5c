"""What the classifiers see of a passage and a reference. Nothing here knows a data set."""

import math
from collections.abc import Sequence

from rewardsmith.decontam.terms import Bag

Features = dict[str, float]

# A small eval has no close neighbours, which says nothing about the match. Margins are therefore
# measured from at least the similarity that the runner-up has in a large collection.
_USUAL_TERM_RIVAL, _USUAL_RIVAL = 0.2, 0.45


def term_cosine(passage: Bag, reference: Bag) -> float:
    own, theirs = passage.squared_weights, reference.squared_weights
    shared = sum(own[key] for key in own.keys() & theirs.keys())
    return shared / math.sqrt(sum(own.values()) * sum(theirs.values())) if shared else 0.0


def wording(passage: Bag, reference: Bag, rivals: Sequence[float], is_whole: bool) -> Features:
    """Features that need no model. `rivals` are the term cosines of the other candidates."""
    own, theirs = passage.squared_weights, reference.squared_weights
    shared = own.keys() & theirs.keys()
    weight, their_weight = sum(own[key] for key in shared), sum(theirs.values())
    cosine = term_cosine(passage, reference)
    numbers = passage.numbers & reference.numbers
    return {
        "term_cosine": cosine,
        "term_margin": cosine - max([*rivals, _USUAL_TERM_RIVAL]),
        "reference_covered": weight / their_weight if weight else 0.0,
        "shared_terms": math.log1p(len(shared)),
        "shared_weight": math.log1p(weight / 25),
        "shared_numbers": math.log1p(len(numbers)),
        "lost_numbers": math.log1p(len(reference.numbers - numbers)),
        "new_numbers": math.log1p(len(passage.numbers - numbers)),
        "numbers_kept": len(numbers) / (len(reference.numbers) + 1),
        "shorter": max(math.log((reference.length + 3) / (passage.length + 3)), 0.0),
        "longer": min(max(math.log((passage.length + 3) / (reference.length + 3)), 0.0), 1.5),
        "reference_length": math.log(min(max(reference.length, 4), 150)),
        "is_whole": float(is_whole),
        "is_code": float(passage.is_code and reference.is_code),
    }


def meaning(cosine: float, rivals: Sequence[float]) -> Features:
    """`rivals` are the embedding cosines of the other candidates."""
    ranked = sorted([*(max(rival, _USUAL_RIVAL) for rival in rivals), *[_USUAL_RIVAL] * 4])[::-1]
    return {
        "cosine": cosine,
        "near_identical": max(cosine - 0.8, 0.0),
        "margin": cosine - ranked[0],
        "crowd_margin": cosine - sum(ranked[1:4]) / 3,
    }
