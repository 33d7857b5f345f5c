"""Reads candidate pools as cases, whose chosen replies are the candidates known to be right."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from rewardsmith.errors import InputError
from rewardsmith.models.protocols import as_dicts
from rewardsmith.release.splits import opening
from rewardsmith.schemas.evaluation import Case, Key, Outcome
from rewardsmith.schemas.records import transcript
from rewardsmith.schemas.source import Given, Source
from rewardsmith.scoring.benchmarks import rows, sampling
from rewardsmith.scoring.benchmarks.conversations import Asked, asked_in
from rewardsmith.scoring.benchmarks.read import digest_of
from rewardsmith.scoring.benchmarks.rows import Row, quote, refuse_respellings
from rewardsmith.scoring.scorers import supplied
from rewardsmith.sources import fields, marks
from rewardsmith.sources.chats import NotAChat
from rewardsmith.text.hashing import text_id
from rewardsmith.verifiers.maths.answers import check_answer

T = TypeVar("T")
PROMPT = ("prompt", "question", "problem", "instruction")
_SEVERAL = ("candidates", "responses", "completions", "solutions", "outputs", "generations")
_SINGLE = ("candidate", "response", "completion", "output")
_TEXT = ("text", "solution", "content", *_SINGLE)
_CORRECT = ("correct", "is_correct", "labels", "label")
GOLD = ("gold", "ground_truth", "answer", "target")


class _Candidate(NamedTuple):
    text: str
    flag: bool | None = None
    gold: str | None = None
    """To check it against, if it came with no flag."""

    def is_right(self) -> bool | None:
        return self.flag if self.gold is None else check_answer(self.gold, self.text)


@dataclass(frozen=True)
class _Pool:
    where: str
    task: str
    id: str
    asked: Asked
    candidates: list[_Candidate]

    def case(self, right: Iterable[int], wrong: Iterable[int]) -> Case:
        """Makes a case of the candidates at these places."""
        texts = [candidate.text for candidate in self.candidates]
        return Case(
            subset=self.task,
            id=self.id,
            prompt=self.asked.prompt,
            history=self.asked.history,
            chosen=_at(texts, right),
            rejected=_at(texts, wrong),
            cluster=text_id(opening(*self.asked)),
        )


@dataclass(frozen=True)
class Pools:
    """The pools that can be scored."""

    cases: list[Case]
    """Sorted by key. A case's subset is its task, and either of its sides may be empty."""
    notes: list[str]
    _as_given: Mapping[Key, Case]
    """Every pool that was read, with its candidates in the user's order."""
    _places: Mapping[Key, list[int]]
    """Where each of a case's replies stood in that order."""

    @property
    def digest(self) -> str:
        return digest_of(self.cases)

    def supplied(self, scores: Given) -> list[Outcome]:
        """Reads an outcome for each case, from scores in the order of the user's candidates."""
        source, given = Source.parse(scores), [self._as_given[case.key] for case in self.cases]
        outcomes = []
        for found in supplied.read(source, given, self._as_given).outcomes:
            if found.trials:
                raise InputError(f"{source.path} holds rankings. Give a score for each candidate.")
            at = partial(_at, places=self._places[found.key])
            outcomes.append(
                replace(
                    found, scores=at(found.scores), failures=at(found.failures), read=at(found.read)
                )
            )
        return outcomes

    def as_lines(self) -> bytes:
        """Returns a pools file with the candidates in the order of `Case.replies`."""
        return _lines(
            {
                "task": case.subset,
                "id": case.id,
                "prompt": case.prompt,
                "candidates": case.replies,
                "correct": [True] * len(case.chosen) + [False] * len(case.rejected),
            }
            | ({"history": as_dicts(case.history)} if case.history else {})
            for case in self.cases
        )


def score_lines(outcomes: Iterable[Outcome]) -> bytes:
    """Returns the file that `supplied` reads back for the pools of `as_lines`."""
    return _lines(
        {"task": outcome.subset, "id": outcome.id, "scores": outcome.scores}
        | ({"failures": outcome.failures} if outcome.failures else {})
        | ({"read": outcome.read} if outcome.read else {})
        for outcome in outcomes
    )


