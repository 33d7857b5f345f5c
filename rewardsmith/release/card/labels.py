"""Whether a release's labels come from models, from code, or from its sources' records."""

import re
from typing import NamedTuple

from rewardsmith.schemas.manifest import Manifest, NeedleRecord
from rewardsmith.schemas.results import NEEDLE_GROUPS

MODELS, CODE, RECORDS, UNKNOWN = "models", "code", "source records", "not known"

# By how a method in `labelled_by` begins.
_METHODS = {
    "model judges": (MODELS, "their verdict"),
    "checklist": (MODELS, "scored by a checklist that a judge wrote"),
    "majority vote": (MODELS, "the answer that most model replies gave"),
    "embedding check": (MODELS, "an embedding model compared topics"),
    "code verifier": (CODE, "a program checked each reply"),
    "computation": (CODE, "a program worked out the answers"),
    "passage check": (CODE, "a program made an edit that contradicts a passage"),
    "gold answer": (RECORDS, "code compared each reply with the source's answer"),
    "answer of a recorded solution": (RECORDS, "the source, perhaps by a model, marked it right"),
    "supplied answer set": (RECORDS, "as listed, perhaps by a model"),
    "recorded labels": (RECORDS, "as given, and a model may have made them"),
    "recorded scores": (RECORDS, "as given, and a model may have made them"),
}
_KINDS = {
    ("fact", "safety"): (MODELS, "from Rewardsmith's model-written banks"),
    ("topical",): (MODELS, "one model wrote each twin, and model judges confirmed it"),
    ("arithmetic", "date", "unit"): (CODE, "a program worked out both sides"),
    ("calculation", "contradiction", "passage"): (CODE, "a program made the edit and its proof"),
}
_UNKNOWN = (UNKNOWN, "it may involve a model")
# A control has the twins of its sweep, and no wrong side to label.
_NEEDLE_SUBSETS = {
    "needle": NEEDLE_GROUPS["inserted"],
    "needle_in_place": NEEDLE_GROUPS["in_place"],
}


class Labels(NamedTuple):
    """Rows of one subset that were labelled in one way."""

    subset: str
    rows: int
    makers: list[str]
    how: str


def _method(method: str) -> tuple[str, str]:
    return next((said for start, said in _METHODS.items() if method.startswith(start)), _UNKNOWN)


def _of_items(subset: str, labelled_by: str, rows: int) -> Labels:
    # Judges' names stand in brackets, and may hold the sign that joins methods.
    methods = {one: _method(one) for one in re.split(r" \+ (?![^(]*\))", labelled_by)}
    makers = list(dict.fromkeys(maker for maker, _ in methods.values()))
    how = "; ".join(f"{method}: {gloss}" for method, (_, gloss) in methods.items())
    return Labels(subset, rows, makers, how)


def _of_needles(needles: NeedleRecord) -> list[Labels]:
    found = []
    for config, subset in _NEEDLE_SUBSETS.items():
        pairs = needles.pairs.get(config, {})
        groups: dict[tuple[str, str], list[str]] = {}
        for kind in sorted(pairs):
            said = next((said for kinds, said in _KINDS.items() if kind in kinds), _UNKNOWN)
            groups.setdefault(said, []).append(kind)
        found += [
            Labels(subset, sum(map(pairs.__getitem__, own)), [maker], f"{', '.join(own)}: {gloss}")
            for (maker, gloss), own in groups.items()
        ]
    return found


def labels(manifest: Manifest) -> list[Labels]:
    return [
        _of_items(subset.name, method, rows)
        for subset in manifest.subsets
        for method, rows in sorted(subset.labelled_by.items())
    ] + (_of_needles(manifest.needles) if manifest.needles else [])
