"""Which recorded answers are fit to hide a needle in, and which of those to use."""

from typing import Any

from rewardsmith.models.tokenizer import token_starts
from rewardsmith.needles.sweeps import LENGTH_TOLERANCE
from rewardsmith.schemas.recipe import NeedleGrid
from rewardsmith.schemas.records import Drop, Prompt
from rewardsmith.text.hashing import draw, text_id
from rewardsmith.text.language import likely_language
from rewardsmith.text.repetition import loops


def lengths_reached(answer: str, grid: NeedleGrid) -> int:
    tokens = len(token_starts(grid.tokenizer, answer))
    return sum(tokens >= (1 - LENGTH_TOLERANCE) * length for length in grid.lengths)


def fault(prompt: Prompt, grid: NeedleGrid) -> Drop | None:
    """A row's first answer is its haystack."""
    answer = prompt.completions[0].text if prompt.completions else ""
    if not answer.strip():
        return Drop("no_answer")
    if not lengths_reached(answer, grid):
        return Drop("answer_too_short", f"under {grid.lengths[0]} tokens")
    if loops(answer):
        return Drop("looping")
    language = likely_language(answer)
    return (
        None
        if language == "en"
        else Drop("language", f"the answer is in '{language}', and needles are in English")
    )


def rank(prompt: Prompt, grid: NeedleGrid, seed: int) -> dict[str, Any]:
    """Answers that fill more of the grid go first."""
    assert prompt.completions
    answer = prompt.completions[0]
    identity = text_id(answer.text)
    return {
        "unreached": -lengths_reached(answer.text, grid),
        "rank": draw(
            seed,
            f"{identity} {prompt.id} {answer.model} {prompt.source} {prompt.source_id}",
            "haystack",
        ),
        "haystack_id": identity,
        "prompt_id": prompt.id,
    }


def choose(ranked: list[dict[str, Any]], count: int) -> list[Drop | None]:
    """For each row, why it is not used. One answer per prompt keeps the haystacks independent."""
    drops: list[Drop | None] = [None] * len(ranked)
    answers: set[str] = set()
    prompts: set[str] = set()
    for i in sorted(range(len(ranked)), key=lambda i: (ranked[i]["unreached"], ranked[i]["rank"])):
        if ranked[i]["haystack_id"] in answers:
            drops[i] = Drop("duplicate")
        elif ranked[i]["prompt_id"] in prompts:
            drops[i] = Drop("prompt_already_used")
        elif len(answers) >= count:
            drops[i] = Drop("not_selected", f"the recipe asks for {count} answers")
        else:
            answers.add(ranked[i]["haystack_id"])
            prompts.add(ranked[i]["prompt_id"])
    return drops