def read(places: Sequence[Given], *, limit: int | None = None, seed: int = 0) -> Pools:
    """Reads pools and checks their candidates. `limit` counts prompts, spread over the tasks."""
    sources = [Source.parse(place) for place in places]
    found: dict[Key, _Pool] = {}
    for pool in chain.from_iterable(map(_pools_in, sources)):
        if (first := found.setdefault(("default", pool.task, pool.id), pool)) is not pool:
            raise InputError(
                f"{pool.where}: task {pool.task} has the id {quote(pool.id)} already, at "
                f"{first.where}. Give each prompt its own id, or each file its own task."
            )
    as_given = {key: pool.case((), range(len(pool.candidates))) for key, pool in found.items()}
    refuse_respellings("task", ((pool.task, pool.where) for pool in found.values()))
    kept, sample = sampling.sample({k: case.cluster for k, case in as_given.items()}, limit, seed)
    cases, orders = [], {}
    unknown, small = Counter[str](), Counter[str]()
    for key in sorted(kept):
        pool = found[key]
        verdicts = [candidate.is_right() for candidate in pool.candidates]
        right, wrong = ([i for i, v in enumerate(verdicts) if v is side] for side in (True, False))
        unknown[pool.task] += verdicts.count(None)
        if len(right + wrong) < 2:
            small[pool.task] += 1
        else:
            orders[key] = right + wrong
            cases.append(pool.case(right, wrong))
    if not cases:
        raise InputError(
            f"No prompt in {', '.join(s.path for s in sources)} has two candidates that are known "
            "to be right or wrong. Check the flags or gold answers. If each file holds one "
            "candidate for a prompt, name their folder."
        )
    notes = [f"Pools: a{sample[1:]}"] if sample else []
    for counts, what in (
        (+unknown, "Candidates left out, as they are null or not known to be right or wrong"),
        (small, "Prompts left out, as they have fewer than two candidates"),
    ):
        if counts:
            notes.append(f"{what}: {', '.join(f'{n:,} of {task}' for task, n in counts.items())}.")
    return Pools(cases, notes, as_given, orders)


def _pools_in(source: Source) -> Iterator[_Pool]:
    """Yields the pools. Rows that hold one candidate each are gathered by task and prompt."""
    gathered: dict[tuple[str, str], _Pool] = {}
    for number, row in enumerate(rows.read(source)):
        task = row.label("task", "subset") or source.label
        asked = asked_in(row, _names(source.field, PROMPT))
        candidates, is_pool = _candidates(row, source)
        id = row.label(*_names(source.id_field, ("id",)))
        pool = _Pool(row.where, task, id or str(number if is_pool else len(gathered)), asked, [])
        if not is_pool:
            pool = gathered.setdefault((task, text_id(transcript(*asked))), pool)
        pool.candidates.extend(candidates)
        if is_pool:
            yield pool
    yield from gathered.values()


def _names(given: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return (given,) if given else usual


def _candidates(row: Row, source: Source) -> tuple[list[_Candidate], bool]:
    """Returns a row's candidates, and whether they are all of its pool."""
    names = _names(source.response_field, (*_SEVERAL, *_SINGLE))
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
    is_pool = isinstance(given, list)
    listed = given if is_pool else [given]
    if flags is None or flags == "":
        flags = [None] * len(listed)
    flags = flags if isinstance(flags, list) else [flags]
    if len(flags) != len(listed):
        raise row.error(f"{len(listed)} candidates have {len(flags)} flags. Write one for each.")
    pairs = zip(listed, flags, strict=True)
    return [_candidate(row, candidate, flag, source) for candidate, flag in pairs], is_pool


def _candidate(row: Row, given: Any, flag: Any, source: Source) -> _Candidate:
    flag_names = _names(source.label_field, _CORRECT)
    has_flag = row.has(*flag_names)
    if isinstance(given, dict):
        inner = Row(row.where, given)
        given = inner.get(*_TEXT) if inner.has(*_TEXT) else inner.need(*_TEXT)
        if inner.has(*flag_names):
            has_flag, flag = True, inner.get(*flag_names)
    if given is None:  # a generation that failed
        return _Candidate("")
    text = row.text(given, "a candidate")
    try:
        label = marks.label_of([flag], source)
    except NotAChat as error:
        raise row.error(f"{error}. Correct it.") from None
    if label != "unknown":
        return _Candidate(text, label == "right")
    gold = row.gold(*_names(source.gold_field, GOLD))
    if gold is None and not has_flag:
        raise row.error(
            f"nothing says which candidates are right. Add '{flag_names[0]}' with true or false "
            "for each, or 'gold' with the answer, or name a column as in FILE#label_field=NAME."
        )
    return _Candidate(text, gold=gold)


def _at(values: Sequence[T], places: Iterable[int]) -> tuple[T, ...]:
    return tuple(values[place] for place in places) if values else ()


def _lines(lines: Iterable[Mapping[str, object]]) -> bytes:
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()
