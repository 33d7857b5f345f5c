"""`audit`: files and evals in; matches, a report and clean copies out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Unpack

from rewardsmith.audits import folder, results
from rewardsmith.audits import judge as judging
from rewardsmith.audits import self_test as self_testing
from rewardsmith.audits.results import SourceResult
from rewardsmith.decontam import detector, near_duplicates, references, rows
from rewardsmith.decontam.rows import Index
from rewardsmith.errors import InputError
from rewardsmith.models import hub
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.chat_identity import identified
from rewardsmith.models.client import Client
from rewardsmith.pipelines.checkpoint import checkpoint
from rewardsmith.pipelines.options import RunOptions
from rewardsmith.pipelines.runner import Runner
from rewardsmith.release import reader
from rewardsmith.schemas.models import ChatModel, Endpoint
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Given, Source, as_list
from rewardsmith.schemas.summary import MinHashSettings, Summary
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.inputs import Inputs, plan_inputs
from rewardsmith.storage.files import absolute
from rewardsmith.text.hashing import digest
from rewardsmith.text.minhash import PERMUTATIONS
from rewardsmith.transforms.base import fingerprint_of
from rewardsmith.transforms.decontaminate import FindLeaks
from rewardsmith.version import __version__

_LISTED_ROWS = 1000
_JUDGE_TOKENS = 512


def audit(
    files: Given,
    against: Given,
    out: str | os.PathLike[str],
    *,
    mode: Mode = "full",
    field: str | None = None,
    threshold: float | None = None,
    suspect: float | None = None,
    assistant_turns: bool = False,
    judge: str | None = None,
    key_variable: str | None = None,
    self_test: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Check all the text of `files` against the evals, and write the results into `out`.

    The evidence is kept in `out`, so a second call with other thresholds scans nothing again.
    """
    detector.check_mode(mode)
    policy = validated(Policy, threshold=threshold, suspect=suspect)
    judge_model = (
        validated(ChatModel, model=judge, max_tokens=_JUDGE_TOKENS).as_judge() if judge else None
    )
    url = judge_model.url if judge_model else None
    endpoints = (validated(Endpoint, url=url, key_variable=key_variable),) if url else ()
    sources, out_url = [Source.parse(given, field=field) for given in as_list(files)], absolute(out)
    eval_sources = [Source.parse(given) for given in as_list(against)]
    reader.require_outside_releases(out)
    for source in (*sources, *eval_sources):
        if folder.is_result(out_url, absolute(source.path)):
            raise InputError(
                f"{source.path} would be replaced by this audit's results. Choose another --out."
            )
    with hub.offline(options.get("offline", False)), ExitStack() as stack:
        evals = references.load(eval_sources)
        runner = Runner.of(folder.open_work(out_url), options)
        stack.enter_context(runner.work.held(runner.progress.note))
        inputs = plan_inputs(
            sources,
            runner.staging,
            wanted="strings and answers" if assistant_turns else "strings",
            unless=lambda url: folder.is_result(out_url, url),
        )
        if not inputs.plans:
            raise InputError("There is no file to audit. Name at least one.")
        index = Index.of(evals, embeds=mode != "lexical", work=runner.work)
        encoders, find_leaks = dict(index.encoders), FindLeaks(index, mode, assistant_turns)
        warnings = [*evals.warnings, *inputs.warnings()]
        warnings += (
            f"{name} was not checked, because its name does not look like data."
            for name in inputs.passed_over
        )
        warnings += (
            f"No answers were found in {name}. Name their column with #response_field=NAME."
            for name in (inputs.without_replies() if assistant_turns else ())
        )
        client = Client(runner.work.cache, endpoints=endpoints, lease=runner.work.lease)
        judge_model = identified(judge_model, client, runner.progress.note)
        asked = [
            policy.model_dump(),
            judge_model and CallCache(runner.work.cache).fingerprint(judge_model),
            self_test,
            warnings,
            __version__,
        ]
        fingerprint = digest(
            fingerprint_of([inputs, find_leaks]),
            [record.model_dump() for record in evals.records],
            asked,
        )
        # A match that the judge left open may be a request that its server rejected.
        done = folder.finished(out_url, fingerprint)
        if done and not (url and done.judge and done.judge.outcomes.get("suspect")):
            return done

        runner.send_models(encoders)
        scan = checkpoint(runner, "scan", inputs, find_leaks)
        copies = results.clean_names(
            [*(plan.input.location for plan in inputs.plans), *inputs.companions]
        )
        found = results.collect(inputs.plans, copies, scan, policy)
        hits = [hit for source in found for hit in source.hits]
        judged = None
        if judge_model:
            judged = judging.settle(hits, evals.references, judge_model, client)
        summaries = [source.summary() for source in found]
        unchecked = sorted(
            (row for source in found for row in source.unchecked),
            key=lambda row: row.reason != UNREADABLE,
        )
        summary = Summary(
            **results.totals(summaries),
            mode=mode,
            policy=policy,
            assistant_turns=assistant_turns,
            unreadable=sum(row.reason == UNREADABLE for row in unchecked),
            prompts_seen=rows.prompts_seen(scan.statistics),
            sources=summaries,
            evals=list(results.eval_summaries(evals, hits)),
            minhash=_minhash_settings(policy),
            encoders=encoders,
            unchecked_rows=unchecked[:_LISTED_ROWS],
            warnings=[*warnings, *_alarms(found)],
            judge=judged,
            fingerprint=fingerprint,
        )
        if summary.not_checked == summary.rows:
            raise InputError("No row has any text, so nothing was checked. Check --field.")
        if self_test:
            tests = self_testing.run(
                rows.scanner_for(index), evals.references, _some_prompts(inputs), mode, policy
            )
            summary.self_test = list(tests)
        companions = dict(zip(copies[len(found) :], inputs.companions, strict=True))
        runner.work.require_held()
        folder.write(out_url, summary, found, companions, evals.references)
    return summary


def _minhash_settings(policy: Policy) -> MinHashSettings:
    banding, floor = near_duplicates.BANDING, near_duplicates.FLOOR
    return MinHashSettings(
        permutations=PERMUTATIONS,
        bands=banding.bands,
        rows_per_band=banding.rows,
        least_jaccard=floor,
        expected_recall=round(banding.recall(max(policy.threshold, floor)), 6),
    )


def _alarms(sources: Sequence[SourceResult]) -> Iterator[str]:
    for source in (result.summary() for result in sources):
        if source.rows >= 20 and source.contaminated > source.rows / 2:
            yield (
                f"Over half of {source.name} is contaminated. Before you use its clean copy, read "
                "some pairs in the report and check that the right column was compared."
            )


def _some_prompts(inputs: Inputs) -> list[str]:
    pieces = (piece for plan in inputs.plans for piece in plan.pieces)
    texts = (text for piece in pieces for text in piece.read()["text"].to_pylist() if text)
    return list(islice(texts, 1000)) or [""]
