"""`evaluate`, `compare` and `correlate` with objects and results in place of paths."""

import datasets
import pandas as pd
import pyarrow as pa
import pytest

from rewardsmith import InputError, JudgeSpec, RewardSpec, compare, correlate, evaluate, skill
from rewardsmith.schemas.scorers import scorer_spec
from tests.support import evaluations
from tests.support.files import write_jsonl

BENCH = [
    {"id": n, "subset": "AB"[n % 2], "prompt": f"Sum {n}?", "chosen": ["x" * n or "y"]}
    | {"rejected": ["no", "nope"]}
    for n in range(8)
]
POOLS = [
    {"task": "sums", "id": n, "prompt": f"{n}?", "candidates": ["no", "y" * n + "!"]}
    | {"correct": [False, True]}
    for n in range(4)
]
KINDS = {
    "list": list,
    "generator": iter,
    "DataFrame": pd.DataFrame,
    "Table": pa.Table.from_pylist,
    "Dataset": datasets.Dataset.from_list,
}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    evaluations.without_pages(monkeypatch)
    monkeypatch.chdir(tmp_path)


def scores(right):
    """Right on the first so many items."""
    return [{"id": n, "scores": [1.125 * (n < right), 0.5, 0.25]} for n in range(8)]


def figures(result):
    return result.results.benchmark.digest, result.results.subsets, result.results.scores_digest


@pytest.mark.parametrize("kind", KINDS)
def test_an_object_gives_the_figures_of_the_same_rows_in_a_file(kind, tmp_path):
    def run(folder, given):
        evaluated = [
            evaluate(
                given(BENCH, "bench"), f"{folder}/{n}", scores=given(scores(n), "s"), name=f"m{n}"
            )
            for n in (2, 5, 7)
        ]
        ppo = [{"model": f"m{n}", "score": n + 0.125, "seed": 1} for n in (2, 5, 7)]
        pool_scores = [{"id": n, "scores": [1.5, n]} for n in range(4)]
        study = correlate(
            evaluated,
            f"{folder}/study",
            pools=given(POOLS, "pools"),
            pool_scores={"m5": given(pool_scores, "pool-scores")},
            ppo=given(ppo, "ppo"),
        )
        return [*map(figures, evaluated)], study.pools_digest, study.tasks, study.relations

    from_files = run("files", lambda rows, name: write_jsonl(tmp_path / f"{name}.jsonl", rows))

    assert run("objects", lambda rows, _: KINDS[kind](rows)) == from_files
    assert from_files[3][-1].values == {"m2": 2.125, "m5": 5.125, "m7": 7.125}


def test_a_dataset_dict_gives_one_split_by_its_exact_name():
    sizes = {"train": 8, "test": 3, "test-hard": 2}
    splits = datasets.DatasetDict(
        {k: datasets.Dataset.from_list(BENCH[:n]) for k, n in sizes.items()}
    )

    def items(**split):
        rows = scores(1)[: sizes[split.get("split", "test")]]
        return evaluate(splits, "out", scores=rows, **split).results.benchmark.items

    assert (items(), items(split="test-hard"), items(split="train")) == (3, 2, 8)
    with pytest.raises(InputError, match=r"no split 'tset'\. Did you mean 'test'"):
        evaluate(splits, "out", scores=scores(1), split="tset")


@pytest.mark.parametrize(
    ("bench", "given", "message"),
    [
        (pd.DataFrame(), scores(1), "<DataFrame> has no rows"),
        (pd.DataFrame(BENCH).drop(columns="chosen"), scores(1), "<DataFrame>.* no 'chosen'"),
        (BENCH, pd.DataFrame(scores(1)[1:]), "<DataFrame> has no line for 1 of 8"),
        (BENCH, [{"id": 0, "scores": [float("nan"), 0, 0]}], "<list>.*score of reply 0"),
        (BENCH, 7, "int cannot be read as rows"),
    ],
)
def test_a_bad_object_is_named_and_not_printed(bench, given, message):
    with pytest.raises(InputError, match=message) as refused:
        evaluate(bench, "out", scores=given)

    assert len(str(refused.value)) < 250


