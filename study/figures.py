"""Reads the study's figures from the folders that its jobs wrote."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from rewardsmith.release.reader import Release
from rewardsmith.schemas.comparison import Comparison, Difference
from rewardsmith.schemas.correlation import Coefficients
from rewardsmith.schemas.results import Interval, Measured, Results, Score
from rewardsmith.schemas.skills import SkillRun, SubsetSkill
from rewardsmith.schemas.training import Training
from rewardsmith.scoring import folder
from rewardsmith.scoring.grouping import grouped
from rewardsmith.scoring.statistics import bootstrap, credit
from rewardsmith.scoring.statistics.correlation import coefficients
from study import data, design
from study.steps import KINDS, LONGEST, Study


class Scorer(BaseModel):
    scores: dict[str, Score]
    """By benchmark."""
    best_of_n: Measured
    gain: Measured
    """Over a random pick."""


class Prediction(BaseModel):
    """How well one benchmark's scores go with best-of-N, across the reward models."""

    items: int
    coefficients: Coefficients
    on_our_prompts: Measured | None
    """Pearson, with only the prompts that the build kept."""
    lead_of_ours: Measured | None
    """Our benchmark's Pearson minus this one's."""
    reliability: float | None
    cautions: list[str]


class Contest(BaseModel):
    """The classifier and the generative judge on the same pairs."""

    pairs: int
    too_long: int
    """Further pairs, which one of the two could not read whole."""
    scores: dict[str, Interval]
    """By kind."""
    lead: Difference
    """The classifier's."""
    longest: float
    """What the longer reply scores."""
    no_verdict: float
    """The share of pairs on which the judge failed in either order."""


class Policy(BaseModel):
    training: Training
    words: tuple[float, float]
    """In a reply, before and after."""
    examples: list[data.Row]


class Figures(BaseModel):
    """The contents of `study.json`."""

    rows: dict[str, int]
    strongest_baseline: tuple[str, float]
    random_pick: Measured
    pool_size: int
    scorers: dict[str, Scorer]
    predictions: dict[str, Prediction]
    contests: dict[str, Contest]
    first_slot: float
    """How often the judge named A."""
    skill: SubsetSkill
    policies: dict[str, Policy]
    policy_lead: Difference
    """Of the policy from the best reward model, over that from the worst."""


def lead(
    first: Sequence[float], second: Sequence[float], outcome: Sequence[float]
) -> Measured | None:
    """Returns the difference of two Pearsons that share an outcome, with Zou's (2007) interval."""
    a, b = (coefficients(side, outcome).pearson for side in (first, second))
    if not (a and b) or max(abs(a.score), abs(b.score)) >= 1:
        return None
    r, s, between = a.score, b.score, float(np.corrcoef(first, second)[0, 1])
    shared = (between - r * s / 2) * (1 - r**2 - s**2 - between**2) + between**3
    shared /= (1 - r**2) * (1 - s**2)

    def reach(x: float, y: float) -> float:
        return sqrt(max(x**2 + y**2 - 2 * shared * x * y, 0))

    below, above = reach(r - a.low, b.high - s), reach(a.high - r, s - b.low)
    return Measured(score=r - s, low=r - s - below, high=r - s + above)


def _overall(results: Results) -> Score:
    assert results.overall
    return results.overall


def _scorer(study: Study, name: str) -> Scorer:
    (task,) = study.best_of_n(name).tasks.values()
    scores = {b: _overall(folder.read_results(study.scores(b, name))) for b in design.BENCHMARKS}
    curve = task.curves[name]
    return Scorer(scores=scores, best_of_n=curve.accuracy[-1], gain=curve.gain)


def _rows(study: Study, benchmark: str, scorer: str) -> list[credit.Marked]:
    results = folder.read_results(place := study.scores(benchmark, scorer))
    return credit.mark(*folder.read_scores(place, results), results.rule)


def _on_our_prompts(study: Study, benchmark: str) -> list[float]:
    ours = {row.case.cluster for row in _rows(study, "gated", LONGEST)}
    scored = (_rows(study, benchmark, model.name) for model in design.REWARD_MODELS)
    return [fmean(row.credit for row in rows if row.case.cluster in ours) for rows in scored]


