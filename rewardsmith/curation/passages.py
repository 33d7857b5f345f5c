"""Prompts that come with the passages to answer them from."""

from dataclasses import replace

from rewardsmith.curation import screen
from rewardsmith.models import templates
from rewardsmith.schemas.records import Prompt


def posed(prompt: Prompt) -> Prompt:
    """The passages are published with the question, so they are held to the same privacy rule."""
    if not prompt.passages:
        return replace(prompt, posed=prompt.text)
    values = {"passages": prompt.passages, "question": prompt.text.strip()}
    text = templates.render(__package__, "passages.jinja", **values)
    return replace(prompt, posed=text, drop=prompt.drop or screen.private_data(text))
