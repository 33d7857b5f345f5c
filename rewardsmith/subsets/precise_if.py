"""Precise IF: one reply that obeys a checkable constraint, against three that break it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any

import yaml

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.recipe import PRECISE_IF, PreciseIfPlan
from rewardsmith.schemas.records import Completion, Drop, Instruction, Item, Label, Prompt
from rewardsmith.subsets import items
from rewardsmith.text.hashing import Draws
from rewardsmith.verifiers import instructions

_REJECTED = 3
# A prompt that already sets a length or a form could contradict a constraint of that kind.
_SETS_FORM = re.compile(
    r"\b(words?|sentences?|paragraphs?|pages?|lines?|bullet|list|table|essay|article|story|script|"
    r"detailed|in detail|long|\d+|three|four|five|six|seven|eight|nine|ten)\b",
    re.IGNORECASE,
)
_ABOUT_FORM = (
    "length_constraints:",
    "detectable_format:number_bullet_lists",
    "keywords:letter_frequency",
)
_NOT_A_TOPIC = re.compile(
    r"please|should|explain|describe|provide|between|without|something|anything|someone|"
    r"\w+(ly|ing|ed|est)|create|suggest|different|following|because|through|example\w*"
)
_ABOUT_THE_TASK = re.compile(
    r"\b(?:your|my|this|the) (?:answer|response) (?:must|should|has|can|is correct|does|contains)"
    r"|\bthe word \W|\bcommas?\b",
    re.IGNORECASE,
)
_OWN_WORDS, _STEM = 8, 4


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[i:] for i in range(4)), strict=False))


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    listed = resources.files(__package__).joinpath("precise_if.yaml").read_bytes()
    return dict(yaml.safe_load(listed))


@dataclass(frozen=True)
class PreciseIf:
    plan: PreciseIfPlan
    seed: int

    domains = ("factual", "advice", "writing")
    """Constraints on wording make little sense for code or sums."""

    def __post_init__(self) -> None:
        for name in self.plan.constraints or ():
            if name not in _catalogue():
                raise InputError(
                    f"subsets.{PRECISE_IF}.constraints: unknown '{name}'. "
                    f"{choices(name, _catalogue())}"
                )

    @property
    def samples(self) -> int:
        return self.plan.samples

    def pose(self, prompt: Prompt) -> Prompt:
        """Append a constraint, unless the prompt came with its own."""
        if prompt.instructions:
            try:
                instructions.label("a trial reply", prompt.instructions)
            except InputError as error:
                return replace(prompt, drop=Drop("cannot_verify", str(error).partition(". ")[0]))
            return replace(prompt, posed=prompt.text)
        draws = Draws(self.seed, prompt.id, "constraint")
        topics = [
            w for w in re.findall(r"\b[a-z]{6,14}\b", prompt.text) if not _NOT_A_TOPIC.fullmatch(w)
        ]
        for name in draws.shuffled(sorted(self.plan.constraints or _catalogue())):
            options = {
                k: topics if v == "topic" else v
                for k, v in _catalogue()[name].items()
                if k != "wording"
            }
            clashes = name.startswith(_ABOUT_FORM) and _SETS_FORM.search(prompt.text)
            if clashes or not all(options.values()):
                continue
            arguments = {key: draws.pick(values) for key, values in options.items()}
            wording = _catalogue()[name]["wording"].format(**arguments)
            instruction = Instruction(name, json.dumps(arguments, sort_keys=True))
            return replace(
                prompt, posed=f"{prompt.text.strip()}\n\n{wording}", instructions=(instruction,)
            )
        return replace(prompt, drop=Drop("no_fitting_constraint"))

    def is_an_answer(self, prompt: Prompt, reply: str) -> bool:
        """Saying next to nothing, or talking about the constraint, obeys most constraints."""
        if prompt.posed == prompt.text:  # its own instructions may well ask for just that
            return True
        said, asked = _words(reply), _words(prompt.text)
        constraint = _words(str(prompt.posed).rpartition("\n\n")[2].partition('must be "')[0])
        repeats_constraint = (_runs(constraint) - _runs(asked)) & _runs(
            said
        ) or _ABOUT_THE_TASK.search(reply)
        own_words = [word for word in said if word not in {*asked, *constraint}]
        topic = {word[:_STEM] for word in asked if len(word) >= _STEM}
        on_topic = not topic or not topic.isdisjoint(word[:_STEM] for word in said)
        return len(own_words) >= _OWN_WORDS and on_topic and not repeats_constraint

    def label(self, prompt: Prompt, reply: str) -> Label:
        return instructions.label(reply, prompt.instructions or ())

    def assemble(self, prompt: Prompt, usable: Sequence[Completion]) -> Item | Drop:
        """All four replies come from one model, so that its style cannot give the answer away."""
        draws = Draws(self.seed, prompt.id, "assemble")
        ordered = draws.shuffled(sorted(usable, key=lambda reply: (reply.model, reply.text)))
        for model in dict.fromkeys(reply.model for reply in ordered):
            right, wrong = (
                [r for r in ordered if (r.model, r.label) == (model, label)]
                for label in ("right", "wrong")
            )
            if right and len(wrong) >= _REJECTED:
                return items.make(prompt, right[:1], wrong[:_REJECTED], "code verifier")
        right_count = sum(reply.label == "right" for reply in usable)
        evidence = f"{right_count} right and {len(usable) - right_count} wrong"
        if len(usable) <= _REJECTED:
            return Drop("too_few_replies", evidence)
        return Drop("too_few_wrong" if right_count else "none_right", evidence)
