"""Runs `audit`, which checks files against evals and writes a report and clean copies."""

import os
from contextlib import ExitStack
from typing import Unpack

from rewardsmith.audits import judge as judging
from rewardsmith.audits import self_test as self_testing
from rewardsmith.audits.folder import AuditFolder
from rewardsmith.audits.results import Results
from rewardsmith.decontam import detector, near_duplicates, references, rows
from rewardsmith.decontam.rows import Index
from rewardsmith.errors import InputError
from rewardsmith.models import hub
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.chat_identity import identified
from rewardsmith.models.client import Client
from rewardsmith.models.fingerprints import fingerprint_of
from rewardsmith.models.forecast import Workload
from rewardsmith.pipelines.checkpoint import checkpoint
from rewardsmith.pipelines.options import Progress, RunOptions
from rewardsmith.pipelines.runner import Runner
from rewardsmith.release import reader
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Given, Source, as_list
from rewardsmith.schemas.summary import MinHashSettings, Summary
from rewardsmith.sources.extract import Wanted
from rewardsmith.sources.inputs import plan_inputs
from rewardsmith.storage.files import absolute
from rewardsmith.text.hashing import digest
from rewardsmith.text.minhash import PERMUTATIONS
from rewardsmith.transforms.decontaminate import FindLeaks
from rewardsmith.version import __version__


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
    """Checks all the text of `files` against the evals, and writes the results into `out`.

    The evidence is kept in `out`, so a second call with other thresholds scans nothing again.
    """
    detector.check_mode(mode)
    policy = validated(Policy, threshold=threshold, suspect=suspect)
    judge_model, endpoints = judging.configured(judge, key_variable) if judge else (None, ())
    sources = [Source.parse(given, field=field) for given in as_list(files)]
    eval_sources = [Source.parse(given) for given in as_list(against)]
    reader.require_outside_releases(out)
    folder = AuditFolder(absolute(out), (source.path for source in (*sources, *eval_sources)))
    with hub.offline(options.get("offline", False)), ExitStack() as stack:
        evals = references.load(eval_sources, note=(options.get("progress") or Progress()).note)
        runner = Runner.of(folder.open_work(), options)
        work, note = runner.work, runner.progress.note
        stack.enter_context(work.held(note))
        stack.enter_context(runner.pool.kept())
        so_far = stack.enter_context(runner.watcher.billing())
        wanted: Wanted = "strings and answers" if assistant_turns else "strings"
        inputs = plan_inputs(sources, runner.staging, wanted=wanted, unless=folder.is_result)
        if not inputs.plans:
            raise InputError("There is no file to audit. Name at least one.")
        index = Index.of(evals, embeds=mode != "lexical", work=work)
        find_leaks = FindLeaks(index, mode, assistant_turns)
        warnings = [*evals.warnings, *inputs.warnings()]
        warnings += (
            f"No answers were found in {name}. Name their column with #response_field=NAME."
            for name in (inputs.without_replies() if assistant_turns else ())
        )
        client = Client(work.cache, endpoints=endpoints, lease=work.lease)
        judge_model = identified(judge_model, client, note)
        judge_identity = judge_model and CallCache(work.cache).fingerprint(judge_model)
        asked = [inputs, find_leaks, evals.records, policy, judge_identity, self_test, warnings]
        fingerprint = digest(fingerprint_of(asked), __version__)
        # A match that the judge left open may be a request that its server rejected.
        done = folder.finished(fingerprint)
        if done and not (endpoints and done.judge and done.judge.outcomes.get("suspect")):
            return done.model_copy(update={"spent": so_far()})

        runner.send_models(dict(index.encoders))
        scan = checkpoint(runner, "scan", inputs, find_leaks)
        results, judged = Results.collect(inputs, scan, policy), None
        if judge_model:
            with runner.watcher.stage("judge", Workload()):
                judged = judging.settle(results.hits, evals.references, judge_model, client)
        summary = Summary(
            **results.counts(evals),
            mode=mode,
            policy=policy,
            assistant_turns=assistant_turns,
            prompts_seen=rows.prompts_seen(scan.statistics),
            minhash=_minhash_settings(policy),
            encoders=dict(index.encoders),
            warnings=[*warnings, *results.alarms()],
            judge=judged,
            spent=so_far(),
            fingerprint=fingerprint,
        )
        if summary.not_checked == summary.rows:
            raise InputError("No row has any text, so nothing was checked. Check --field.")
        if self_test:
            scanner = rows.scanner_for(index)
            summary.self_test = [*self_testing.run(scanner, evals.references, inputs, mode, policy)]
        work.require_held()
        folder.write(summary, results, evals.references, runner.staging)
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
