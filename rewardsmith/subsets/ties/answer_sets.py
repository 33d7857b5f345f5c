"""Reads a user's questions that have several right answers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardsmith.errors import InputError
from rewardsmith.sources import fields
from rewardsmith.sources.raw import Unreadable, place_of
from rewardsmith.sources.reader import Input
from rewardsmith.text.hashing import text_id
from rewardsmith.text.repair import repaired

_FEWEST_WRONG = 3


class AnswerSet(NamedTuple):
    prompt: str
    correct: list[str]
    wrong: list[str]
    """Wrong for both questions."""
    ref_prompt: str
    """The same question, narrowed to one answer."""
    ref_correct: str


def _key(answer: str) -> str:
    return text_id(answer.casefold().rstrip("."))


def _texts(values: list[Any], column: str) -> list[str]:
    if any(isinstance(value, dict | list | bool) for value in values):
        raise ValueError(f"'{column}' holds something other than text. Correct it")
    texts = (repaired(str(value)).strip() for value in values if value is not None)
    found = list({_key(text): text for text in texts if text}.values())
    if not found:
        raise ValueError(f"it has no '{column}'. Each row needs {', '.join(AnswerSet._fields)}")
    return found


def _answers(row: Any, column: str) -> list[str]:
    """Reads a list, or one cell with `|` between the answers."""
    cell = fields.decoded(fields.get(row, column))
    listed = cell.split("|") if isinstance(cell, str) and cell.strip() else cell
    if isinstance(cell, str) and not all(piece.strip() for piece in listed):
        raise ValueError(f"'{column}' has a | with no answer beside it. Write it as a JSON list")
    return _texts(listed if isinstance(listed, list) else [listed], column)


def _answer_set(row: Any, prompt_field: str) -> AnswerSet:
    if isinstance(row, Unreadable):
        raise ValueError(f"{row.cause}. Correct the row")
    prompt, ref_prompt = (_texts([fields.get(row, c)], c)[0] for c in (prompt_field, "ref_prompt"))
    correct, wrong, ref_correct = (_answers(row, c) for c in ("correct", "wrong", "ref_correct"))
    if len(correct) < 2 or len(ref_correct) > 1:
        raise ValueError("give two or more answers as 'correct', and just one as 'ref_correct'")
    if len(wrong) < _FEWEST_WRONG:
        raise ValueError("give three or more answers as 'wrong', as a list or with | between them")
    right = {_key(answer) for answer in (*correct, *ref_correct)}
    if both := [answer for answer in wrong if _key(answer) in right]:
        raise ValueError(f"'{both[0][:40]}' is listed as right and as wrong. Remove one")
    if _key(prompt) == _key(ref_prompt):
        raise ValueError("'ref_prompt' repeats the prompt. Narrow it to one answer")
    return AnswerSet(prompt, correct, wrong, ref_prompt, ref_correct[0])


def read(given: Input) -> Iterator[tuple[AnswerSet, dict[str, Any]]]:
    """Yields each set with its place. A bad row is an error, as these files are small."""
    location, extractor, seen = given.file, given.extractor, set()
    for number, row in enumerate(given.raw_rows()):
        try:
            answers = _answer_set(row.value, extractor.shape.field)
            if text_id(answers.prompt) in seen:
                raise ValueError("an earlier row has the same prompt. Merge the two")
        except ValueError as error:
            raise InputError(f"{place_of(location.name, row.line, number)}: {error}.") from None
        seen.add(text_id(answers.prompt))
        id = fields.get(row.value, given.id_field) if given.id_field else None
        place = {"source": location.source.label, "file": location.name, "row": number}
        yield answers, place | {"source_id": None if id is None else repaired(str(id))}
