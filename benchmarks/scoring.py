"""Scoring replies of mixed length, beside a `transformers` pipeline in file order."""

import json
import time

from benchmarks import leak_exam
from benchmarks.common import fresh
from rewardsmith.models import hub, rewards
from rewardsmith.schemas.rewards import RewardSpec

MODEL, BATCH, PROMPTS = "cross-encoder/ms-marco-MiniLM-L6-v2", 16, 32
_WRITERS = ("gpt-4.json", "gpt-3.5-turbo.json", "claude-v1.3.jsonl", "oasst-llama-65b.json")


def _pairs():
    """Four models' replies to each of the first prompts, together as a benchmark's items are."""
    folder, replies = leak_exam.DATA / "completions" / "oasst_250", {}
    if not folder.is_dir():
        raise SystemExit("Set REWARDSMITH_DATA to the folder of docs/public-data.md.")
    for name in _WRITERS:
        for row in json.loads((folder / name).read_bytes())["prompts"]:
            replies.setdefault(row["prompt"], []).append(row["results"][0]["outputs"][0])
    pairs = [(prompt, reply) for prompt in list(replies)[:PROMPTS] for reply in replies[prompt]]
    return list(dict.fromkeys(pairs))


def _timed(run):
    started = time.perf_counter()
    return run(), time.perf_counter() - started


def speed():
    """Both models are loaded and warm. Our time includes writing to a cache that starts empty."""
    from transformers import pipeline

    pairs = _pairs()
    spec = RewardSpec(model=f"hf:{MODEL}", text_format="pair", batch_size=BATCH)
    pinned = rewards.pin(spec)
    classify = pipeline(
        "text-classification",
        MODEL,
        revision=pinned.revision,
        device=hub.device(),
        dtype=pinned.spec.dtype,
    )

    def peer(given):
        rows = [{"text": prompt, "text_pair": reply} for prompt, reply in given]
        cut = {"truncation": "only_second", "max_length": pinned.spec.max_tokens}
        return [
            r["score"] for r in classify(rows, batch_size=BATCH, function_to_apply="none", **cut)
        ]

    peer(pairs[:2])

    def cold(given=pairs):
        return rewards.backend(pinned, str(fresh("scoring-speed"))).score_all(given)

    cold(pairs[:2])

    # Ours goes first and last, so that a machine that speeds up or slows down favours neither.
    (ours, new), first = _timed(cold)
    theirs, peer_seconds = _timed(lambda: peer(pairs))
    seconds = (first + _timed(cold)[1]) / 2
    gap = max(abs(reward.score - score) for reward, score in zip(ours, theirs, strict=True))
    if gap > 1e-3 or new != len(pairs):
        raise SystemExit(f"Scores differ by up to {gap}, and {new} of {len(pairs)} were computed.")
    tokens = sorted(reward.tokens for reward in ours)
    return {
        "replies": len(pairs),
        "tokens": {"least": tokens[0], "median": tokens[len(tokens) // 2], "most": tokens[-1]},
        "cut": sum(reward.read is not None for reward in ours),
        "largest_score_difference": float(f"{gap:.1e}"),
        "seconds": round(seconds, 1),
        "pipeline_seconds": round(peer_seconds, 1),
        "ratio": round(peer_seconds / seconds, 2),
    }
