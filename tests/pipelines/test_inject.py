"""Needles by themselves, from the command line and from Python."""

import pytest

import rewardsmith
from tests.support.files import SAMPLE, read_jsonl, read_parquet, sample_recipe, write_jsonl

ANSWERS = SAMPLE / "long_answers.jsonl"
GRID = ("--lengths", "300,550", "--positions", "0,0.5,1")


def test_long_answers_become_a_release_that_admits_to_no_leak_check(tmp_path, cli):
    out = tmp_path / "my needles"

    runs = [cli("inject", ANSWERS, "--out", out, *GRID, "--kinds", "unit,safety") for _ in range(2)]

    assert [done.status for done in runs] == [0, 0]
    assert "already there" in runs[1].out
    needles, controls = (read_parquet(*out.glob(f"{n}/*")) for n in ("needle", "needle_control"))
    assert len(needles) == len(controls) == 3 * 2 * 3
    assert {needle["kind"] for needle in needles} <= {"unit", "safety"}
    assert "no prompt was checked for leaks" in (out / "README.md").read_text()
    assert str(SAMPLE) not in (out / "recipe.yaml").read_text()


@pytest.mark.parametrize("leak", [0, 1])
def test_a_clean_answer_takes_the_place_of_one_whose_prompt_leaks(tmp_path, leak):
    (tmp_path / "eval.txt").write_text(read_jsonl(ANSWERS)[leak]["prompt"])
    grid = {"lengths": [300], "positions": 2, "kinds": ["date"], "most": 2}

    result = rewardsmith.inject(ANSWERS, tmp_path / "out", against=tmp_path / "eval.txt", **grid)

    assert result.rows["needle/test"] == 2 * 2


def test_short_answers_are_edited_in_place_and_kept_apart_from_the_sweeps(tmp_path):
    """There are enough of them to fill a shard that has no sweep."""
    sums = [
        {
            "prompt": f"Weigh {n} crates.",
            "response": f"The crates weigh {n} * 4 = {4 * n} kilograms.",
        }
        for n in range(11, 21)
    ]
    path = write_jsonl(tmp_path / "rows.jsonl", [*sums, *read_jsonl(ANSWERS)])
    grid = {"lengths": [300], "positions": 2, "kinds": ["date", "calculation"]}

    result = rewardsmith.inject(path, tmp_path / "out", **grid)

    assert result.rows == {"needle/test": 6, "needle_control/test": 6, "needle_in_place/test": 10}
    edit = read_parquet(*tmp_path.glob("out/needle_in_place/*"))[0]
    assert edit["true_text"] in edit["evidence"]
    assert (edit["position_requested"], 0.5 < edit["position"] < 1) == (None, True)


def test_real_chinese_answers_get_chinese_needles(data, tmp_path):
    path = data / "longform" / "hellobench_chat_zh_gpt4o_mini.jsonl"
    options = {"lengths": [2000], "kinds": ["arithmetic"], "most": 10}

    rewardsmith.inject(f"{path}#field=id,response_field=response_zh", tmp_path / "zh", **options)

    needles = read_parquet(*tmp_path.glob("zh/needle/*"))
    assert len(needles) >= 5 * 8
    assert all(needle["false_text"].endswith("。") for needle in needles)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ((ANSWERS, "--lengths", "1k"), 2, "Write it as 1000,2000"),
        ((ANSWERS, "--kinds", "facts"), 2, "'fact'"),
        ((ANSWERS, "--kinds", "topical"), 2, "`writer`"),
        ((ANSWERS, "--positions", "1"), 2, "at least 2"),
        ((SAMPLE / "prompts.jsonl",), 2, "response_field"),
        (
            (ANSWERS, "--lengths", "300", "--tolerance", "0", "--kinds", "date"),
            1,
            "wider tolerance",
        ),
        ((ANSWERS, "--lengths", "5000"), 1, "answer_too_short"),
    ],
)
def test_a_mistake_is_named(tmp_path, cli, arguments, status, words):
    done = cli("inject", *arguments, "--out", tmp_path / "out")

    assert (done.status, words in done.err) == (status, True)
    assert not (tmp_path / "out").exists()


def test_until_a_stage_that_is_not_needed_stops_before_the_next(tmp_path):
    recipe = sample_recipe(tmp_path, subsets={}, evals=[], sources=[])

    result = rewardsmith.build(recipe, tmp_path / "out", until="recheck_long")

    assert [count.stage for count in result.funnel] == ["ingest_long", "screen_long"]
