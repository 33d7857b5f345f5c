"""Matches a log's answers to the prompts that a build selected."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import screen
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Answered, Candidate, Completion
from rewardsmith.text.hashing import text_id


def recorded_as(prompt: Candidate) -> str:
    """Returns the prompt as a log would hold it, which is without its passages."""
    return prompt.text if prompt.passages else prompt.posed


def recorded_answers(
    prompts: Sequence[Candidate], recorded: Iterable[pa.Table]
) -> list[list[Completion]]:
    """Finds each prompt's answers, and its neighbours', in tables of `Answered` rows."""
    ids = [text_id(text) for row in prompts for text in (recorded_as(row), *(row.variants or ()))]
    rows: dict[str, list[Answered]] = defaultdict(list)
    for table in recorded:
        for row in arrow.from_table(Answered, table.filter(pc.is_in(table["id"], pa.array(ids)))):
            rows[row.id].append(replace(row, completions=(*map(_screened, row.completions or ()),)))

    def answers(text: str, passages: object = None) -> list[Completion]:
        """Finds the answers to a text, except those that were written from other passages."""
        fitting = (row for row in rows[text_id(text)] if row.passages in (None, passages))
        found = (reply for row in fitting for reply in row.completions or ())
        return sorted(found, key=lambda r: (r.model, r.text, str(r.label), str(r.score)))

    return [
        [
            *answers(recorded_as(prompt), prompt.passages),
            *(reply for text in prompt.variants or () for reply in _lent(answers(text), text)),
        ]
        for prompt in prompts
    ]


def _screened(recorded: Completion) -> Completion:
    """Drops a reply with private data, which it may repeat from a turn that we never see."""
    text = f"{recorded.reasoning or ''}\n{recorded.text}"
    return replace(recorded, drop=screen.private_data(text))


def _lent(answers: Iterable[Completion], asked: str) -> Iterable[Completion]:
    """Turns a neighbour's answers into candidates, without the labels that they earned there."""
    return (
        replace(reply, origin="neighbour", asked=asked, label=None, score=None, labelled_by=None)
        for reply in answers
        if reply.label != "wrong"
    )
