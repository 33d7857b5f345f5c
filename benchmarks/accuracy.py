"""The leak exam, taken by each of the audit's modes and by its peers."""

import numpy as np

import rewardsmith
from benchmarks import decon, leak_exam, peers
from benchmarks.common import exam, fresh, read_cases
from rewardsmith.models import encoders
from rewardsmith.storage import files

_LEXICAL_PEERS = {
    "Tulu 3's 8-gram rule": peers.tulu,
    "datatrove 12-grams": peers.datatrove,
    "lm-eval janitor": peers.janitor,
    "datasketch MinHash LSH": peers.datasketch,
}
_CHATS = (
    "prompts/wildchat_1k.jsonl",
    "prompts/oasst1_en_validation_messages.jsonl",
    "prompts/oasst_en_100_tree.jsonl",
    "prompts/expertqa_questions.jsonl",
    "completions/oasst_250",
    "completions/arena_hard_v0.1",
    "longform/arena_hard_v2.0_o3-mini_long.jsonl",
    "labelled/hellobench_open_ended_qa.jsonl.gz",
    "labelled/xstest_completions.jsonl.gz",
)


def chats():
    """Audits real chats, with their answers and other columns, against the exam's evals."""
    paths = [leak_exam.DATA / name for name in _CHATS]
    summary = rewardsmith.audit(paths, exam() / "evals", fresh("chat-audit"), mode="lexical")
    figures = summary.model_dump(include={"rows", "contaminated", "suspect"})
    print(f"\nReal chats: {figures}")
    return figures


def _score(name, flags, verbose=False):
    print(f"\n{name}")
    return leak_exam.score(exam(), flags, verbose)


def _unsourced(cases, flagged):
    return {case.id: () for case, is_flagged in zip(cases, flagged, strict=True) if is_flagged}


def ours():
    folder, figures = exam(), {}
    real = {case.id for case in read_cases(folder)[1] if case.kind == "real"}
    out = fresh("exam-audit")
    for mode in ("lexical", "full", "exhaustive"):
        rewardsmith.audit(folder / "prompts.jsonl", folder / "evals", out, mode=mode)
        flags = leak_exam.read_flags(out / "matches.parquet")
        suspects = leak_exam.read_flags(out / "matches.parquet", "suspect")
        figures[mode] = _score(f"--mode {mode}", flags, verbose=True)
        figures[mode]["real_suspect"] = len(real & suspects.keys()) / len(real)
        print(f"real_suspect={figures[mode]['real_suspect']:.3f}")
    return figures


class _ForSemHash:
    """The encoder of the audit, with its cache, under the method that SemHash calls."""

    def __init__(self):
        self._encoder = encoders.encoder(encoders.ENGLISH, [files.user_cache()])

    def encode(self, texts, **_):
        return self._encoder.encode(texts)


def others():
    references, cases = read_cases(exam())
    texts, figures = [reference.text for reference in references], {}
    for name, make in _LEXICAL_PEERS.items():
        is_leak = make(texts)
        figures[name] = _score(name, _unsourced(cases, [is_leak(case.text) for case in cases]))
    lines = decon.flagged(exam() / "prompts.jsonl")
    figures["Ai2 decon"] = _score("Ai2 decon", {cases[line].id: () for line in lines})
    scores = np.array(peers.semhash_scores(texts, [case.text for case in cases], _ForSemHash()))
    leaks = np.array([bool(case.leaks) for case in cases])
    cut = max(
        np.arange(0.6, 1, 0.01),
        key=lambda cut: leaks[scores >= cut].sum() / ((scores >= cut).sum() + leaks.sum()),
    )
    name = f"SemHash at its best cut, {cut:.2f}"
    figures[name] = _score(name, _unsourced(cases, scores >= cut))
    return {name: {**scores, "right_source": None} for name, scores in figures.items()}
