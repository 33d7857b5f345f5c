"""Correlating benchmark scores with downstream results, from folders to figures."""

import json

import numpy as np
import pytest
from scipy import stats

from rewardsmith import InputError
from rewardsmith.cli import evaluation_printing
from rewardsmith.schemas.correlation import DownstreamRelation
from rewardsmith.scoring import correlation_folder
from rewardsmith.scoring.benchmarks import pools, ppo_table
from rewardsmith.scoring.statistics import correlation
from tests.support import evaluations, studies
from tests.support.studies import MARKUP, SKILLS, evaluated, picking


def test_the_coefficients_and_pearsons_interval_are_scipys():
    x, y = [1, 2, 2, 4, 7, 9], [3, 1, 4, 4, 9, 8]
    found, pearson = correlation.coefficients(x, y), stats.pearsonr(x, y)

    assert found.spearman.score == pytest.approx(stats.spearmanr(x, y).statistic)
    assert found.pearson.score == pytest.approx(pearson.statistic)
    assert (found.pearson.low, found.pearson.high) == pytest.approx(pearson.confidence_interval())


@pytest.mark.parametrize(("count", "rho"), [(4, 0), (5, 0.8), (12, 0.5)])
def test_intervals_hold_the_truth_even_with_few_models(count, rho):
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], (300, count))
    found = [correlation.coefficients(*sample.T) for sample in draws]
    spearman = 6 / np.pi * np.arcsin(rho / 2)

    assert np.mean([one.pearson.low <= rho <= one.pearson.high for one in found]) > 0.92
    assert np.mean([one.spearman.low <= spearman <= one.spearman.high for one in found]) > 0.92


def test_perfect_agreement_among_a_few_proves_nothing_and_a_constant_has_no_coefficient():
    assert correlation.coefficients([1, 2, 3], [1, 2, 3]).pearson.low == -1
    assert correlation.coefficients([1, 2, 3, 4], [1, 2, 4, 8]).spearman.low < 0
    assert correlation.coefficients([1, 2, 3], [0.3, 0.1 + 0.2, 0.3]).pearson is None


def test_a_correlation_that_one_model_carries_is_called_out():
    y = [0, 61, 60, 59, 60, 58, 59, 58, 57, 58]
    found = correlation.coefficients([0, *range(50, 59)], y)
    values = dict(zip("abcdefghij", y, strict=True))
    (said,) = correlation.warnings(
        [DownstreamRelation(kind="ppo", name="x", values=values, coefficients=[found])]
    )

    assert found.pearson.score > 0.9
    assert said.endswith("Without it, that is -0.86.")


@pytest.fixture
def table(tmp_path):
    def read(text):
        (tmp_path / "ppo.csv").write_text(text)
        return ppo_table.read(tmp_path / "ppo.csv", {n: [n] for n in ("lab/a", "lab/b", "x/b")})

    return read


def test_the_ppo_table_joins_by_name_and_says_what_it_left(table):
    results, notes = table(
        "Model;seed;GSM8K;chat;note\nhf:lab/b;1;59,5;;ok\nA;2;60;7%;\nc;3;1;1%;\n"
    )

    assert [(one.name, one.values) for one in results] == [
        ("GSM8K", {"lab/a": 60, "lab/b": 59.5}),
        ("chat", {"lab/a": 7}),
    ]
    assert [note.partition(": ")[2] for note in notes] == ["'c'.", "x/b.", "seed, note."]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,1\nlab/a,2", "line 3: lab/a has a row already"),
        ("b,1", "line 2: 'b' fits lab/b and x/b"),
        ("a,1\nx/b,crashed", "line 3: 'score' is 'crashed'"),
        ("a,0.5\nx/b,60%", "line 3: only some of 'score' has a % sign"),
        ("z,1", "names none of the models"),
        ("a,good", "no column of results"),
    ],
)
def test_a_bad_ppo_table_is_named(table, rows, cause):
    with pytest.raises(InputError, match=f"ppo.csv.*{cause}"):
        table(f"model,score\n{rows}\n")


@pytest.fixture(autouse=True)
def _no_pages(monkeypatch):
    evaluations.without_pages(monkeypatch)


@pytest.fixture(scope="module")
def found():
    return studies.two_tasks()


def test_each_subset_is_correlated_with_each_result_and_all_is_saved(tmp_path, found, capsys):
    out, result = tmp_path / "out", studies.correlated(tmp_path, found)
    mean, *_, ppo = result.relations

    assert mean.values == pytest.approx(SKILLS)
    for relation, sign in (mean, 1), (ppo, -1):
        pearson = {row.subset: row.pearson.score for row in relation.coefficients}
        assert pearson == pytest.approx({None: sign, "Math": sign, "Focus": -sign})
    assert "with only 4 models" in result.warnings[0]
    assert result.notes == ["Models with no scores for the pools: judge."]
    assert json.loads((out / "correlation.json").read_text()) == result.model_dump(mode="json")
    saved = pools.read([out / "pools.jsonl"]).supplied(out / result.models[MARKUP].pool_scores)
    assert saved == picking(found, 0.5)
    evaluation_printing.correlation(result, str(out))
    shown = capsys.readouterr().out
    assert ("+1.00 (-0.73 to +1.00)" in shown, "90.0 (" in shown) == (True, True)


def test_two_models_get_curves_and_no_coefficient(tmp_path, found):
    folders = [
        evaluated(tmp_path / name, "scores", skill) for name, skill in (("a", 0.2), ("b", 0.4))
    ]
    study = correlation_folder.prepare(folders, tmp_path / "out")
    result = correlation_folder.write(
        study, found, {n: picking(found, 0.5) for n in study.evaluated}
    )

    assert list(result.tasks["a"].curves) == ["a", "b"]
    assert not any(relation.coefficients for relation in result.relations)
    assert result.warnings == ["A correlation needs 3 models or more, and this has 2."]
    with pytest.raises(InputError, match="scores do not fit"):
        correlation_folder.write(study, found, {"a": picking(found, 0.5)[1:]})


def test_folders_that_cannot_be_set_side_by_side_and_a_taken_out_are_refused(tmp_path):
    one, other = evaluated(tmp_path / "a", "a", 0.2), evaluated(tmp_path / "b", "b", 0.4, "other")
    (one / "report.html").write_text("An evaluation's.")

    for folders, out, cause in (
        ([one, other], tmp_path / "out", "scored different items"),
        ([one, one], tmp_path / "out", "the same scorer"),
        ([one], one, "no `correlate` wrote"),
    ):
        with pytest.raises(InputError, match=cause):
            correlation_folder.prepare(folders, out)
