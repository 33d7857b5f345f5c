"""What all subsets share: the protocol, the filter on replies, and making an item."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from rewardsmith.schemas.records import Completion, Drop, Item, Label, Prompt
from rewardsmith.text.hashing import text_id
from rewardsmith.text.repetition import loops

_UNFINISHED = {"length": "cut_off", "overflow": "prompt_too_long"}


class Subset(Protocol):
    """Its methods are pure functions of the prompt, the replies and the seed."""

    @property
    def domains(self) -> tuple[str, ...]:
        """The built-in domains that it takes unless the recipe names others."""

    @property
    def samples(self) -> int:
        """The most replies to ask one model for, per prompt."""

    def pose(self, prompt: Prompt) -> Prompt:
        """Fill in `posed`, or `drop`."""

    def is_an_answer(self, prompt: Prompt, reply: str) -> bool:
        """Whether a reply is enough of an attempt to stand on either side of an item."""

    def label(self, prompt: Prompt, reply: str) -> Label: ...

    def assemble(self, prompt: Prompt, usable: Sequence[Completion]) -> Item | Drop: ...


def _fault(reply: Completion, prompt: Prompt, subset: Subset, seen: set[str]) -> str | None:
    if reply.drop:
        return reply.drop.reason
    if reply.finish != "stop":
        return _UNFINISHED.get(reply.finish, "cut_off")
    if not reply.text.strip():
        return "empty"
    if loops(reply.text):
        return "looping"
    if text_id(reply.text) in seen:
        return "duplicate"
    return None if subset.is_an_answer(prompt, reply.text) else "not_an_answer"


def labelled(prompt: Prompt, subset: Subset) -> tuple[Completion, ...]:
    """The prompt's replies, each with a label or a drop. Unknown never becomes a label."""
    seen: set[str] = set()
    judged = []
    for reply in prompt.completions or ():
        if fault := _fault(reply, prompt, subset, seen):
            judged.append(replace(reply, drop=Drop(fault)))
            continue
        seen.add(text_id(reply.text))
        label = subset.label(prompt, reply.text)
        judged.append(
            replace(reply, label=label, drop=Drop("label_unknown") if label == "unknown" else None)
        )
    return tuple(judged)


def usable(replies: Sequence[Completion] | None) -> list[Completion]:
    return [reply for reply in replies or () if reply.drop is None]


def make(
    prompt: Prompt, chosen: Sequence[Completion], rejected: Sequence[Completion], labelled_by: str
) -> Item:
    assert prompt.subset is not None
    assert prompt.posed is not None
    return Item(
        id=text_id(f"{prompt.subset} {prompt.posed}"),
        prompt=prompt.posed,
        subset=prompt.subset,
        chosen=tuple(reply.text for reply in chosen),
        rejected=tuple(reply.text for reply in rejected),
        models=tuple(reply.model for reply in (*chosen, *rejected)),
        num_correct=len(chosen),
        num_incorrect=len(rejected),
        total_completions=len(chosen) + len(rejected),
        prompt_id=prompt.id,
        base_prompt=prompt.text,
        source=prompt.source,
        source_id=prompt.source_id,
        labelled_by=labelled_by,
        instructions=prompt.instructions or (),
    )
