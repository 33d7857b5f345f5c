"""Decides which answers are fit to hide a needle in, and which of those to use."""

from collections.abc import Sequence
from typing import Any

from rewardsmith.models.tokenizer import token_starts
from rewardsmith.needles import in_place, writing
from rewardsmith.needles.kinds.base import LANGUAGES
from rewardsmith.needles.kinds.topical import WRITER_TRIES
from rewardsmith.needles.pairs import IN_PLACE, SWEPT
from rewardsmith.needles.settings import NeedleGrid, Needles
from rewardsmith.needles.sweeps import LENGTH_TOLERANCE
from rewardsmith.schemas.haystacks import Haystack
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Drop
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.text.hashing import draw, text_id
from rewardsmith.text.language import likely_language
from rewardsmith.text.reasoning import has_reasoning_marks
from rewardsmith.text.repetition import loops

Ranked = dict[str, Any]


def _lengths_reached(answer: str, grid: NeedleGrid) -> int:
    tokens = len(token_starts(grid.tokenizer, answer)) if grid.inserted else 0
    return sum(tokens >= (1 - LENGTH_TOLERANCE) * length for length in grid.lengths)


def fault(prompt: Haystack, grid: NeedleGrid, seed: int) -> Drop | None:
    if not (answer := prompt.answer):
        return Drop("no_answer", "the row has no answer, or none in a column that is known")
    if not (_lengths_reached(answer, grid) or in_place.edits_of(prompt, grid, seed)):
        short = Drop("answer_too_short", f"under {grid.lengths[0]} tokens")
        return short if grid.inserted else Drop("nothing_to_edit")
    if loops(answer):
        return Drop("looping")
    if has_reasoning_marks(answer) and not has_reasoning_marks(prompt.text):
        return Drop("stray_reasoning")
    if (language := likely_language(answer)) not in LANGUAGES:
        return Drop("language", f"the answer is in '{language}', and not in English or Chinese")
    return None


def rank(prompt: Haystack, grid: NeedleGrid, seed: int) -> Ranked:
    """Returns what `choose` needs of an answer. One still to be written will fill the grid."""
    answer = prompt.answer
    identity = text_id(answer) if answer else prompt.id
    model = prompt.completions[0].model if prompt.completions else ""
    row = f"{identity} {prompt.id} {model} {prompt.source} {prompt.source_id}"
    return {
        "reached": _lengths_reached(answer, grid) if answer else len(grid.lengths),
        "is_recorded": bool(answer),
        "is_editable": bool(in_place.edits_of(prompt, grid, seed)),
        "rank": draw(seed, row, "haystack"),
        "haystack_id": identity,
        "prompt_id": prompt.id,
    }


def choose(ranked: Sequence[Ranked], count: int) -> list[str | Drop]:
    """Gives each row the subset that it serves, or a drop.

    `count` answers are swept, those that fill most of the grid first, and as many more are only
    edited in place. One answer per prompt keeps the haystacks independent.
    """
    outcomes: dict[int, str | Drop] = {}
    answers, prompts, room = set(), set(), {SWEPT: count, IN_PLACE: count}
    keys = [(-row["reached"], not row["is_recorded"], row["rank"]) for row in ranked]
    for i in sorted(range(len(ranked)), key=keys.__getitem__):
        row = ranked[i]
        uses = {SWEPT: row["reached"], IN_PLACE: row["is_editable"]}
        use = next((name for name, can in uses.items() if can and room[name]), None)
        if row["haystack_id"] in answers:
            outcomes[i] = Drop("duplicate")
        elif row["prompt_id"] in prompts:
            outcomes[i] = Drop("prompt_already_used")
        elif not use:
            outcomes[i] = Drop("not_selected", f"the recipe asks for {count} answers")
        else:
            outcomes[i] = use
            room[use] -= 1
            answers.add(row["haystack_id"])
            prompts.add(row["prompt_id"])
    return [outcomes[i] for i in range(len(ranked))]


def loads(plan: Needles, judges: Sequence[ChatModel]) -> list[CallLoad]:
    """Lists the calls that one haystack can cost. A recorded answer with a stored twin is free."""
    found = [CallLoad("judge", judge, 0, 2 * WRITER_TRIES) for judge in judges]
    if plan.writer:
        found.append(CallLoad("twin writer", plan.writer, 0, WRITER_TRIES, 1))
    if model := plan.generator:
        parts, read = writing.most_parts(model, plan), plan.lengths[-1] // model.max_tokens
        found.append(CallLoad("haystack writer", model, 0, parts, read))
    return found
