"""Reads a table that holds many scorers' recorded scores or verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rewardsmith.errors import InputError
from rewardsmith.schemas.evaluation import Case, Key, Outcome, Rule
from rewardsmith.schemas.results import Benchmark, ScorerRecord
from rewardsmith.schemas.source import Source
from rewardsmith.scoring.benchmarks import rows
from rewardsmith.scoring.benchmarks.adapters.rewardbench import subset_of
from rewardsmith.scoring.benchmarks.read import Bench, digest_of
from rewardsmith.scoring.benchmarks.rows import Row, quote, refuse_respellings
from rewardsmith.scoring.benchmarks.shapes import REPEAT, cluster_of, source_of
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.scorers import score_lines, supplied
from rewardsmith.scoring.statistics import ties
from rewardsmith.text.hashing import text_id

_SCORER = ("scorer", "judge", "reward_model")
_PROMPT = ("prompt", "problem", "question", "instruction")
_NO_BENCHMARK = (
    "Overall is the mean of the table's subsets. For a benchmark with a metric of its own, such as "
    "JudgeBench, add --benchmark."
)


class Recording(NamedTuple):
    """One scorer's part of a table."""

    scorer: ScorerRecord
    benchmark: Benchmark
    rule: Rule
    cases: list[Case]
    outcomes: list[Outcome]


def read(source: Source, bench: Bench | None) -> tuple[list[Recording], list[str]]:
    """Returns each scorer's recording, and warnings. With no benchmark, replies have no text."""
    listed = list(rows.read(source, *_SCORER, *supplied.COLUMNS))
    names = [_scorer_of(row, source) for row in listed]
    if any(names) and not all(names):
        raise listed[names.index("")].error("it names no scorer, and other rows do. Add one.")
    named = [(name or source.label, row) for name, row in zip(names, listed, strict=True)]
    refuse_respellings("scorer", ((name, row.where) for name, row in named))
    refuse_respellings("subset", ((subset_of(row) or "all", row.where) for row in listed))
    recordings, stepwise = [], []
    for name, pairs in grouped(named, lambda pair: pair[0]).items():
        lines = [row for _, row in pairs]
        if any(map(score_lines.has_steps, lines)):
            stepwise.append(name)
        else:
            recordings.append(_recording(name, lines, source, bench))
    notes = [] if bench else [_NO_BENCHMARK]
    if not stepwise:
        return recordings, notes
    cause = (
        f"{', '.join(stepwise)} gave a reply several scores, as for its steps. "
        "Write one number for each reply, such as the least of them."
    )
    if not recordings:
        raise InputError(f"{source.label}: {cause}")
    return recordings, [f"Some scorers are left out: {cause}", *notes]


def _scorer_of(row: Row, source: Source) -> str:
    """Names a row's scorer. One judge under two prompting strategies is two scorers."""
    if source.model_field:
        for column in (columns := source.model_field.split("|")):
            row.need(column)
        return " ".join(row.label(column) or "" for column in columns)
    return " ".join(filter(None, [row.label(*_SCORER), row.label("strategy")]))


def _recording(name: str, lines: Sequence[Row], source: Source, bench: Bench | None) -> Recording:
    if bench:
        cases, outcomes, _ = supplied.join(lines, source, bench.cases, bench.others, True)
        about, rule = bench.with_only(cases).about, bench.rule
    else:
        cases, outcomes = map(list, zip(*_without_texts(lines, source), strict=True))
        has_ties = any(ties.is_ties(case.subset) for case in cases)
        rule = "rewardbench2" if has_ties else "strict"
        about = Benchmark(
            name=source.label, location=str(source.path), digest=digest_of(cases), items=len(cases)
        )
    return Recording(supplied.record(name, outcomes), about, rule, cases, outcomes)


def _without_texts(lines: Sequence[Row], source: Source) -> Iterator[tuple[Case, Outcome]]:
    """Makes each row's item from its id or its prompt. A prompt may have several items."""
    seen: dict[Key, str] = {}
    uses = Counter[tuple[str, str]]()
    for row in score_lines.in_their_form(lines):
        subset, id = subset_of(row) or "all", supplied.id_of(row, source)
        prompt = row.label(*([source.field] if source.field else _PROMPT)) or ""
        if id is None and not prompt:
            raise row.error("it has no 'id' and no 'prompt'. Add one, or name it with id_field.")
        if id is None:
            uses[subset, prompt] += 1
            id = f"{text_id(prompt)}{REPEAT}{uses[subset, prompt]}"
        recorded, chosen = score_lines.read(row, True), score_lines.count_chosen(row)
        if not 0 < chosen < len(recorded.scores):
            raise row.error("it needs scores for a chosen and a rejected reply. Add them.")
        is_tied = id.startswith("tied:") if ties.is_ties(subset) else False
        if (chosen > 1) != is_tied or row.label("config") not in (None, "default"):
            raise row.error(
                "this item cannot be scored without its benchmark, since it is a needle, or not "
                "one chosen reply against the rest. Add --benchmark, or for Ties 'num_correct'."
            )
        case = Case(
            subset=subset,
            id=id,
            prompt=prompt,
            chosen=("",) * chosen,
            rejected=("",) * (len(recorded.scores) - chosen),
            cluster=cluster_of(subset, id, prompt or f"{subset} {id}"),
            source=source_of(row),
        )
        if (first := seen.setdefault(case.key, row.where)) != row.where:
            raise row.error(
                f"{quote(id)} has scores from this scorer already, at {first}. Keep one row, or "
                "name the columns that tell scorers apart, as in #model_field=judge|prompt."
            )
        yield case, supplied.outcome(row, case, recorded)
