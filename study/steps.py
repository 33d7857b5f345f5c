"""The study's jobs. Each calls Rewardsmith's public functions, which resume by themselves."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import rewardsmith
from rewardsmith.schemas.correlation import Correlation
from study import design

KINDS: dict[Literal["classifier", "generative"], str] = {
    "classifier": "reward_model",
    "generative": "judge",
}
LONGEST = "longest"


@dataclass(frozen=True)
class Study:
    """Where the corpora are, and where the results go."""

    corpus: Path
    out: Path

    def data(self, name: str) -> Path:
        return self.out / "data" / f"{name}.jsonl"

    def benchmark(self, name: str) -> Path:
        return self.out / "releases/gym/1.0.0" if name == "gated" else self.data(name)

    def model(self, name: str) -> Path:
        return self.out / "models" / name

    def scores(self, benchmark: str, scorer: str) -> Path:
        return self.out / "scores" / benchmark / scorer

    def best_of_n(self, scorer: str) -> Correlation:
        stored = self.out / "pools" / scorer / "correlation.json"
        return Correlation.model_validate_json(stored.read_bytes())

    def extremes(self) -> dict[str, str]:
        """Names the best and the worst reward model, by best-of-N."""
        names = [model.name for model in design.REWARD_MODELS]
        found = {name: self.best_of_n(name).models[name].best_of_n for name in names}
        scores = {name: measured.score for name, measured in found.items() if measured}
        return {
            "best": max(scores, key=scores.__getitem__),
            "worst": min(scores, key=scores.__getitem__),
        }


def benchmark(study: Study) -> None:
    os.environ |= {"STUDY_DATA": str(study.out / "data"), "REWARDSMITH_DATA": str(study.corpus)}
    if not study.benchmark("gated").exists():
        rewardsmith.build(Path(__file__).with_name("recipe.yaml"), study.out / "releases")


def needles(study: Study) -> None:
    if not (release := study.out / "releases/needles").exists():
        rewardsmith.inject(study.corpus / design.HAYSTACKS, release, **design.NEEDLES)


def _score(study: Study, name: str, model: Any) -> None:
    """Scores the three benchmarks and the pools. A reply that they share is scored once."""
    work = study.out / "work" / name
    for each in design.BENCHMARKS:
        scored = rewardsmith.evaluate(
            study.benchmark(each),
            study.scores(each, name),
            reward_model=model,
            name=name,
            rule="rewardbench2",
            work=work,
        )
    rewardsmith.correlate(scored, study.out / "pools" / name, pools=study.data("pools"), work=work)


def reward_model(study: Study, model: design.RewardModel) -> None:
    name, base = model.name, design.BASES[model.base]
    trained = rewardsmith.train(study.data(name), study.model(name), base=base, epochs=1)
    _score(study, name, trained.model)


def longest(study: Study) -> None:
    _score(study, LONGEST, lambda prompt, reply: len(reply))


def transfer(study: Study, kind: Literal["classifier", "generative"]) -> None:
    trained = rewardsmith.train(
        study.data("short-pairs"),
        study.model(kind),
        base=design.BASES[design.SHARED_BASE],
        kind=kind,
        epochs=1,
    )
    scorer: dict[str, Any] = {KINDS[kind]: trained.model, "rule": "rewardbench2"}
    rewardsmith.evaluate(study.data("transfer"), study.scores("transfer", kind), **scorer)
    release = study.out / "releases/needles"
    rewardsmith.evaluate(release, study.scores("needles", kind), configs=["needle"], **scorer)


def skill(study: Study) -> None:
    judge, verdict = f"hf:{study.model('generative')}", {"max_tokens": 8}
    rewardsmith.skill(
        study.out / "data/skill",
        out=study.out / "skills",
        judge=judge,
        strong_judge=judge,
        writer=design.WRITER,
        settings=design.SEARCH,
        judge_options=verdict,
        strong_judge_options=verdict,
        writer_options={"max_tokens": 300},
    )


def policy(study: Study, extreme: str) -> None:
    name = study.extremes()[extreme]
    rewardsmith.train(
        study.data("policy-train"),
        study.model(f"policy-{name}"),
        base=design.POLICY,
        kind="policy",
        reward_model=f"hf:{study.model(name)}",
        verify=study.data("policy-test"),
        ppo=study.out / "ppo.csv",
        **design.TUNING,
    )


def relate(study: Study, benchmark: str) -> None:
    """Writes the product's own reports on one benchmark, across the reward models."""
    names = [model.name for model in design.REWARD_MODELS]
    folders = [study.scores(benchmark, name) for name in names]
    stored = {name: study.best_of_n(name).models[name].pool_scores for name in names}
    rewardsmith.compare(folders, study.out / "compare" / benchmark)
    rewardsmith.correlate(
        folders,
        study.out / "correlate" / benchmark,
        pools=study.data("pools"),
        pool_scores={name: study.out / "pools" / name / str(stored[name]) for name in names},
        ppo=study.out / "ppo.csv",
    )
