"""Many scorers' recorded scores and verdicts in one table."""

import json

import pandas as pd
import pytest

from rewardsmith import InputError, compare, evaluate
from tests.support.files import write_jsonl

BENCH = [{"id": n, "prompt": f"Say {n}.", "chosen": f"{n}", "rejected": "no"} for n in range(4)]
SCORES = [
    {"scorer": scorer, "id": n, "scores": [int(n < right), 0.5]}
    for scorer, right in (("good", 3), ("bad", 1))
    for n in range(4)
]
# Right in both orders, always the first slot, wrong in both, and no verdict in either.
VERDICTS = [
    {"id": n, "label": label, "winner": first, "winner_swapped": second}
    for n, (label, first, second) in enumerate([(2, 2, 2), (2, 1, 2), (1, 2, 2), (1, None, None)])
]


def overall(board):
    return {standing.name: standing.overall.score for standing in board.standings}


def test_a_table_ranks_its_scorers_without_any_text(tmp_path):
    board = compare(write_jsonl(tmp_path / "t.jsonl", SCORES), tmp_path / "out")

    assert overall(board) == {"good": 0.75, "bad": 0.25}
    assert ([item.id for item in board.suspects], board.review_sheet) == (["3"], None)
    assert "--benchmark" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    "text",
    [
        'scorer,id,scores\ngood,0,"[1, 0.5]"\nbad,0,"[0, 0.5]"\n',
        "Our run\n\nJudge;ID;Chosen score;Rejected score\ngood;0;1,5;0,5\n\nbad;0;0,25;0,5\n",
        "reward_model\tprompt\tscores_chosen\tscores_rejected\ngood\tHi\t2\t1\nbad\tHi\t1\t1\n",
        "scorer,id,score_chosen,score_rejected,label,winner,winner_swapped\n"
        "good,0,2,1,,,\nbad,0,,,1,2,\n",
        "judge,id,label,winner,winner_swapped\ngood,0,1,1,\nbad,0,1,2,2\n",
        "judge,index,label,winner\ngood,0,B,b\nbad,0,B,A\n",
        "judge,index,label,winner\ngood,0,2,2.0\nbad,0,2,tie\n",
    ],
)
def test_a_table_is_read_as_people_save_it(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)

    assert overall(compare([tmp_path / "t.csv"])) == {"good": 1, "bad": 0}


def test_verdicts_in_both_orders_give_accuracy_agreement_and_the_favoured_slot(tmp_path):
    (alone,) = compare(pd.DataFrame(VERDICTS)).standings
    joined = evaluate(BENCH, tmp_path, scores=write_jsonl(tmp_path.parent / "v.jsonl", VERDICTS))

    for found in alone.subsets["all"], joined.results.subsets["all"]:
        assert (found.score, found.agreement, found.unscored) == (3 / 8, 3 / 4, 1)
    assert [slot.score for slot in joined.results.diagnostics.positions[0].picked] == [4 / 6, 2 / 6]


@pytest.mark.parametrize(
    ("rule", "score"), [("strict", 0.5), ("rewardbench2", 0.75), ("judgebench", 1)]
)
def test_a_tie_in_one_order_is_a_shared_first_place_and_no_agreement(rule, score):
    rows = [{"id": 0, "label": 1, "winner": "1", "winner_swapped": "tie"}]

    found = compare(rows, rule=rule).standings[0].subsets["all"]

    assert (found.score, found.agreement, found.unscored) == (score, 0, 0)


def test_a_null_score_is_a_missing_verdict():
    rows = [{"id": n, "chosen_score": s, "rejected_score": 0} for n, s in enumerate([1, None])]

    found = compare(rows).standings[0].subsets["all"]

    assert (found.score, found.unscored) == (0.5, 1)


def test_a_key_that_is_given_twice_is_refused(tmp_path):
    with pytest.raises(InputError, match="`where` twice"):
        compare(f"{write_jsonl(tmp_path / 't.jsonl', SCORES)}#where=id=0,where=scorer=good")


