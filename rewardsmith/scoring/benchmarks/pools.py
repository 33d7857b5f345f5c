"""Reads candidate pools of known correctness, as cases whose right candidates are the chosen ones."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

from rewardsmith.errors import InputError
from rewardsmith.schemas.evaluation import Case, Key, Outcome
from rewardsmith.schemas.source import Given, Source
from rewardsmith.scoring.benchmarks import sampling
from rewardsmith.scoring.benchmarks.pool_shapes import Candidate, Pool, pools_in
from rewardsmith.scoring.benchmarks.read import digest_of
from rewardsmith.scoring.benchmarks.rows import quote, refuse_respellings
from rewardsmith.scoring.scorers import supplied
from rewardsmith.text.hashing import text_id
from rewardsmith.verifiers.maths.answers import check_answer

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Pools:
    cases: list[Case]
    """Sorted by key. A case's subset is its task, and either of its sides may be empty."""
    digest: str
    notes: tuple[str, ...]
    _as_given: Mapping[Key, Case]
    """Every pool that was read, with its candidates in the user's order."""
    _places: Mapping[Key, list[int]]
    """Where each of a case's replies stood in that order."""

    def supplied(self, scores: Given) -> list[Outcome]:
        """Reads an outcome for each case, from scores in the order of the user's candidates."""
        source, given = Source.parse(scores), [self._as_given[case.key] for case in self.cases]
        outcomes = supplied.read(source, given, self._as_given).outcomes
        if any(outcome.trials for outcome in outcomes):
            raise InputError(f"{source.path} holds rankings. Give a score for each candidate.")
        return [
            replace(
                outcome,
                scores=_at(outcome.scores, self._places[outcome.key]),
                failures=_at(outcome.failures, self._places[outcome.key]),
                read=_at(outcome.read, self._places[outcome.key]),
            )
            for outcome in outcomes
        ]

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
            for case in self.cases
        )


def score_lines(outcomes: Iterable[Outcome]) -> bytes:
    """Returns the file that `supplied` reads back for the pools of `as_lines`."""
    return _lines(
        {"task": one.subset, "id": one.id, "scores": one.scores}
        | ({"failures": one.failures} if one.failures else {})
        | ({"read": one.read} if one.read else {})
        for one in outcomes
    )


def read(places: Sequence[Given], *, limit: int | None = None, seed: int = 0) -> Pools:
    """Reads pools and checks their candidates. `limit` counts prompts, spread over the tasks."""
    sources = [Source.parse(place) for place in places]
    found: dict[Key, Pool] = {}
    as_given = {}
    for pool in chain.from_iterable(map(pools_in, sources)):
        case = Case(
            subset=pool.task,
            id=pool.id,
            prompt=pool.prompt,
            chosen=(),
            rejected=tuple(candidate.text for candidate in pool.candidates),
            cluster=text_id(pool.prompt),
        )
        if case.key in found:
            raise InputError(
                f"{pool.where}: task {pool.task} has the id {quote(pool.id)} already, at "
                f"{found[case.key].where}. Give each prompt its own id, or each file its own task."
            )
        found[case.key], as_given[case.key] = pool, case
    refuse_respellings("task", ((pool.task, pool.where) for pool in found.values()))
    kept, sample = sampling.sample({k: case.cluster for k, case in as_given.items()}, limit, seed)
    cases, orders = [], {}
    unknown, small = Counter[str](), Counter[str]()
    for key in sorted(kept):
        case, verdicts = as_given[key], list(map(_is_right, found[key].candidates))
        right, wrong = ([i for i, v in enumerate(verdicts) if v is side] for side in (True, False))
        unknown[case.subset] += verdicts.count(None)
        if len(right + wrong) < 2:
            small[case.subset] += 1
            continue
        orders[key] = right + wrong
        texts = case.rejected
        cases.append(replace(case, chosen=_at(texts, right), rejected=_at(texts, wrong)))
    if not cases:
        raise InputError(
            f"No prompt in {', '.join(source.path for source in sources)} has two candidates that are known "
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
    return Pools(
        cases=cases,
        digest=digest_of(cases),
        notes=tuple(notes),
        _as_given=as_given,
        _places=orders,
    )


def _is_right(candidate: Candidate) -> bool | None:
    gold = candidate.gold
    return candidate.is_right if gold is None else check_answer(gold, candidate.text)


def _at(values: Sequence[T], places: Iterable[int]) -> tuple[T, ...]:
    return tuple(values[place] for place in places) if values else ()


def _lines(rows: Iterable[Mapping[str, object]]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
