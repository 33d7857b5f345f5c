"""Pairs in which the answer's own words are changed, wherever that is provably an error."""

from dataclasses import replace

from rewardsmith.needles import edits
from rewardsmith.needles.edits import Edit
from rewardsmith.needles.pairs import IN_PLACE, CountedAnswer
from rewardsmith.schemas.needles import NeedleGrid
from rewardsmith.schemas.records import Haystack, Needle, Twin
from rewardsmith.text.hashing import Draws, text_id

_EDITS_PER_KIND = 3  # of one answer, so that no one answer weighs much
_METHODS = {"calculation": "computation", "passage": "passage check", "contradiction": "self-check"}


def edits_of(prompt: Haystack, grid: NeedleGrid, seed: int) -> list[Edit]:
    text = prompt.answer
    found = []
    for kind in grid.in_place if text else ():
        draws = Draws(seed, text_id(text), f"edits/{kind}")
        own = edits.find(kind, text, prompt.passages or (), draws)
        found += draws.shuffled(own)[:_EDITS_PER_KIND]
    return found


def pairs(answer: CountedAnswer, grid: NeedleGrid, seed: int) -> tuple[Needle, ...]:
    """On the whole answer, since the proof may stand anywhere in it."""
    made = {}
    for edit in edits_of(answer.prompt, grid, seed):
        twin = Twin(
            edit.kind, answer.text[edit.start : edit.end], edit.false_text, _METHODS[edit.kind]
        )
        pair = answer.pair(IN_PLACE, twin, (edit.start, edit.end), len(answer.text))
        made[pair.id] = replace(pair, evidence=edit.evidence)
    return tuple(made.values())
