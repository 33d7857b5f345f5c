"""Writes and reads the folder of an evaluation."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from rewardsmith.errors import InputError, first_line
from rewardsmith.release.layout import HISTORY
from rewardsmith.release.reader import Place
from rewardsmith.schemas import arrow
from rewardsmith.schemas.evaluation import Case, Outcome, Rule
from rewardsmith.schemas.judge_calls import EvalCall
from rewardsmith.schemas.manifest import BaselineRecord
from rewardsmith.schemas.results import FORMAT_VERSION, Benchmark, Results, ScorerRecord
from rewardsmith.schemas.settings import describe
from rewardsmith.schemas.source import Source
from rewardsmith.scoring.reports import cautions, pages, wording
from rewardsmith.scoring.reports.needles import picture
from rewardsmith.scoring.statistics import blind, credit, metrics, needles
from rewardsmith.storage import files
from rewardsmith.storage.outputs import OutputFolder
from rewardsmith.text.hashing import digest

RESULTS, SCORES, CASES = "results.json", "scores.jsonl", "cases.parquet"
CALLS, REPORT, HEAT_MAP = "calls.parquet", "report.html", "needles.png"
FILES = (CASES, SCORES, CALLS, HEAT_MAP, REPORT, RESULTS)
_EARLIER = "earlier"

_OUTCOME = TypeAdapter(Outcome)
_ROWS_AT_ONCE = 256  # a needle pair can hold 100 kB of text
_AGAIN = "Remove what is left of it, and run `rewardsmith eval` with this folder as --out."


def _columns(url: str) -> set[str]:
    with suppress(OSError, pa.ArrowException), files.open_read(url) as file:
        return set(pq.read_schema(file).names)
    return set()


def _unlisted(url: str, stored: dict[str, Any]) -> list[str]:
    """Names an evaluation's files. The cases come first, so they also tell a killed run."""
    if "scores_digest" in stored:
        scores = files.join(url, SCORES)
        is_edited = files.exists(scores) and files.sha256(scores) != stored["scores_digest"]
        absent = {SCORES if is_edited else None, None if stored.get("needles") else HEAT_MAP}
        if _columns(files.join(url, CALLS)) != {*arrow.schema_of(EvalCall).names}:
            absent.add(CALLS)
        return [name for name in FILES if name not in absent]
    columns = {*_columns(files.join(url, CASES)), HISTORY, "source"}  # older folders lack these
    return [CASES, SCORES] if columns == {*arrow.schema_of(Case).names} else []


def outputs(out: Place) -> OutputFolder:
    return OutputFolder(files.absolute(out), "eval", RESULTS, _unlisted)


def _lines(outcomes: Sequence[Outcome]) -> bytes:
    """Returns `scores.jsonl`. Defaults are left out, so that plain scores keep the plain shape."""
    return b"".join(_OUTCOME.dump_json(line, exclude_defaults=True) + b"\n" for line in outcomes)


def write_table(record: type, rows: Sequence[Any], url: str) -> None:
    options = {"compression": "zstd", "use_dictionary": False, "write_page_checksum": True}
    with (
        files.open_write(url) as file,
        pq.ParquetWriter(file, arrow.schema_of(record), **options) as writer,
    ):
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            writer.write_table(arrow.to_table(record, rows[start : start + _ROWS_AT_ONCE]))


def write(
    out: Place,
    cases: Sequence[Case],
    outcomes: Sequence[Outcome],
    *,
    scorer: ScorerRecord,
    benchmark: Benchmark,
    rule: Rule,
    seed: int,
    baselines: Mapping[str, Sequence[BaselineRecord]] | None = None,
    calls: Sequence[EvalCall] = (),
) -> Results:
    """Works out every figure and writes the folder, unless it holds these very results.

    Each case needs one outcome, in any order. `baselines` are those on a release's card,
    and `calls` are a judge's.
    """
    marked, folder = credit.mark(cases, outcomes, rule), outputs(out)
    lines = _lines([row.outcome for row in marked])
    scores_digest = hashlib.sha256(lines).hexdigest()
    with suppress(InputError):
        old = read_results(out)
        inputs = old.scorer, old.benchmark, old.rule, old.seed, old.scores_digest
        has_blind = all("blind" in score.model_fields_set for score in old.subsets.values())
        needed = (REPORT, CALLS) if calls else (REPORT,)
        is_whole = has_blind and all(files.exists(folder.path(name)) for name in needed)
        if is_whole and inputs == (scorer, benchmark, rule, seed, scores_digest):
            stored, _ = read_scores(out, old)  # a folder with damaged files is written again
            if [case.source for case in stored] == [row.case.source for row in marked]:
                return old

    subsets = metrics.by_subset(marked)
    scores = {name: metrics.subset(rows, seed) for name, rows in subsets.items()}
    for name, rows in subsets.items():
        scores[name].blind = blind.best([row.case for row in rows], (baselines or {}).get(name, ()))
    results = Results(
        scorer=scorer,
        benchmark=benchmark,
        rule=rule,
        seed=seed,
        overall=metrics.overall(marked, scores, seed, benchmark.adapter),
        subsets=scores,
        sections=metrics.sections(subsets, seed, benchmark.adapter),
        needles=needles.measure(marked, seed),
        diagnostics=metrics.diagnose(marked, seed),
        scores_digest=scores_digest,
    )
    again = [call.failure for call in calls if call.attempt > 1]
    results.diagnostics.asked_again, results.diagnostics.recovered = len(again), again.count(None)
    results.warnings = cautions.of(results)
    heat_map = picture.of(results)
    folder.replace(
        {
            CASES: partial(write_table, Case, [row.case for row in marked]),
            SCORES: lines,
            CALLS: partial(write_table, EvalCall, calls) if calls else None,
            HEAT_MAP: heat_map,
            REPORT: lambda url: files.write_bytes(
                url, pages.evaluation(results, marked, heat_map, calls)
            ),
            RESULTS: results,
        }
    )
    return results


