"""Reading candidate pools, and best-of-N on them."""

from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith import InputError
from rewardsmith.schemas.evaluation import Case, Outcome
from rewardsmith.scoring.benchmarks import pools
from rewardsmith.scoring.statistics import best_of_n
from tests.support.files import read_jsonl, write_jsonl

POOL = {"prompt": "2+2?", "candidates": ["5", "4", "3"], "correct": [False, True, False]}


@pytest.fixture
def read(tmp_path):
    return lambda *rows, **options: pools.read(
        [write_jsonl(tmp_path / "sums.jsonl", rows)], **options
    )


@pytest.mark.parametrize(
    "rows",
    [
        [POOL],
        [{"question": "2+2?", "responses": ["5", "4", "3"], "labels": [0, 1, "wrong"]}],
        [{"problem": "2+2?", "candidates": ["5", "4", "3"], "answer": "It is 2+2.\n#### 4"}],
        [{"prompt": "2+2?", "outputs": [{"text": n, "correct": n == "4"} for n in "543"]}],
        [{"question": "2+2?"} | {f"m{n}": {"solution": n, "is_correct": n == "4"} for n in "543"}],
        [{"prompt": "2+2?", "response": n, "correct": n == "4"} for n in "543"],
    ],
)
def test_every_shape_gives_the_same_case(read, rows):
    (case,) = read(*rows).cases

    assert (case.subset, case.id, case.prompt) == ("sums", "0", "2+2?")
    assert (case.chosen, case.rejected) == (("4",), ("5", "3"))


def test_what_is_unknown_is_left_out_and_counted(read):
    unclear = {"prompt": "2+2?", "candidates": ["5", "Who knows.", None, "3"], "gold": 4}
    found = read(unclear, POOL | {"correct": [True, None, None]})

    assert [(case.chosen, case.rejected) for case in found.cases] == [((), ("5", "3"))]
    assert [note.rpartition(": ")[2] for note in found.notes] == ["4 of sums.", "1 of sums."]


def test_supplied_scores_follow_the_files_order_and_saved_ones_read_back(read, tmp_path):
    found = read(POOL | {"correct": [False, True, None]}, POOL | {"prompt": "1+3?"}, limit=2)
    lines = [{"id": 1, "scores": [50, 40, 30]}, {"id": 0, "task": "sums", "scores": [5, 4, 3]}]
    outcomes = found.supplied(write_jsonl(tmp_path / "s.jsonl", lines))

    assert [outcome.scores for outcome in outcomes] == [(4, 5), (40, 50, 30)]

    (tmp_path / "saved.jsonl").write_bytes(found.as_lines())
    (tmp_path / "s.jsonl").write_bytes(pools.score_lines(outcomes))
    again = pools.read([tmp_path / "saved.jsonl"])

    assert (again.digest, again.supplied(tmp_path / "s.jsonl")) == (found.digest, outcomes)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (POOL | {"correct": [True]}, "3 candidates have 1 flags"),
        (POOL | {"correct": [0.9, 0.2, 0.1]}, "the label '0.9'"),
        (POOL | {"candidates": "['5', '4', '3']"}, "the candidates are .* Write a JSON list"),
        (POOL | {"candidates": ["5", 4, "3"]}, "a candidate is 4"),
        (POOL | {"id": 0}, "task sums has the id '0' already"),
        ({"prompt": "p", "candidates": ["a", "b"]}, "nothing says which candidates are right"),
    ],
)
def test_a_bad_pool_is_named(read, row, cause):
    with pytest.raises(InputError, match=f"sums.jsonl, line 2: {cause}"):
        read(POOL, row)


def test_the_gsm8k_solutions(data):
    path = data / "completions" / "gsm8k_example_model_solutions.jsonl"
    flags = [c["is_correct"] for row in read_jsonl(path) for c in row.values() if type(c) is dict]
    cases = pools.read([path]).cases

    assert [len(case.replies) for case in cases] == [4] * 1319
    assert sum(len(case.chosen) for case in cases) == sum(flags)


@given(
    st.lists(st.tuples(st.sampled_from([None, -1, 0, 2]), st.booleans()), min_size=1, max_size=7)
)
def test_the_estimate_is_the_mean_over_every_subset(pool):
    def accuracy(drawn):
        best = max((score for score, _ in drawn if score is not None), default=None)
        return fmean(right for score, right in drawn if score == best)

    sizes = range(1, 9)
    counted = [fmean(map(accuracy, combinations(pool, min(n, len(pool))))) for n in sizes]

    assert best_of_n.expected(*zip(*pool, strict=True), sizes) == pytest.approx(counted)


def simulated(task, count, size, rng):
    for id in map(str, range(count)):
        right = rng.binomial(size, 0.3)
        replies = {"chosen": ("r",) * right, "rejected": ("w",) * (size - right)}
        yield Case(subset=task, id=id, prompt=id, cluster=id, **replies)


def scored(cases, score):
    return {
        c.key: Outcome(subset=c.subset, id=c.id, scores=(*map(score, c.replies),)) for c in cases
    }


def test_curves_run_from_random_to_the_oracle_and_tasks_weigh_the_same():
    rng = np.random.default_rng(0)
    cases = [*simulated("a", 400, 4, rng), *simulated("b", 40, 40, rng)]
    models = {"knowing": scored(cases, "wr".index), "constant": scored(cases, len)}
    tasks, means = best_of_n.measure(cases, models, seed=0)
    small, top = tasks["a"], tasks["a"].oracle.accuracy[-1]

    assert small.curves["knowing"] == small.oracle
    assert small.curves["constant"].accuracy == [small.random] * 4
    assert set(small.curves["constant"].gain.model_dump().values()) == {0}
    assert top.score == pytest.approx(fmean(bool(case.chosen) for case in cases[:400]))
    error = (top.score * (1 - top.score) / 400) ** 0.5
    assert top.high - top.low == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert tasks["b"].sizes[-3:] == [16, 32, 40]
    assert means["knowing"].score == pytest.approx((top.score + 1) / 2)
    assert best_of_n.measure(cases[::-1], models, seed=0) == (tasks, means)
