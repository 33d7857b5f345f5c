"""Matching a log's answers to the prompts that a build selected."""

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
    """A log holds a question by itself, with its passages in another column or nowhere."""
    return prompt.text if prompt.passages else prompt.posed


def recorded_answers(
    prompts: Sequence[Candidate], recorded: Iterable[pa.Table]
) -> list[list[Completion]]:
    """Finds each prompt's answers, and its neighbours', in tables of `Answered` rows."""
    ids = [text_id(text) for one in prompts for text in (recorded_as(one), *(one.variants or ()))]
    rows: dict[str, list[Answered]] = defaultdict(list)
    for table in recorded:
        for row in arrow.from_table(Answered, table.filter(pc.is_in(table["id"], pa.array(ids)))):
            rows[row.id].append(replace(row, completions=(*map(_screened, row.completions or ()),)))

    def answers(text: str, passages: object = None) -> list[Completion]:
        """An answer from other passages would be judged by ones that it never saw."""
        own = (row for row in rows[text_id(text)] if row.passages in (None, passages))
        found = (reply for row in own for reply in row.completions or ())
        return sorted(found, key=lambda r: (r.model, r.text, str(r.label), str(r.score)))

    return [
        [
            *answers(recorded_as(one), one.passages),
            *(reply for text in one.variants or () for reply in _lent(answers(text), text)),
        ]
        for one in prompts
    ]


def _screened(recorded: Completion) -> Completion:
    """A logged reply can repeat what its user said in a turn that we never see."""
    return replace(
        recorded, drop=screen.private_data(f"{recorded.reasoning or ''}\n{recorded.text}")
    )


def _lent(answers: Iterable[Completion], asked: str) -> Iterable[Completion]:
    """A label speaks of a reply's own prompt, and does not come along."""
    return (
        replace(one, origin="neighbour", asked=asked, label=None, score=None, labelled_by=None)
        for one in answers
        if one.label != "wrong"
    )
