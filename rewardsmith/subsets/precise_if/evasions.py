"""Tells an answer from a way around its constraint."""

import json
import re

from rewardsmith.schemas.records import Instruction
from rewardsmith.text.language import is_foreign
from rewardsmith.text.repetition import words_of

_ABOUT_THE_TASK = re.compile(
    r"\bin your (?:answer|response)\b|"
    r"\b(?:your|my|this|the) (?:answer|response) (?:must|should|has|can|is correct|does|contains)"
    r"|\bthe word \W|\bcommas?\b",
    re.IGNORECASE,
)
_ABOUT_WRITING = re.compile(
    r"(answer|word|sentence|paragraph|letter|comma|bullet|heading|column|bracket|mark|\d+)s?"
)
_FIXED_ANSWER = re.compile(r"my answer is (yes|no|maybe)\b", re.IGNORECASE)
_NEW_WORDS, _STEM = 8, 4


def _runs(words: list[str], length: int) -> set[tuple[str, ...]]:
    return set(zip(*(words[i:] for i in range(length)), strict=False))


def _without_dictated(text: str, instruction: Instruction) -> str:
    """Removes the phrases that the constraint dictates."""
    if instruction.id == "detectable_format:constrained_response":
        return _FIXED_ANSWER.sub(" ", text)
    for name, value in json.loads(instruction.arguments).items():
        if isinstance(value, str) and len(value.split()) > 1 and not name.endswith("relation"):
            text = re.sub(re.escape(value), " ", text, flags=re.IGNORECASE)
    return text


def _echoes(said: list[str], constraint: list[str], asked: list[str]) -> bool:
    """Whether a reply repeats six words of the constraint, or four with one about writing."""
    short, long = ((_runs(constraint, n) - _runs(asked, n)) & _runs(said, n) for n in (4, 6))
    return bool(long) or any(_ABOUT_WRITING.fullmatch(word) for run in short for word in run)


def is_an_answer(prompt: str, posed: str, instruction: Instruction, reply: str) -> bool:
    """Whether a reply answers. Saying little, or discussing the rule, obeys most constraints."""
    if posed == prompt:  # its own instructions may well ask for just that
        return True
    free_text = _without_dictated(reply, instruction)
    said, asked = words_of(free_text), words_of(prompt)
    constraint = words_of(_without_dictated(posed.removeprefix(prompt.strip()), instruction))
    given = {*asked, *constraint}
    if sum(word not in given for word in said) < _NEW_WORDS or _echoes(said, constraint, asked):
        return False
    if any(found.lower() not in prompt.lower() for found in _ABOUT_THE_TASK.findall(free_text)):
        return False
    if instruction.id == "language:response_language" and is_foreign(reply):
        return True  # it need share no word with the prompt
    topic = {word[:_STEM] for word in asked if len(word) >= _STEM}
    if instruction.id == "combination:repeat_prompt":
        said = words_of(reply)
    return not topic or not topic.isdisjoint(word[:_STEM] for word in said)
