"""From the rows of a user's file to prompts with their candidates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rewardsmith.schemas.source import Source
from rewardsmith.scoring.benchmarks import rows
from rewardsmith.scoring.benchmarks.rows import Row, quote
from rewardsmith.scoring.benchmarks.shapes import prompt_in
from rewardsmith.sources import fields, replies
from rewardsmith.sources.chats import NotAChat
from rewardsmith.text.hashing import text_id

_PROMPT = ("prompt", "question", "problem", "instruction")
_SEVERAL = ("candidates", "responses", "completions", "solutions", "outputs", "generations")
_ONE = ("candidate", "response", "completion", "output")
_TEXT = ("text", "solution", "content", *_ONE)
_CORRECT = ("correct", "is_correct", "labels", "label")
_GOLD = ("gold", "ground_truth", "answer", "target")


@dataclass(frozen=True)
class Candidate:
    text: str
    is_right: bool | None
    gold: str | None
    """To check it against, if it came with no flag."""


@dataclass(frozen=True)
class Pool:
    where: str
    task: str
    id: str
    prompt: str
    candidates: list[Candidate]


def pools_in(source: Source) -> Iterator[Pool]:
    """Rows that hold one candidate each are gathered by task and prompt."""
    gathered: dict[tuple[str, str], Pool] = {}
    for number, row in enumerate(rows.read(source)):
        task = row.label("task", "subset") or source.label
        prompt = prompt_in(row, row.need(*_names(source.field, _PROMPT)))
        candidates, is_whole = _candidates(row, source)
        id = row.label(*_names(source.id_field, ("id",)))
        pool = Pool(row.where, task, id or str(number if is_whole else len(gathered)), prompt, [])
        if not is_whole:
            pool = gathered.setdefault((task, text_id(prompt)), pool)
        pool.candidates.extend(candidates)
        if is_whole:
            yield pool
    yield from gathered.values()


def _names(given: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return (given,) if given else usual


def _candidates(row: Row, source: Source) -> tuple[list[Candidate], bool]:
    """A row's candidates, and whether they are a whole pool."""
    names = _names(source.response_field, (*_SEVERAL, *_ONE))
    # GSM8K's model solutions have a column for each model, with `solution` and `is_correct`.
    by_model = [
        cell
        for cell in map(fields.decoded, row.cells.values())
        if isinstance(cell, dict) and fields.first_key(cell, _CORRECT)
    ]
    given = row.get(*names) if row.has(*names) else by_model or row.need(*names)
    flags = fields.decoded(row.get(*_names(source.label_field, _CORRECT)))
    if row.has(*_SEVERAL) or isinstance(flags, list):  # a single reply may itself be JSON
        given = fields.decoded(given)
        if not isinstance(given, list):
            raise row.error(f"the candidates are {quote(given)}. Write a JSON list of texts.")
    is_whole = isinstance(given, list)
    listed = given if is_whole else [given]
    if flags is None or flags == "":
        flags = [None] * len(listed)
    flags = flags if isinstance(flags, list) else [flags]
    if len(flags) != len(listed):
        raise row.error(f"{len(listed)} candidates have {len(flags)} flags. Write one for each.")
    pairs = zip(listed, flags, strict=True)
    return [_candidate(row, one, flag, source) for one, flag in pairs], is_whole


def _candidate(row: Row, given: Any, flag: Any, source: Source) -> Candidate:
    flag_names = _names(source.label_field, _CORRECT)
    has_flag = row.has(*flag_names)
    if isinstance(given, dict):
        own = Row(row.where, given)
        given = own.get(*_TEXT) if own.has(*_TEXT) else own.need(*_TEXT)
        if own.has(*flag_names):
            has_flag, flag = True, own.get(*flag_names)
    if given is None:  # a generation that failed
        return Candidate("", None, None)
    text = row.text(given, "a candidate")
    try:
        label = replies.label_of([str(flag).strip().lower()], source)
    except NotAChat as error:
        raise row.error(f"{error}. Correct it.") from None
    if label != "unknown":
        return Candidate(text, label == "right", None)
    gold = row.gold(*_names(source.gold_field, _GOLD))
    if gold is None and not has_flag:
        raise row.error(
            f"nothing says which candidates are right. Add '{flag_names[0]}' with true or false "
            "for each, or 'gold' with the answer, or name a column as in FILE#label_field=NAME."
        )
    return Candidate(text, None, gold)
