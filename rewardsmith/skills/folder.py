"""Writes the folder of skills. Whatever a person has written or edited there stays."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, get_args
from urllib.parse import quote

import yaml

from rewardsmith.errors import InputError
from rewardsmith.schemas.results import Benchmark
from rewardsmith.schemas.skills import (
    FINALISTS,
    FORMAT_VERSION,
    RECORD,
    JudgeMethod,
    SkillKind,
    SkillRun,
)
from rewardsmith.scoring import folder as eval_folder
from rewardsmith.scoring.scorers import skill_files
from rewardsmith.storage import files
from rewardsmith.storage.outputs import FileContent, OutputFolder
from rewardsmith.text.hashing import digest


def _unlisted(url: str, stored: dict[str, Any]) -> Iterator[str]:
    """Names the record, and each skill that is an exact copy of a finalist."""
    if {"judge", "subsets"} <= stored.keys():
        yield RECORD
    finalists = files.names_in(files.join(url, FINALISTS))
    for name in files.names_in(url) if finalists else ():
        with suppress(OSError):  # a folder, or a link that leads nowhere
            if name.endswith(".md"):
                ending = _ending(files.read_bytes(files.join(url, name)))
                yield from (name for finalist in finalists if finalist.endswith(ending))


def _outputs(out: str) -> OutputFolder:
    return OutputFolder(out, "skill", RECORD, _unlisted)


def test_folders(out: str) -> dict[JudgeMethod, str]:
    """Returns the URL of each method's eval folder."""
    return {method: _outputs(out).subfolder(f"test/{method}") for method in get_args(JudgeMethod)}


def earlier(out: str, judge: str, benchmark: Benchmark) -> SkillRun:
    """Reads what earlier runs left in the folder, which is for one judge and one benchmark."""
    for url in test_folders(out).values():
        eval_folder.outputs(url).check(eval_folder.FILES)
    run = skill_files.record_in(out)
    _outputs(out).subfolder(FINALISTS)
    _outputs(out).check([RECORD])
    if not run:
        return SkillRun(judge=judge, benchmark=benchmark, subsets={})
    if (run.judge, run.benchmark.digest) != (judge, benchmark.digest):
        raise InputError(
            f"{out} holds the skills of {run.judge} for {run.benchmark.name}, and this run has "
            "another judge or other items. Choose another --out; --work can name this one's "
            ".work, so that no call is repeated."
        )
    return SkillRun(
        judge=judge, benchmark=benchmark, subsets=run.subsets, learned_from=run.learned_from
    )


def file_name(subset: str) -> str:
    """Returns the name of a subset's skill. The subset's own name may look like a path."""
    stem = re.sub(r"^\.|[^\w .-]", lambda c: quote(c[0], safe="").replace(".", "%2E"), subset)
    return f"{stem}.md"


def _document(text: str, subset: str, kind: SkillKind, run: SkillRun, is_measured: bool) -> bytes:
    record = run.subsets[subset]
    front: dict[str, object] = {
        "format_version": FORMAT_VERSION,
        "name": subset,
        "description": f"Model-written guidance for judging {subset}",
        "kind": kind,
        "judge": run.judge,
        "writer": record.writer,
        "benchmark": " ".join(filter(None, (run.benchmark.name, run.benchmark.version))),
        "benchmark_digest": run.benchmark.digest,
        skill_files.TEXT_DIGEST: digest(text),
    }
    if is_measured and (found := record.validation):
        scores = {"validation": {"skill": round(found.score, 4), "plain": round(found.plain, 4)}}
        if record.test and (gain := record.test["skill"].gain):
            test = {str(name): tested.score for name, tested in record.test.items()}
            test |= {"gain": gain.score, "gain_low": gain.low, "gain_high": gain.high}
            scores["test"] = {name: round(value, 4) for name, value in test.items()}
        front["scores"] = scores
    matter = yaml.safe_dump(front, sort_keys=False, allow_unicode=True)
    return f"---\n{matter}---\n\n{text}\n".encode()


def _ending(content: bytes) -> str:
    return f"-{hashlib.sha256(content).hexdigest()[:10]}.md"


def write(out: str, run: SkillRun, finalists: Mapping[str, Mapping[SkillKind, str]]) -> None:
    """Writes each subset's finalists and shipped skill, and then the record.

    A finalist is named by its bytes, and is never replaced. A skill that has been edited stays,
    with a note in `run`.
    """
    folder, contents = _outputs(out), dict[str, FileContent]()
    for subset, texts in finalists.items():
        record, name = run.subsets[subset], file_name(subset)
        shipped, instead = None, "This run ships none."
        for kind, text in texts.items():
            is_best = bool(record.validation and record.validation.kind == kind)
            document = _document(text, subset, kind, run, is_best)
            finalist = f"{FINALISTS}/{name[:-3]}-{kind}{_ending(document)}"
            if not files.exists(folder.path(finalist)):
                contents[finalist] = document
            if is_best and record.verdict == "shipped":
                shipped, instead = document, f"This run's is {finalist}."
        if folder.may_write(name):
            contents[name] = shipped
        else:
            edited = f"{name} has been edited. It stays, and `eval --skill` uses it."
            run.notes.append(f"{edited} {instead}")
    # The record also has the subsets of earlier runs, which a killed run must not lose.
    folder.update(contents | {RECORD: run}, keep_summary=True)