def set_aside(out: Place, scorer: ScorerRecord, benchmark: Benchmark) -> str | None:
    """Copies the results of another scorer, or on other items, to `earlier/`, and says so."""
    try:
        old = read_results(out)
    except InputError:
        return None
    if (old.scorer.digest, old.benchmark.digest) == (scorer.digest, benchmark.digest):
        return None
    label = re.sub(r"[^\w-]+", "-", old.scorer.name)[:60].strip("-")
    folder, tag = outputs(out), digest(*_identity(old), old.rule, old.seed)[:8]
    folder.check(FILES)
    copy = outputs(folder.subfolder(f"{_EARLIER}/{label}-{tag}"))
    present = (name for name in FILES if files.exists(folder.path(name)))
    copy.replace({name: partial(files.copy, folder.path(name)) for name in present})
    whose = f"{old.scorer.name} on {wording.benchmark(old.benchmark)}"
    return f"The results of {whose} are now in {copy.url}."


def _identity(results: Results) -> tuple[str, str, str]:
    return results.scorer.digest, results.benchmark.digest, results.scores_digest


def find(out: str, results: Results) -> str:
    """Returns the folder that has the scores of these results: `out`, or one in its `earlier/`."""
    earlier = files.join(out, _EARLIER)
    for place in (out, *(files.join(earlier, name) for name in files.names_in(earlier))):
        with suppress(InputError):
            if _identity(read_results(place)) == _identity(results):
                return place
    raise InputError(f"{out} no longer has the scores of {results.scorer.name}. Evaluate it again.")


def scores_in(source: Source) -> Source:
    """Narrows a source to its `scores.jsonl` if it is an eval folder."""
    with suppress(InputError):  # any other path is the reader's to explain
        if not (source.on_hub or source.path.startswith("http")) and read_results(source.path):
            return source.model_copy(update={"path": files.join(source.path, SCORES)})
    return source


def require_same_histories(scores: str, cases: Sequence[Case]) -> None:
    """Refuses an eval folder's scores if its scorer was not shown these cases' histories."""
    url = files.join(files.parent(scores), CASES)
    if not files.exists(url):
        return
    with _reading(url):
        seen = {case.key: case.history for case in arrow.from_table(Case, files.read_table(url))}
    if differing := sum(seen.get(case.key, case.history) != case.history for case in cases):
        raise InputError(
            f"The scorer of {scores} was not shown the system prompt or earlier turns that "
            f"{differing:,} of these items have. Run that scorer again."
        )


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{place} is missing. {_AGAIN}") from None
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error).splitlines()[0]}. {_AGAIN}") from None
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"{place} is damaged: {first_line(error)}. {_AGAIN}") from error


def read_results(folder: Place) -> Results:
    """Reads the figures of an eval folder."""
    url = files.join(files.absolute(folder), RESULTS)
    with files.checking_address(folder):
        if not files.exists(url):
            raise InputError(
                f"{folder} has no {RESULTS}. Name the --out of a `rewardsmith eval` that finished."
            )
    with _reading(url):
        stored = files.read_json(url)
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION:
        is_newer = isinstance(version, int) and version > FORMAT_VERSION
        raise InputError(
            f"{url} has format_version {version!r}, and this program reads {FORMAT_VERSION}. "
            + ("Upgrade rewardsmith." if is_newer else "Name the --out of a `rewardsmith eval`.")
        )
    with _reading(url):
        return Results.model_validate(stored)


def read_scores(folder: Place, results: Results) -> tuple[list[Case], list[Outcome]]:
    """Reads the cases and outcomes behind a folder's results, both in the order of their keys."""
    scores, cases = (files.join(files.absolute(folder), name) for name in (SCORES, CASES))
    with _reading(scores):
        lines = files.read_bytes(scores).splitlines()
    outcomes = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            with _reading(f"{scores}, line {number}"):
                outcomes.append(_OUTCOME.validate_python(json.loads(line)))
    outcomes.sort(key=lambda outcome: outcome.key)
    with _reading(scores):
        found = hashlib.sha256(_lines(outcomes)).hexdigest()
    if found != results.scores_digest:
        raise InputError(
            f"{scores} has changed since {RESULTS} was written. To score it as it is now, give it "
            "to `rewardsmith eval --scores` with a new --out."
        )
    with _reading(cases):
        stored = arrow.from_table(Case, files.read_table(cases))
    if [case.key for case in stored] != [outcome.key for outcome in outcomes]:
        raise InputError(f"{cases} holds other items than {SCORES}. {_AGAIN}")
    return stored, outcomes
