"""The study's division of the data, its statistics and its order of jobs."""

from pathlib import Path

import numpy as np
import pytest

from rewardsmith.schemas.results import Measured
from study import data, design, figures, report, schedule


def pairs(prompts):
    return [
        {
            "prompt": f"puzzle {n}",
            "subset": ("algebra", design.UNSEEN[0])[n % 2],
            "chosen": f"<answer>{n % 100}</answer>" + "." * (n % 3) * design.SHORT,
            "rejected": f"wrong {k}" + "." * (n % 3) * design.SHORT,
            "chosen_model": "a",
            "rejected_model": "b",
        }
        for n in prompts
        for k in range(n % 5 + 1)
    ]


@pytest.fixture(scope="module")
def divided():
    pools = [{"prompt": f"puzzle {n}"} for n in range(400, 450)]
    return data.divide(pairs(range(400)), pairs(range(400, 500)), pools)


def test_training_benchmark_and_pools_share_no_prompt(divided):
    prompts = {name: {row["prompt"] for row in rows} for name, rows in divided.items()}
    trained = set().union(*(prompts[model.name] for model in design.REWARD_MODELS))

    groups = trained, prompts["labelled"], prompts["pools"]
    assert all(groups)
    assert sum(map(len, groups)) == len(set().union(*groups))
    assert prompts["plain-pairs"] == prompts["labelled"]
    for learned, tested in [("short-pairs", "transfer"), ("policy-train", "policy-test")]:
        assert prompts[learned]
        assert prompts[tested]
        assert not prompts[learned] & prompts[tested]


@pytest.mark.parametrize("model", design.REWARD_MODELS, ids=lambda model: model.name)
def test_a_model_gets_its_share_of_swapped_pairs(divided, model):
    swapped = np.mean([row["chosen"].startswith("wrong") for row in divided[model.name]])

    assert swapped == pytest.approx(model.noise / 100, abs=0.06 * bool(model.noise))


def test_the_interval_of_a_lead_covers_the_true_one():
    correlations = [[1, 0.6, 0.5], [0.6, 1, 0.8], [0.5, 0.8, 1]]
    samples = np.random.default_rng(0).multivariate_normal([0] * 3, correlations, (300, 12))

    leads = [figures.lead(*sample.T.tolist()) for sample in samples]

    assert np.mean([lead.low <= 0.5 - 0.8 <= lead.high for lead in leads]) == pytest.approx(
        0.95, abs=0.035
    )


@pytest.mark.parametrize(
    ("low", "high", "said"), [(1, 3, "up"), (-3, -1, "down"), (-1, 9, "neither")]
)
def test_the_report_claims_only_what_an_interval_allows(low, high, said):
    found = Measured(score=(low + high) / 2, low=low, high=high)

    assert report.finding(found, "up", "down", "neither") == said


def test_a_failed_job_holds_up_only_those_that_need_it(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule.os, "environ", dict(schedule.os.environ))
    jobs = {
        "reads": schedule.Job(Path.read_text),
        "needs it": schedule.Job(Path.mkdir, after=("reads",)),
        "apart": schedule.Job(Path.touch),
    }

    assert schedule.run(tmp_path / "file", jobs, workers=1) == ["reads"]
    assert (tmp_path / "file").is_file()
