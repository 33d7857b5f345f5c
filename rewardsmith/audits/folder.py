"""Opens and writes the folder of an audit."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from rewardsmith.audits import report
from rewardsmith.audits.results import CLEAN, Results
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.summary import Summary
from rewardsmith.sources.inputs import Staging
from rewardsmith.storage import files
from rewardsmith.storage.jobs import Job
from rewardsmith.storage.outputs import FileContent, OutputFolder
from rewardsmith.storage.work import WorkFolder

_MATCHES, _UNCHECKED = "matches.parquet", "unchecked.parquet"
_REPORT, _SUMMARY = "report.html", "summary.json"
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
    copies = [s.clean_copy for s in summary.sources if s.clean_copy.startswith(f"{CLEAN}/")]
    saved = (PurePosixPath(copy).parents[:-1][:2] for copy in copies if copy.endswith(".arrow"))
    beside = [f"{folder}/{name}" for folders in saved for folder in folders for name in _COMPANIONS]
    return [*_RESULTS, *copies, *beside]


class AuditFolder:
    """The `--out` of an audit. It refuses inputs that the results would replace."""

    def __init__(self, out: str, inputs: Iterable[str]) -> None:
        self._folder = OutputFolder(out, "audit", _SUMMARY, _unlisted)
        self._folder.require_apart([*_RESULTS, CLEAN], inputs)

    def is_result(self, url: str) -> bool:
        """Says whether a URL leads to something that the audit writes."""
        return self._folder.covers([*_RESULTS, CLEAN], url)

    def open_work(self) -> WorkFolder:
        """Opens the work folder, unless the results would replace files of the user's."""
        folder = self._folder
        with files.checking_address(folder.url):
            is_foreign = not folder.listed() and files.names_in(folder.path(CLEAN))
        folder.check([*_RESULTS, CLEAN] if is_foreign else _RESULTS)
        return WorkFolder.open(folder.path(".work"))

    def finished(self, fingerprint: str) -> Summary | None:
        """Returns the stored summary, if the folder holds all the results of this very audit."""
        folder = self._folder
        summary = _parsed(files.read_json_or_none(folder.path(_SUMMARY)))
        if not summary or summary.fingerprint != fingerprint:
            return None
        expected = [*_RESULTS, *(source.clean_copy for source in summary.sources)]
        folder.check(expected)  # a clean copy that was added to is no longer known to be clean
        return summary if all(files.exists(folder.path(name)) for name in expected) else None

    def write(
        self, summary: Summary, results: Results, references: Sequence[Reference], staging: Staging
    ) -> None:
        contents: dict[str, FileContent] = {
            _MATCHES: partial(files.write_table, table=results.matches_table()),
            _UNCHECKED: partial(files.write_table, table=results.unchecked_table()),
        }
        for source in results.sources:
            plan, target = source.plan, self._folder.path(source.clean_copy)
            copy = partial(plan.copy_without, source.rows_to_remove(), target)
            contents[source.clean_copy] = Job(copy, staging.seconds_for(plan.input.file))
        for name, location in results.companions.items():
            contents[name] = partial(files.copy, location.url)
        contents[_REPORT] = report.render(summary, results.hits, references)
        self._folder.replace(contents | {_SUMMARY: summary}, staging.spread)