def _prediction(study: Study, benchmark: str, models: Sequence[Scorer]) -> Prediction:
    ours, theirs = ([model.scores[name].score for model in models] for name in ("gated", benchmark))
    outcome = [model.best_of_n.score for model in models]
    stored = (study.out / "compare" / benchmark / "compare.json").read_bytes()
    diagnosis = Comparison.model_validate_json(stored).diagnosis
    assert diagnosis
    return Prediction(
        items=models[0].scores[benchmark].items,
        coefficients=coefficients(theirs, outcome),
        on_our_prompts=coefficients(_on_our_prompts(study, benchmark), outcome).pearson,
        lead_of_ours=None if benchmark == "gated" else lead(ours, theirs, outcome),
        reliability=diagnosis.overall.reliability,
        cautions=list(diagnosis.cautions.values()),
    )


def _marked(study: Study, kind: str) -> dict[str, list[credit.Marked]]:
    rows = [*_rows(study, "transfer", kind), *_rows(study, "needles", kind)]
    return grouped(rows, lambda row: row.case.subset)


def _contest(classifier: list[credit.Marked], judge: list[credit.Marked]) -> Contest:
    cut = {r.case.key for r in (*classifier, *judge) if r.cut_replies or "too_long" in r.causes}
    classifier, judge = ([r for r in rows if r.case.key not in cut] for rows in (classifier, judge))
    means = credit.mean(classifier), credit.mean(judge)
    signs = [np.sign(len(row.case.chosen[0]) - len(row.case.rejected[0])) for row in judge]
    return Contest(
        pairs=len(judge),
        too_long=len(cut),
        scores={k: bootstrap.interval(m, design.SEED) for k, m in zip(KINDS, means, strict=True)},
        lead=bootstrap.difference(*means, design.SEED),
        longest=float(np.mean(signs) + 1) / 2,
        no_verdict=float(np.mean([bool(row.causes) for row in judge])),
    )


def _policy(study: Study, reward_model: str) -> tuple[Policy, bootstrap.Statistic]:
    place = study.model(f"policy-{reward_model}")
    rows = data.read(place / "answers.jsonl")
    before, after = (
        float(np.mean([len(row[when]["reply"].split()) for row in rows]))
        for when in ("before", "after")
    )
    training = Training.model_validate_json((place / "training.json").read_bytes())
    right = [float(bool(row["after"]["is_right"])) for row in rows]
    policy = Policy(training=training, words=(before, after), examples=rows[:: -(-len(rows) // 4)])
    return policy, [bootstrap.Mean([row["prompt"] for row in rows], right)]


def read(study: Study) -> Figures:
    names = [model.name for model in design.REWARD_MODELS]
    scorers = {name: _scorer(study, name) for name in (*names, LONGEST)}
    models = [scorers[name] for name in names]
    (task,) = study.best_of_n(LONGEST).tasks.values()
    (subset,) = Release.open(study.benchmark("gated")).manifest.subsets
    strongest = max(subset.baselines, key=lambda baseline: baseline.lead)
    classifier, judge = (_marked(study, kind) for kind in KINDS)
    (slots,) = folder.read_results(study.scores("transfer", "generative")).diagnostics.positions
    skills = SkillRun.model_validate_json((study.out / "skills/skills.json").read_bytes())
    policies = {end: _policy(study, name) for end, name in study.extremes().items()}
    return Figures(
        rows={name: len(data.read(study.data(name))) for name in ("pools", "short-pairs")},
        strongest_baseline=(strongest.name, strongest.score.value),
        random_pick=task.random,
        pool_size=task.sizes[-1],
        scorers=scorers,
        predictions={name: _prediction(study, name, models) for name in design.BENCHMARKS},
        contests={name: _contest(classifier[name], judge[name]) for name in judge},
        first_slot=slots.picked[0].score,
        skill=skills.subsets[design.SKILL_SUBSET],
        policies={end: policy for end, (policy, _) in policies.items()},
        policy_lead=bootstrap.difference(policies["best"][1], policies["worst"][1], design.SEED),
    )
