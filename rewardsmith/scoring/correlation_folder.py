"""What `correlate` reads and writes. `correlation.json` goes last, so a folder with it is whole."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rewardsmith.errors import InputError
from rewardsmith.release.reader import Place
from rewardsmith.schemas.correlation import Correlation, Downstream, Estimate, Model, Task
from rewardsmith.schemas.evaluation import Key, Outcome
from rewardsmith.schemas.results import Results
from rewardsmith.scoring import folder
from rewardsmith.scoring.benchmarks import ppo_table
from rewardsmith.scoring.benchmarks.pools import Pools, score_lines
from rewardsmith.scoring.reports import correlation as correlation_report
from rewardsmith.scoring.statistics import best_of_n, correlation
from rewardsmith.storage import files
from rewardsmith.storage.outputs import Outputs
from rewardsmith.text.hashing import digest

CORRELATION, REPORT, POOLS, SCORES = "correlation.json", "report.html", "pools.jsonl", "pool-scores"
_FEW_PROMPTS = 30


@dataclass(frozen=True)
class Entry:
    folder: str
    results: Results


@dataclass(frozen=True)
class Study:
    out: str
    entries: dict[str, Entry]
    """By the model's name: its scorer's, or its folder's if several scorers have one name."""
    ppo: list[Downstream]
    notes: list[str]


def _told_from_result(url: str) -> list[str]:
    stored = files.read_json_or_none(files.join(url, CORRELATION))
    if not (isinstance(stored, dict) and {"pools_digest", "models"} <= stored.keys()):
        return []
    pooled = [POOLS, *map(_scores_file, stored["models"])] if stored["pools_digest"] else []
    return [CORRELATION, REPORT, *pooled]


def _outputs(url: str) -> Outputs:
    return Outputs(url, "correlate", _told_from_result)


def prepare(
    folders: Sequence[Place], out: Place, *, ppo: Place | None = None, inputs: Iterable[Place] = ()
) -> Study:
    """Every check that needs no pool scores, so that a mistake costs no model's time."""
    entries = [Entry(os.fspath(place), folder.read_results(place)) for place in folders]
    _check(entries)
    url = files.absolute(out)
    with files.checking_address(os.fspath(out)):
        system, path = files.filesystem(url)
        if system.isfile(path):
            raise InputError(f"{os.fspath(out)} is a file. Give a folder as --out.")
    named = _named(entries)
    _outputs(url).check([REPORT, POOLS, CORRELATION, *map(_scores_file, named)])
    for place in inputs:
        if files.absolute(place).removeprefix(f"{url}/").partition("/")[0] in (POOLS, SCORES):
            raise InputError(f"{place} would be replaced by the results. Give another --out.")
    known = {
        name: (entry.results.scorer.name, files.absolute(entry.folder), entry.folder.rstrip("/"))
        for name, entry in named.items()
    }
    return Study(url, named, *(ppo_table.read(ppo, known) if ppo else ([], [])))


def write(
    study: Study,
    pools: Pools | None = None,
    outcomes: Mapping[str, Sequence[Outcome]] | None = None,
    *,
    seed: int = 0,
) -> Correlation:
    """`outcomes` has, by the model's name, one for each pool. A model may be missing from it."""
    scored = _by_key(study, pools, outcomes or {})
    if not scored and not study.ppo:
        raise InputError("There is nothing to correlate the scores with. Give --pools or --ppo.")
    tasks, means = best_of_n.measure(pools.cases, scored, seed) if pools and scored else ({}, {})
    models = {name: _model(name, entry, means.get(name)) for name, entry in study.entries.items()}
    relations = [correlation.relate(one, models) for one in _downstream(tasks, means) + study.ppo]
    notes = [*(pools.notes if pools else ()), *study.notes]
    if pools and (absent := [name for name in models if name not in scored]):
        notes.append(f"Models with no scores for the pools: {', '.join(absent)}.")
    first = next(iter(study.entries.values())).results
    result = Correlation(
        benchmark=first.benchmark,
        rule=first.rule,
        seed=seed,
        pools_digest=pools.digest if pools and scored else None,
        models=models,
        tasks=tasks,
        relations=relations,
        warnings=correlation.warnings(relations) + _warnings(study, tasks),
        notes=notes,
    )
    contents = {_scores_file(name): score_lines(own.values()) for name, own in scored.items()}
    if pools and scored:
        contents[POOLS] = pools.as_lines()
    contents[REPORT] = correlation_report.render(result)
    with _outputs(study.out).replacing([*contents, CORRELATION], keep_others=True):
        for name, content in contents.items():
            files.write_bytes(files.join(study.out, name), content)
        files.write_json(files.join(study.out, CORRELATION), result.model_dump(mode="json"))
    return result


