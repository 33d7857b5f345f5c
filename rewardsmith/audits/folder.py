"""Opens and writes the folder of an audit."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from rewardsmith.audits import report, results
from rewardsmith.audits.results import SourceResult
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.summary import Summary
from rewardsmith.sources import rewrite
from rewardsmith.sources.locate import Location
from rewardsmith.storage import files
from rewardsmith.storage.outputs import FileContent, OutputFolder
from rewardsmith.storage.work import WorkFolder

_MATCHES, _UNCHECKED = "matches.parquet", "unchecked.parquet"
_REPORT, _SUMMARY, _CLEAN = "report.html", "summary.json", "clean"
_RESULTS = (_MATCHES, _UNCHECKED, _REPORT, _SUMMARY)
_COMPANIONS = ("state.json", "dataset_info.json", "dataset_dict.json")


def _parsed(stored: Any) -> Summary | None:
    try:
        return Summary.model_validate(stored)
    except ValidationError:
        return None


def _unlisted(_: str, stored: dict[str, Any]) -> list[str]:
    """Names an audit's files. A saved data set's companions lie beside or above its copies."""
    if not (summary := _parsed(stored)):
        return []
    copies = [s.clean_copy for s in summary.sources if s.clean_copy.startswith(f"{_CLEAN}/")]
    saved = (PurePosixPath(copy).parents[:-1][:2] for copy in copies if copy.endswith(".arrow"))
    beside = [f"{folder}/{name}" for folders in saved for folder in folders for name in _COMPANIONS]
    return [*_RESULTS, *copies, *beside]


def _folder(out: str) -> OutputFolder:
    return OutputFolder(out, "audit", _SUMMARY, _unlisted)


def open_work(out: str) -> WorkFolder:
    """Opens the work folder, unless the results would replace files of the user's."""
    folder = _folder(out)
    with files.checking_address(out):
        is_foreign = not folder.listed() and files.names_in(folder.path(_CLEAN))
    folder.check([*_RESULTS, _CLEAN] if is_foreign else _RESULTS)
    return WorkFolder.open(folder.path(".work"))


def is_result(out: str, url: str) -> bool:
    """Says whether a URL leads to something that an audit into `out` writes."""
    return _folder(out).covers([*_RESULTS, _CLEAN], url)


def finished(out: str, fingerprint: str) -> Summary | None:
    """Returns the stored summary, if the folder holds all the results of this very audit."""
    folder = _folder(out)
    summary = _parsed(files.read_json_or_none(folder.path(_SUMMARY)))
    if not summary or summary.fingerprint != fingerprint:
        return None
    expected = [*_RESULTS, *(source.clean_copy for source in summary.sources)]
    folder.check(expected)  # a clean copy that was added to is no longer known to be clean
    return summary if all(files.exists(folder.path(name)) for name in expected) else None


def write(
    out: str,
    summary: Summary,
    sources: Sequence[SourceResult],
    companions: dict[str, Location],
    references: Sequence[Reference],
) -> None:
    hits = [hit for source in sources for hit in source.hits]
    unchecked = [row for source in sources for row in source.unchecked]
    contents: dict[str, FileContent] = {
        _MATCHES: partial(files.write_table, table=results.matches_table(hits)),
        _UNCHECKED: partial(files.write_table, table=results.unchecked_table(unchecked)),
    }
    for source in sources:
        copy = partial(rewrite.copy_without, source.plan, source.rows_to_remove())
        contents[f"{_CLEAN}/{source.clean_copy}"] = copy
    for name, location in companions.items():
        contents[f"{_CLEAN}/{name}"] = partial(files.copy, location.url)
    contents[_REPORT] = lambda url: files.write_bytes(url, report.render(summary, hits, references))
    _folder(out).replace(contents | {_SUMMARY: summary})
