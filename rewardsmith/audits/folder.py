"""The audit folder. `summary.json` goes last, so a folder that has one is complete."""

import os
from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import ValidationError

from rewardsmith.audits import report, results
from rewardsmith.audits.results import SourceResult
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.summary import Summary
from rewardsmith.sources import rewrite
from rewardsmith.sources.locate import Location
from rewardsmith.storage import files
from rewardsmith.storage.outputs import Outputs
from rewardsmith.storage.work import WorkFolder

_SUMMARY, _CLEAN, _WORK = "summary.json", "clean", ".work"
_RESULTS = ("matches.parquet", "unchecked.parquet", "report.html", _SUMMARY)
_COMPANIONS = ("state.json", "dataset_info.json", "dataset_dict.json")


def _summary(out: str) -> Summary | None:
    try:
        return Summary.model_validate(files.read_json_or_none(files.join(out, _SUMMARY)))
    except ValidationError:
        return None


def _named_in_summary(out: str) -> list[str]:
    """The companions of a saved data set are not named, and lie beside or above its copies."""
    if not (summary := _summary(out)):
        return []
    copies = [s.clean_copy for s in summary.sources if s.clean_copy.startswith(f"{_CLEAN}/")]
    saved = (PurePosixPath(copy).parents[:-1][:2] for copy in copies if copy.endswith(".arrow"))
    beside = [f"{folder}/{name}" for folders in saved for folder in folders for name in _COMPANIONS]
    return [*_RESULTS, *copies, *beside]


def _outputs(out: str) -> Outputs:
    return Outputs(out, "audit", _named_in_summary)


def open_work(out: str) -> WorkFolder:
    """An audit replaces its own results, and must never take someone's files for those."""
    outputs = _outputs(out)
    with files.checking_address(out):
        is_foreign = not outputs.listed() and files.names_in(files.join(out, _CLEAN))
    outputs.check([*_RESULTS, _CLEAN] if is_foreign else _RESULTS)
    return WorkFolder.open(files.join(out, _WORK))


def is_result(out: str, url: str) -> bool:
    """Also where a link leads there."""
    pairs = [(out, url)]
    if files.is_local(out) and files.is_local(url):
        pairs.append((os.path.realpath(out), os.path.realpath(url)))
    inner = (path[len(folder) + 1 :] for folder, path in pairs if path.startswith(f"{folder}/"))
    return any(name.partition("/")[0] in (*_RESULTS, _CLEAN) for name in inner)


def finished(out: str, fingerprint: str) -> Summary | None:
    summary = _summary(out)
    if not summary or summary.fingerprint != fingerprint:
        return None
    expected = [*_RESULTS, *(source.clean_copy for source in summary.sources)]
    _outputs(out).check(expected)  # a clean copy that was added to is no longer known to be clean
    return summary if all(files.exists(files.join(out, name)) for name in expected) else None


def write(
    out: str,
    summary: Summary,
    sources: Sequence[SourceResult],
    companions: dict[str, Location],
    references: Sequence[Reference],
) -> None:
    hits = [hit for source in sources for hit in source.hits]
    unchecked = [row for source in sources for row in source.unchecked]
    copies = [*(source.clean_copy for source in sources), *companions]
    with _outputs(out).replacing([*(f"{_CLEAN}/{name}" for name in copies), *_RESULTS]):
        files.write_table(files.join(out, "matches.parquet"), results.matches_table(hits))
        files.write_table(files.join(out, "unchecked.parquet"), results.unchecked_table(unchecked))
        for source in sources:
            rewrite.copy_without(
                source.plan, source.rows_to_remove(), files.join(out, _CLEAN, source.clean_copy)
            )
        for name, location in companions.items():
            files.copy(location.url, files.join(out, _CLEAN, name))
        files.write_bytes(files.join(out, "report.html"), report.render(summary, hits, references))
        files.write_json(files.join(out, _SUMMARY), summary.model_dump(mode="json"))