def _check(entries: Sequence[Entry]) -> None:
    if not entries:
        raise InputError("Name the folders that `rewardsmith eval` wrote, one for each model.")
    first, seen = entries[0], dict[tuple[str, str], str]()
    for entry in entries:
        results, both = entry.results, f"{first.folder} and {entry.folder}"
        if results.benchmark.digest != first.results.benchmark.digest:
            raise InputError(
                f"{both} scored different items. Run `rewardsmith eval` on one benchmark, with "
                "the same split, subsets, limit and seed."
            )
        if results.rule != first.results.rule:
            raise InputError(f"{both} used different rules for a tie. Score both with one.")
        if results.overall is None:
            raise InputError(f"{entry.folder} has only control pairs. Score a whole benchmark.")
        if (same := (results.scorer.digest, results.scores_digest)) in seen:
            raise InputError(
                f"{seen[same]} and {entry.folder} hold the same scorer, which "
                "would count twice. Leave one out."
            )
        seen[same] = entry.folder


def _named(entries: Sequence[Entry]) -> dict[str, Entry]:
    names = [entry.results.scorer.name for entry in entries]
    for other in (lambda place: files.basename(files.absolute(place)), files.absolute):
        counts = Counter(names)
        pairs = zip(names, entries, strict=True)
        names = [name if counts[name] == 1 else other(entry.folder) for name, entry in pairs]
    return dict(zip(names, entries, strict=True))


def _by_key(
    study: Study, pools: Pools | None, outcomes: Mapping[str, Sequence[Outcome]]
) -> dict[str, dict[Key, Outcome]]:
    if strangers := outcomes.keys() - study.entries.keys():
        raise InputError(
            f"No folder holds the model '{min(strangers)}'. Use one of: {', '.join(study.entries)}."
        )
    wanted = {case.key: len(case.replies) for case in pools.cases} if pools else {}
    scored = {}
    for name in filter(outcomes.__contains__, study.entries):
        own = {outcome.key: outcome for outcome in outcomes[name]}
        if not own or {key: len(one.scores) for key, one in own.items()} != wanted:
            raise InputError(f"The scores of {name} are not for these pools. Score them again.")
        scored[name] = {key: own[key] for key in wanted}
    return scored


def _scores_file(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", name)[-80:].strip("-.")
    # Names may differ only in what a file system drops, letter case included.
    return f"{SCORES}/{plain or 'model'}-{digest(name)[:6]}.jsonl"


def _model(name: str, entry: Entry, mean: Estimate | None) -> Model:
    return Model(
        folder=entry.folder,
        scorer=entry.results.scorer,
        overall=Estimate.model_validate(entry.results.overall, from_attributes=True),
        subsets={subset: found.score for subset, found in entry.results.subsets.items()},
        best_of_n=mean,
        pool_scores=_scores_file(name) if mean else None,
    )


def _downstream(tasks: Mapping[str, Task], means: Mapping[str, Estimate]) -> list[Downstream]:
    values: dict[str | None, dict[str, float]] = {}
    if len(tasks) > 1:
        values[None] = {model: mean.score for model, mean in means.items()}
    for name, task in tasks.items():
        values[name] = {model: curve.accuracy[-1].score for model, curve in task.curves.items()}
    return [Downstream(kind="best_of_n", name=name, values=own) for name, own in values.items()]


def _warnings(study: Study, tasks: Mapping[str, Task]) -> list[str]:
    found = []
    for name, entry in study.entries.items():
        if (overall := entry.results.overall) and overall.unscored:
            found.append(
                f"{name} lacks a verdict for {overall.unscored:,} of {overall.items:,} items of "
                "the benchmark, which lowers its score."
            )
    for name, task in tasks.items():
        if task.prompts < _FEW_PROMPTS:
            found.append(f"{name} has only {task.prompts} prompts, so its intervals are rough.")
        if not task.oracle.gain.score:
            found.append(f"No pool of {name} has both right and wrong candidates to tell apart.")
        for model, curve in task.curves.items():
            among = f"of {task.candidates:,} candidates of {name}"
            if curve.unscored:
                found.append(
                    f"{model} has no score for {curve.unscored:,} {among}. They rank last."
                )
            if curve.cut:
                found.append(f"{model} was given only the start of {curve.cut:,} {among}.")
    return found