def test_results_that_shared_a_folder_are_each_compared_by_their_own_scores(tmp_path):
    results = [evaluate(BENCH, "out", scores=scores(n), name=f"m{n}") for n in (2, 6)]

    standings = compare(results).standings

    assert [(s.name, s.overall.score) for s in standings] == [("m6", 0.75), ("m2", 0.25)]
    (tmp_path / "out/earlier").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="no longer has the scores of m2"):
        compare(results)
    with pytest.raises(InputError, match="A Results has no scores"):
        compare([result.results for result in results])


def test_a_result_or_its_folder_stands_for_its_scores():
    first = evaluate(BENCH, "first", scores=scores(2))
    by_folder = evaluate(BENCH, "again", scores="first")
    evaluate(BENCH, "first", scores=scores(6))

    by_result = evaluate(BENCH, "again", scores=first)

    assert figures(first) == figures(by_folder) == figures(by_result)
    with pytest.raises(InputError, match="would be replaced"):
        evaluate(BENCH, "first", scores="first")


def test_results_show_as_tables_in_which_users_text_stays_text():
    name = "<script>alert(1)</script>"
    bench = [row | {"subset": f"{row['subset']}{name}"} for row in BENCH]
    results = [evaluate(bench, str(n), scores=scores(n), name=f"{n}{name}") for n in (2, 4, 8)]
    ppo = [{"model": f"{n}{name}", "score": n} for n in (2, 4, 8)]

    shown = {
        "25.0%": results[0],
        "50.0%": compare(results),
        "+1.00": correlate(results, "c", ppo=ppo),
    }

    for figure, result in shown.items():
        page = result._repr_html_()
        assert f">{figure}" in page.partition("<table>")[2]
        assert ("<script" in page, "&lt;script" in page) == (False, True)
        assert len(repr(result)) < 100
    assert "no winner" in compare(results)._repr_html_()


def test_keywords_are_laid_over_a_spec():
    def spec(role, given, **keywords):
        return scorer_spec({role: given}, keywords)

    judge = JudgeSpec(model="hf:m", mode="rating", options={"max_tokens": 5})
    reward = RewardSpec(model="hf:m", lower_is_better=True, batch_size=4)

    assert spec("judge", "hf:m", mode="rating", judge_options={"max_tokens": 5}) == judge
    assert spec("judge", judge, mode=None, budget={}, lower_is_better=False) == judge
    assert spec("judge", judge, judge_options={"top_p": 1}).options == {"max_tokens": 5, "top_p": 1}
    assert spec("reward_model", reward, lower_is_better=False).sign == 1
    assert spec("reward_model", reward.model_copy(update={"batch_size": 1}), batch_size=4) == reward


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(BENCH, "o", judge="hf:m", subset=["A"]), "Did you mean 'subsets'"),
        (lambda: evaluate(BENCH, "o", judge="hf:m", max_token=5), "Did you mean 'max_tokens'"),
        (lambda: evaluate(BENCH, "o", judge="hf:m", label="a"), "--label goes with --reward-model"),
        (lambda: evaluate(BENCH, "o", scores="s", revision="a"), "with --reward-model or --judge"),
        (lambda: evaluate(BENCH, "o", scores="s", judge_options={"a": 1}), "--judge-option goes"),
        (lambda: evaluate(BENCH, "o", scores="s", dry_run=True), "--dry-run goes with"),
        (lambda: evaluate(BENCH, "o", judge=RewardSpec(model="hf:m")), "Pass it as reward_model="),
        (
            lambda: skill(
                BENCH, "o", judge=JudgeSpec(model="hf:m", budget={"calls": 1}), writer="hf:m"
            ),
            "unknown key 'budget'",
        ),
        (lambda: correlate([], "o", worker=2), r"correlate\(\) has no keyword 'worker'"),
        (
            lambda: skill(BENCH, "o", judge="hf:m", writer="hf:m", writer_option={}),
            "writer_options",
        ),
    ],
)
def test_an_unknown_or_misplaced_keyword_gets_a_short_error(call, message, tmp_path):
    with pytest.raises(InputError, match=message):
        call()

    assert list(tmp_path.iterdir()) == []
