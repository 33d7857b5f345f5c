"""The folder of skills. Whatever a person has written or edited there stays."""

import hashlib
import re
from collections.abc import Iterator
from typing import get_args
from urllib.parse import quote

import yaml

from rewardsmith.errors import InputError
from rewardsmith.schemas.results import Benchmark
from rewardsmith.schemas.skills import (
    FINALISTS,
    FORMAT_VERSION,
    RECORD,
    Method,
    SkillKind,
    SkillRun,
)
from rewardsmith.scoring import folder as eval_folder
from rewardsmith.scoring.scorers import skill_files
from rewardsmith.storage import files
from rewardsmith.storage.outputs import link_in

TEST = "test"


def earlier(out: str, judge: str, benchmark: Benchmark) -> SkillRun:
    """What earlier runs left in the folder, which holds one judge's skills for one benchmark."""
    for name in (RECORD, FINALISTS, *(f"{TEST}/{method}" for method in get_args(Method))):
        if link := link_in(out, name):
            raise InputError(f"{out}/{link} is a link. Move it away, or choose another --out.")
    for method in get_args(Method):
        eval_folder.check(files.join(out, TEST, method))
    if not (run := skill_files.record_in(out)):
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
    """A subset's name is its author's text, and may look like a path."""
    return (
        re.sub(r"^\.|[^\w .-]", lambda c: quote(c[0], safe="").replace(".", "%2E"), subset) + ".md"
    )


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
        skill_files.TEXT_DIGEST: skill_files.Skill("", text).digest,
    }
    if is_measured and (found := record.validation):
        scores = {"validation": {"skill": round(found.score, 4), "plain": round(found.plain, 4)}}
        if record.test and (gain := record.test["skill"].gain):
            own = {str(name): one.score for name, one in record.test.items()}
            own |= {"gain": gain.score, "gain_low": gain.low, "gain_high": gain.high}
            scores["test"] = {name: round(value, 4) for name, value in own.items()}
        front["scores"] = scores
    return (
        f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True)}---\n\n{text}\n".encode()
    )


def _put(url: str, content: bytes) -> None:
    if not files.exists(url) or files.read_bytes(url) != content:
        files.write_bytes(url, content)


def _ending(content: bytes) -> str:
    return f"-{hashlib.sha256(content).hexdigest()[:10]}.md"


def write_skills(
    out: str, run: SkillRun, subset: str, finalists: dict[SkillKind, str]
) -> Iterator[str]:
    """Yields notes. A finalist is named by its bytes, and only a copy of one is ever replaced."""
    record, name = run.subsets[subset], file_name(subset)
    url, shipped = files.join(out, name), None
    for kind, text in finalists.items():
        is_best = bool(record.validation and record.validation.kind == kind)
        content = _document(text, subset, kind, run, is_best)
        own = f"{FINALISTS}/{name[:-3]}-{kind}{_ending(content)}"
        if not files.exists(files.join(out, own)):
            files.write_bytes(files.join(out, own), content)
        shipped = (own, content) if is_best and record.verdict == "shipped" else shipped
    kept = files.names_in(files.join(out, FINALISTS))
    if link_in(out, name) or (
        files.exists(url) and not any(one.endswith(_ending(files.read_bytes(url))) for one in kept)
    ):
        instead = f"This run's is {shipped[0]}." if shipped else "This run ships none."
        yield f"{name} has been edited. It stays, and `eval --skill` uses it. {instead}"
    elif shipped:
        _put(url, shipped[1])
    else:
        files.remove(url)


def write_record(out: str, run: SkillRun) -> None:
    _put(files.join(out, RECORD), f"{run.model_dump_json(indent=1)}\n".encode())
