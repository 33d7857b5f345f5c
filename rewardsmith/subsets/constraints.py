"""Putting a constraint to a model, and telling an answer from a way around the constraint."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any, Literal

import yaml

from rewardsmith.errors import InputError, first_line
from rewardsmith.schemas.records import Instruction
from rewardsmith.text.hashing import Draws
from rewardsmith.text.language import UNKNOWN, language_of
from rewardsmith.text.repetition import words_of

_NOT_A_TOPIC = re.compile(
    r"please|should|explain|describe|provide|between|without|something|anything|someone|"
    r"\w+(ly|ing|ed|est)|create|suggest|different|following|because|through|example\w*"
)
# "Can you tell me...?" is a request, and "Is it A or B?" a choice.
_YES_NO = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|should|would|will|has|have|am)\s(?!you\b)"
    r"(?!.*\b(?:or|and|what|which|why|how|any(?:one|body)?|some(?:one|body)|get|have)\b)[^?]*\?",
    re.IGNORECASE | re.DOTALL,
)
_DOCUMENT = re.compile(
    r"\b(e-?mail|letter|invitation|announcement|resume|cv|advert\w*|speech|message|contract)\b",
    re.IGNORECASE,
)
_WRITE = re.compile(r"\b(write|draft|compose|create)\b", re.IGNORECASE)
_LENGTHY = 300  # characters; beyond this, a repeated prompt would be most of the reply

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
_OWN_WORDS, _STEM = 8, 4


@dataclass(frozen=True)
class Wording:
    """How a constraint is put to a model."""

    text: str
    """A `str.format` template over the arguments."""
    arguments: Mapping[str, Sequence[Any] | Literal["topic"]] = field(default_factory=dict)
    """The values to draw each argument from. `topic` stands for the prompt's own words."""
    clashes: Sequence[str] = ()
    """The traits of a prompt that rule the constraint out."""
    prompt_argument: str | None = None
    """An argument that takes the prompt's text."""
    shown: Mapping[str, str] = field(default_factory=dict)
    """What the text says in place of a value, such as a language's name for its code."""


@cache
def _listed() -> dict[str, dict[str, Any]]:
    listed = resources.files(__package__).joinpath("constraints.yaml").read_bytes()
    return dict(yaml.safe_load(listed))


def catalogue() -> Mapping[str, Wording]:
    """Every built-in constraint by id: IFEval's, then our own."""
    entries = _listed()["ifeval"] | _listed()["own"]
    return {id: Wording(**entry) for id, entry in entries.items()}


def own_ids() -> tuple[str, ...]:
    """The harder constraints, which are neither IFEval's nor IFBench's."""
    return tuple(_listed()["own"])


def _is_foreign(text: str) -> bool:
    return language_of(text) not in ("en", UNKNOWN)


@cache
def _traits() -> dict[str, Callable[[str], object]]:
    searches: dict[str, Callable[[str], object]] = {
        name: re.compile(pattern, re.IGNORECASE | re.VERBOSE).search
        for name, pattern in _listed()["traits"].items()
    }
    return searches | {
        "not_english": _is_foreign,
        "not_yes_no": lambda text: not _YES_NO.fullmatch(text.strip()),
        "not_a_document": lambda text: not (_WRITE.search(text) and _DOCUMENT.search(text)),
        "lengthy": lambda text: len(text) > _LENGTHY or "\n" in text.strip(),
    }


def _worded(id: str, wording: Wording, arguments: Mapping[str, Any]) -> str:
    shown = {k: wording.shown.get(v, v) if isinstance(v, str) else v for k, v in arguments.items()}
    try:
        return wording.text.format(**shown)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot fill in the wording of '{id}': {first_line(error)}. "
            "Name only its arguments in braces, and double any other brace."
        ) from None


def pose(
    text: str, wordings: Mapping[str, Wording], draws: Draws
) -> tuple[str, Instruction] | None:
    """The prompt with one constraint appended, and that constraint. None when none fits."""
    topics = [w for w in re.findall(r"\b[a-z]{6,14}\b", text) if not _NOT_A_TOPIC.fullmatch(w)]
    has = cache(lambda trait: bool(_traits()[trait](text)))
    for id in draws.shuffled(sorted(wordings)):
        wording = wordings[id]
        options = {k: topics if v == "topic" else v for k, v in wording.arguments.items()}
        if any(map(has, wording.clashes)) or not all(options.values()):
            continue
        arguments = {key: draws.pick(values) for key, values in options.items()}
        if wording.prompt_argument:
            arguments[wording.prompt_argument] = text.strip()
        instruction = Instruction(id, json.dumps(arguments, sort_keys=True))
        return f"{text.strip()}\n\n{_worded(id, wording, arguments)}", instruction
    return None


def _runs(words: list[str], length: int) -> set[tuple[str, ...]]:
    return set(zip(*(words[i:] for i in range(length)), strict=False))


def _without_dictated(text: str, instruction: Instruction) -> str:
    """What is left once the phrases that the constraint dictates are taken out."""
    if instruction.id == "detectable_format:constrained_response":
        return _FIXED_ANSWER.sub(" ", text)
    for name, value in json.loads(instruction.arguments).items():
        if isinstance(value, str) and len(value.split()) > 1 and not name.endswith("relation"):
            text = re.sub(re.escape(value), " ", text, flags=re.IGNORECASE)
    return text


def _echoes(said: list[str], constraint: list[str], asked: list[str]) -> bool:
    """Four words such as "at the very end" turn up by chance, unless one is about writing."""
    short, long = ((_runs(constraint, n) - _runs(asked, n)) & _runs(said, n) for n in (4, 6))
    return bool(long) or any(_ABOUT_WRITING.fullmatch(word) for run in short for word in run)


def is_an_answer(prompt: str, posed: str, instruction: Instruction, reply: str) -> bool:
    """Saying next to nothing, or talking about the constraint, obeys most constraints."""
    if posed == prompt:  # its own instructions may well ask for just that
        return True
    own = _without_dictated(reply, instruction)
    said, asked = words_of(own), words_of(prompt)
    constraint = words_of(_without_dictated(posed.removeprefix(prompt.strip()), instruction))
    given = {*asked, *constraint}
    if sum(word not in given for word in said) < _OWN_WORDS or _echoes(said, constraint, asked):
        return False
    if any(found.lower() not in prompt.lower() for found in set(_ABOUT_THE_TASK.findall(own))):
        return False
    if instruction.id == "language:response_language" and _is_foreign(reply):
        return True  # it need share no word with the prompt
    topic = {word[:_STEM] for word in asked if len(word) >= _STEM}
    if instruction.id == "combination:repeat_prompt":
        said = words_of(reply)
    return not topic or not topic.isdisjoint(word[:_STEM] for word in said)