def test_a_chosen_reply_must_win_each_of_its_duels():
    verdicts = {"all": ["A", "B"], "half": ["A", "A"], "silent": ["A", None]}
    rows = [
        {"scorer": name, "problem": "p", "score": said, "chosen_position": ["A", "B"]}
        for name, said in verdicts.items()
    ]

    assert overall(compare(rows)) == {"all": 1, "half": 0, "silent": 0}


def test_a_table_joins_an_eval_folder_through_the_benchmark(tmp_path):
    ours = evaluate(BENCH, tmp_path / "e", reward_model=lambda _, r: r == "no", name="ours")
    table = write_jsonl(tmp_path / "t.jsonl", SCORES)

    board = compare([ours, table], tmp_path / "out", benchmark=BENCH)

    assert overall(board) == {"good": 0.75, "bad": 0.25, "ours": 0}
    assert "Say 3." in (tmp_path / "out" / board.review_sheet).read_text()
    with pytest.raises(InputError, match="--benchmark"):
        compare([ours, table])


def test_a_glob_of_eval_folders_is_not_taken_for_rows(tmp_path):
    for name, right in ("long", False), ("short", True):
        scores = [{"id": n, "scores": [int(right), 0.5]} for n in range(4)]
        evaluate(BENCH, tmp_path / name, scores=scores, name=name)

    assert overall(compare(tmp_path.glob("*"))) == {"short": 1, "long": 0}


def test_scores_by_step_are_left_out_and_named():
    steps = {"scorer": "prm", "id": 0, "scores": [[0.9, 0.1], [0.5]]}

    board = compare([*SCORES, steps])

    assert (set(overall(board)), "prm gave a reply" in board.warnings[0]) == ({"good", "bad"}, True)


def test_items_of_one_prompt_are_one_cluster():
    def width(prompts):
        rows = [{"prompt": prompt, "scores": [n % 2, 0.5]} for n, prompt in enumerate(prompts)]
        found = compare(rows).standings[0].overall
        return found.high - found.low

    assert width(["a", "b"] * 20) > 2 * width(map(str, range(40)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*SCORES, SCORES[0]], "has scores from this scorer already"),
        ([*SCORES, {"id": 9, "scores": [1, 0]}], "names no scorer"),
        ([*SCORES, SCORES[0] | {"scorer": "Good", "id": 9}], "Spell it one way"),
        (SCORES[:-1], "--common"),
        ([{"scores": [1, 0]}], "no 'id' and no 'prompt'"),
        ([{"id": 0, "scores": [1]}], "a chosen and a rejected"),
        ([{"id": 0, "label": "B>A", "scores": [0, 1]}], "the second reply is the better"),
        ([{"id": 0, "score_chosen": [1, 2], "score_rejected": [0, 3]}], "Add --benchmark"),
        ([{"id": "tied:0", "subset": "Ties", "scores": [1, 1, 0]}], "'num_correct'"),
        ([{"id": 0, "config": "needle", "scores": [1, 0]}], "Add --benchmark"),
        ([{"id": 0, "points": 1}], "there is no 'scores'"),
        ([{"id": 0, "winner": 1}], "there is no 'label'"),
        ([{"id": 0, "label": 0, "winner": 1}], "names no reply as the better"),
        ([{"id": 0, "label": 1, "winner": "left"}], "Write 1 or 2"),
        ([{"id": 0, "score": ["A"], "chosen_position": ["A", "B"]}], "1 verdicts and 2"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(write_jsonl(tmp_path / "t.jsonl", rows))


def test_llmbars_published_accuracy_and_agreement_are_reproduced(data):
    board = compare(f"{data}/scores/llmbar_verdicts.jsonl.gz#where=strategy=Vanilla")
    lines = (data / "scores" / "llmbar_published.jsonl").read_text().splitlines()
    published = [row for row in map(json.loads, lines) if row["strategy"] == "Vanilla"]
    ours = {standing.name: standing.subsets for standing in board.standings}

    assert len(published) == 30
    for row in published:
        found, theirs = ours[f"{row['judge']} Vanilla"][row["subset"]], row["statistics"]
        figures = (theirs[key].split()[-1].rstrip("%") for key in ("correct_average", "equal"))
        assert [100 * found.score, 100 * found.agreement] == pytest.approx([*map(float, figures)])
