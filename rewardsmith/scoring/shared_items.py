"""Finds the items that several scorers have in common, and marks their scores on them."""

from collections.abc import Sequence
from dataclasses import replace

from rewardsmith.errors import InputError
from rewardsmith.schemas.evaluation import Case, Key, Rule
from rewardsmith.scoring.contenders import Contender
from rewardsmith.scoring.reports import wording
from rewardsmith.scoring.statistics import credit
from rewardsmith.scoring.statistics.credit import Marked


def _texts(case: Case | None) -> object:
    return case and (case.history, case.prompt, case.chosen, case.rejected)


def _has_evidence(case: Case) -> bool:
    """One folder may have read the same texts from a file that lacks the evidence's columns."""
    return case.site is not None and case.site.evidence_distance is not None


def _merged(first: Case, second: Case) -> Case:
    """Joins two copies of an item, of which only one may record its evidence or its source."""
    fuller, source = max(first, second, key=_has_evidence), first.source or second.source
    return fuller if fuller.source == source else replace(fuller, source=source)


def _described(run: Contender) -> str:
    benchmark = run.benchmark
    return f"{run.title} has {benchmark.items:,} items of {wording.benchmark(benchmark)}"


def mark(evaluated: Sequence[Contender], rule: Rule, common: bool) -> list[list[Marked]]:
    """Marks each scorer's scores on the items that all have."""
    shared: dict[Key, Case] = {}
    scored = []
    for run in evaluated:
        cases, outcomes = run.load()
        shared = shared or {case.key: case for case in cases}
        same = [case for case in cases if _texts(case) == _texts(shared.get(case.key))]
        both = f"{_described(evaluated[0])}, and {_described(run)}."
        if not same:
            raise InputError(
                f"{both} No item is common to all. Score all on the same benchmark and sample."
            )
        if not (common or len(same) == len(shared) == len(cases)):
            raise InputError(
                f"{both} Only {len(same):,} have the same ids and texts. Add --common to compare "
                "on those."
            )
        shared = {case.key: _merged(shared[case.key], case) for case in same}
        scored.append(outcomes)
    kept = ([outcome for outcome in outcomes if outcome.key in shared] for outcomes in scored)
    return [credit.mark(list(shared.values()), outcomes, rule) for outcomes in kept]
