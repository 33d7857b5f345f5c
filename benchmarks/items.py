"""How many flipped labels suspicion finds in real scorers' verdicts, beside counting misses."""

import time
from dataclasses import replace

import numpy as np

from benchmarks import leak_exam
from rewardsmith.scoring import contenders, diagnosis, shared_items
from rewardsmith.scoring.statistics import item_response, item_statistics, responses
from rewardsmith.scoring.statistics.bootstrap import generator

FLIPS, TARGET, SEEDS = 40, 26, 100
_PANDALM = ("annotator2", "annotator3", "gpt_result", "pandalm_result")


def _votes(table):
    scorers, _ = contenders.read(table, None)
    return responses.votes(shared_items.mark(scorers, "strict", common=True))


def _pandalm(path):
    """The first annotator gives the label. The other two and both models are the scorers."""
    return [
        {"judge": judge, "id": row["idx"], "label": row["annotator1"], "winner": verdict}
        for row in leak_exam.rows(path)
        if row["annotator1"]
        for judge in _PANDALM
        for verdict in [{"0": "tie", "tie": "tie", "1": 1, "2": 2}.get(str(row[judge]).lower())]
    ]


def _some(count):
    def choose(shares, random):
        return shares[:, random.choice(shares.shape[1], count, replace=False)]

    return choose


def _with_copies(shares, random):
    """15 judges of pairs, and 40 copies of one of them that each reverse 3% of its verdicts."""
    shares = _some(15)(shares, random)
    pairs = shares[:, 0].reshape(-1, 2, 1)
    copies = np.where(random.random((len(pairs), 1, 40)) < 0.03, pairs[:, ::-1], pairs)
    return np.hstack([shares, copies.reshape(-1, 40)])


_RUNS = {
    "llmbar_verdicts.jsonl.gz": {
        "LLMBar, all 65": None,
        **{f"LLMBar, {count}": _some(count) for count in (20, 10, 5, 3)},
        "LLMBar, 15 and 40 near-copies": _with_copies,
    },
    "pandalm_testset.jsonl": {"PandaLM": None},
    "rewardbench1_math.jsonl.gz": {"RewardBench 1, maths": None},
    "rewardmath.jsonl.gz": {"RewardMATH": None},
}


def _trial(votes, choose, random):
    """Gives the label of some items to a rejected reply, and counts those that rank highest."""
    shares = choose(votes.shares, random) if choose else votes.shares.copy()
    flipped = random.choice(len(votes.options), FLIPS, replace=False)
    labels = votes.labels[flipped]
    others = labels + random.integers(1, votes.options[flipped])
    shares[labels], shares[others] = shares[others], shares[labels]
    votes = replace(votes, shares=shares)
    found = [
        np.isin(np.lexsort((random.random(len(doubt)), -doubt))[:FLIPS], flipped).sum()
        for doubt in (item_response.suspicion(votes), item_statistics.misses(votes))
    ]
    panel = item_statistics.panel(votes, np.mean(1 / votes.options))
    return *found, "weak" in dict(diagnosis.cautions(panel, shares.shape[1]))


def _summary(found):
    if not len(found):
        return None
    reached = np.mean(found >= TARGET)
    return f"mean {found.mean():.1f}, least {found.min()}, {reached:.0%} at {TARGET} or more"


def _measure(name, votes, choose):
    trials = [_trial(votes, choose, generator(seed, name, "flips")) for seed in range(SEEDS)]
    suspicion, misses, is_weak = np.array(trials).T
    return {
        "items": len(votes.options),
        "suspicion": _summary(suspicion),
        "misses": _summary(misses),
        "seeds_called_too_weak": int(is_weak.sum()),
        "suspicion_if_too_weak": _summary(suspicion[is_weak == 1]),
        "suspicion_otherwise": _summary(suspicion[is_weak == 0]),
    }


def wrong_labels():
    """Each seed draws its own flips, and its own scorers where only some are used."""
    figures = {}
    for file, runs in _RUNS.items():
        if not (path := leak_exam.DATA / "scores" / file).exists():
            figures[file] = "Not measured, as REWARDSMITH_DATA has no such file in scores/."
            continue
        votes = _votes(_pandalm(path) if file.startswith("pandalm") else path)
        figures |= {name: _measure(name, votes, choose) for name, choose in runs.items()}
    return figures


def speed(items=10_000, scorers=200, options=4):
    """Fits simulated votes on best-of-4 items."""
    random = generator(0, "items", "speed")
    scores = random.gumbel(size=(items, options, scorers))
    scores[:, 0] += random.normal(2, 1, scorers) + random.normal(size=(items, 1))
    shares = (scores == scores.max(axis=1, keepdims=True)).reshape(-1, scorers).astype(float)
    votes = responses.Votes(shares, np.full(items, options), np.zeros(items, int))
    started = time.perf_counter()
    item_response.suspicion(votes)
    return {"items": items, "scorers": scorers, "seconds": round(time.perf_counter() - started, 1)}
