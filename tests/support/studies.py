"""Eval folders that hold only figures, and a correlation of them, with no model."""

from rewardsmith.schemas.evaluation import Outcome
from rewardsmith.schemas.results import Results
from rewardsmith.scoring import correlation_folder
from rewardsmith.scoring.benchmarks import pools

MARKUP = "<img src=x onerror=alert(1)></td><script>alert(2)</script>"
SKILLS = {"lab/a": 0.2, "lab/b": 0.4, MARKUP: 0.5, "模型 $x^$": 0.9}


def evaluated(place, name, skill, digest="bench"):
    def score(value):
        ends = {"score": value, "low": value - 0.05, "high": value + 0.05, "upstream": value}
        counts = {"clusters": 9, "items": 9, "unscored": 0, "tied": 0, "cut": 0, "chance": 0.25}
        return ends | counts | {"answered": value, "pair_accuracy": None}

    results = Results(
        scorer={"name": name, "kind": "supplied", "digest": f"{name} {skill}"},
        benchmark={"name": "bench", "location": "bench", "digest": digest, "items": 18},
        rule="rewardbench2",
        seed=0,
        overall=score(0.45 + skill / 4),
        subsets={"Math": score(skill), "Focus": score(0.9 - skill / 2)},
        diagnostics={"attempts": 0, "failures": {}, "replies": 0, "cut_replies": 0, "tie_rate": 0},
        scores_digest=str(skill),
    )
    place.mkdir()
    (place / "results.json").write_text(results.model_dump_json())
    return place


def picking(found, skill):
    """Right on that share of each task's 40 prompts."""
    return [
        Outcome(subset=c.subset, id=c.id, scores=(1 if int(c.id) < 40 * skill else -1, 0, 0))
        for c in found.cases
    ]


def two_tasks():
    pool = {"candidates": ["x", "y", "z"], "correct": [0, 1, 0]}
    rows = [pool | {"task": t, "id": n, "prompt": str(n)} for t in ("a", MARKUP) for n in range(40)]
    return pools.read([rows])


def correlated(root, found):
    """Writes `root/out` for the four `SKILLS`, and for a judge that has only a PPO result."""
    folders = [evaluated(root / str(n), *pair) for n, pair in enumerate(SKILLS.items())]
    folders.append(evaluated(root / "judge", "judge", 0.7))
    ppo = [{"model": name, "mean": 60 - skill} for name, skill in (SKILLS | {"judge": 0.7}).items()]
    study = correlation_folder.prepare(folders, root / "out", ppo=ppo)
    outcomes = {name: picking(found, skill)[::-1] for name, skill in reversed(SKILLS.items())}
    return correlation_folder.write(study, found, outcomes)
