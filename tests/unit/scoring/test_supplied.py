"""Joining raw scores to a benchmark's items."""

from dataclasses import asdict, replace

import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.schemas.evaluation import Case, Outcome, Trial
from rewardsmith.scoring.scorers import supplied
from tests.support.files import write_jsonl

MATH = Case(subset="Math", id="1", prompt="p", chosen=("a",), rejected=("b",), cluster="p")
FOCUS = replace(MATH, subset="Focus")
NEEDLE = replace(MATH, config="needle", subset="Needle", id="n")


def line(subset="Math", scores=(1, 0), **more):
    return {"id": 1, "subset": subset, "scores": scores} | more


@pytest.fixture
def join(tmp_path):
    def read(*lines, cases=(MATH, FOCUS), others=()):
        return supplied.read(write_jsonl(tmp_path / "s.jsonl", lines), cases, others)

    return read


def test_lines_join_by_subset_and_id_and_lose_axes_of_length_one(join):
    found = join(line("focus", [[0.3], [[-2]]]), line("Math", [5, 1e-9]))

    assert [(o.subset, o.scores) for o in found.outcomes] == [
        ("Math", (5, 1e-9)),
        ("Focus", (0.3, -2)),
    ]


def test_a_table_needs_only_ids_where_they_are_unique(tmp_path):
    (tmp_path / "s.csv").write_text('ID,Scores\n1.0,"[0.5, 2]"\n')

    assert supplied.read(tmp_path / "s.csv", [MATH]).outcomes[0].scores == (0.5, 2)


def test_saved_outcomes_come_back_whole(join):
    trials = (Trial(order=(0, 1), pick=0), Trial(order=(1, 0), failure="transport"))
    saved = [
        Outcome(subset="Math", id="1", scores=(0.5, 0), trials=trials),
        Outcome(subset="Focus", id="1", scores=(2, None), failures=(None, "too_long"), read=(1, 0)),
    ]

    assert join(*map(asdict, saved)).outcomes == saved


def test_an_unscored_config_and_unselected_items_are_noted(join):
    found = join(line(), line("Focus"), cases=[MATH, NEEDLE], others=[FOCUS.key])

    assert found.cases == [MATH]
    assert "no item of config needle" in found.notes[0]
    assert "outside the selection" in found.notes[1]


def test_a_missing_item_is_named(join):
    with pytest.raises(InputError, match="no line for 1 of 2 items, such as Focus '1'"):
        join(line())


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line("Focus"), "has scores already, at .*line 1"),
        (line(id=9), "no item of Math has the id '9'"),
        (line("Maths"), "Did you mean 'Math'"),
        (line(None), "2 items have the id '1'. Add 'subset'"),
        (line(scores=[1, 2, 3]), "has 2 replies, and 'scores' lists 3"),
        (line(scores=[[0.3, 0.7], [0.1, 0.9]]), "reply 0 has 2 values"),
        (line(scores=[1, float("nan")]), "reply 1 is nan"),
        (line(scores=[float("-inf"), 1]), "reply 0 is -inf"),
        (line(scores=[1, None]), "reply 1 is None"),
        (line(scores=[True, False]), "reply 0 is True"),
        (line(scores=0.5), "Write a JSON list"),
        (line(failures=["parse", None]), "both a score and a failure"),
        (line(trials=[{"order": [0, 0], "pick": 0}]), "a trial needs an order of all 2"),
    ],
)
def test_a_bad_line_is_named(join, bad, cause):
    with pytest.raises(InputError, match=f"s.jsonl, line 2: .*{cause}"):
        join(line("Focus"), bad)


def test_a_scorer_is_named_after_the_whole_stem_of_its_file(tmp_path):
    bench = write_jsonl(tmp_path / "b.jsonl", [{"prompt": "Why?", "chosen": "a", "rejected": "b"}])
    scores = write_jsonl(tmp_path / "Qwen2.5-7B.jsonl", [{"id": "0", "scores": [1, 0]}])

    results = rewardsmith.evaluate(bench, tmp_path / "out", scores=scores).results

    assert results.scorer.name == "Qwen2.5-7B"
