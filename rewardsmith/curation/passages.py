"""Poses a prompt that comes with the passages to answer it from."""

from dataclasses import replace
from typing import TypeVar

from rewardsmith.curation import screen
from rewardsmith.models import templates
from rewardsmith.schemas.haystacks import Haystack
from rewardsmith.schemas.records import Candidate

P = TypeVar("P", Candidate, Haystack)


def posed(prompt: P) -> P:
    """Puts the passages before the question, and holds them to its privacy rule."""
    if not prompt.passages:
        return prompt
    values = {"passages": prompt.passages, "question": prompt.text.strip()}
    text = templates.render(__package__, "passages.jinja", **values)
    return replace(prompt, posed=text, drop=prompt.drop or screen.private_data(text))
