"""What `compare` says of the items: suspicion, reliability, sources and cautions."""

import csv
import gzip
import io
import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from scipy.stats import spearmanr

from rewardsmith import InputError, compare, evaluate
from rewardsmith.scoring import contenders, diagnosis, folder, shared_items
from rewardsmith.scoring.benchmarks import read as benchmarks
from rewardsmith.scoring.statistics import bootstrap, credit, item_statistics
from rewardsmith.scoring.statistics.bootstrap import Mean
from rewardsmith.scoring.statistics.reliability import Noise
from tests.support import evaluations
from tests.support.evaluations import RIGHT, WRONG, case, judged, needle, outcome, scored, write

FIGURES = ["difficulty", "discrimination", "suspicion"]
ABILITIES = np.linspace(-1, 3.5, 10)


@pytest.fixture(autouse=True)
def _no_pages(monkeypatch):
    evaluations.without_pages(monkeypatch)


def simulated(abilities=ABILITIES, items=200, replies=2, flips=0, seed=0):
    """Each scorer's rows of scores, and the items' difficulties. The first labels are wrong."""
    draws = np.random.default_rng(seed)
    hardness = draws.normal(0, 1.2, items)
    is_right = draws.random((len(abilities), items)) < expit(np.subtract.outer(abilities, hardness))
    scores = np.eye(replies)[np.where(is_right, 0, draws.integers(1, replies, is_right.shape))]
    scores[:, :flips] = scores[:, :flips, ::-1].copy()
    return scores.tolist(), hardness


def analysed(scorers):
    return item_statistics.analyse([credit.mark(*scored(rows), "rewardbench2") for rows in scorers])


def by_id(analysis):
    return pd.DataFrame(analysis.records).astype({"id": int}).set_index("id").sort_index()


def table(scorers, **columns):
    return [
        {"scorer": f"s{s}", "id": n, "scores": list(row)} | {k: of(n) for k, of in columns.items()}
        for s, rows in enumerate(scorers)
        for n, row in enumerate(rows)
    ]


def found(items, flips):
    return (items.suspicion.nlargest(flips).index < flips).sum()


@pytest.mark.parametrize("replies", [2, 4])
def test_wrong_labels_are_the_most_suspect_and_hard_items_the_most_difficult(replies):
    scorers, hardness = simulated(replies=replies, flips=20)

    items = by_id(analysed(scorers))

    assert found(items, 20) >= 15
    assert spearmanr(items.difficulty[20:], hardness[20:]).statistic > 0.75
    assert items.discrimination[:20].mean() < -0.1 < 0.2 < items.discrimination[20:].mean()


def test_who_disagrees_counts_for_more_than_how_many():
    scorers, _ = simulated()
    for rank, rows in enumerate(scorers):
        rows += [(1, 0) if rank < 6 else (0, 1), (0, 1) if rank < 7 else (1, 0)]

    analysis = analysed(scorers)

    doubted, hard = (by_id(analysis).loc[n] for n in (200, 201))
    assert (doubted.wrong, hard.wrong) == (4, 7)
    assert doubted.suspicion > 0.2 > 0.01 > hard.suspicion
    assert doubted.discrimination < 0 < hard.discrimination


def test_copies_of_a_scorer_count_once_and_the_order_of_scorers_does_not_count():
    scorers, _ = simulated(flips=20)

    plain, crowded = analysed(scorers), analysed([*[scorers[0]] * 20, *scorers[::-1]])

    assert crowded.panel.distinct == pytest.approx(10, abs=0.05)
    assert by_id(crowded)[FIGURES].values == pytest.approx(by_id(plain)[FIGURES].values, abs=0.02)


def test_a_scorer_below_chance_and_missing_verdicts_hide_no_wrong_label():
    scorers, _ = simulated([-4, *ABILITIES], flips=20)
    for start, rows in enumerate(scorers):
        rows[start::11] = [(None, None)] * len(rows[start::11])

    items = by_id(analysed(scorers))

    assert found(items, 20) >= 15
    assert set(items.scorers) == {10}


@pytest.mark.parametrize(
    ("row", "difficulty", "saturated", "dead"),
    [
        (RIGHT, 0, True, False),
        (WRONG, 1, False, True),
        ((1, 1, 1, 1), 0.75, False, True),
        ((1, 1, 0, 0), 0.5, False, False),
        ((None, 1, 0, 0), 1, False, False),
    ],
)
@pytest.mark.parametrize("others", [0, 40])
def test_an_item_that_all_scorers_treat_alike(row, difficulty, saturated, dead, others):
    scorers, _ = simulated([0, 1, 3], items=others)

    items = by_id(analysed([[row, *rows] for rows in scorers]))

    item = items.loc[0]
    assert np.isfinite(items[FIGURES].values).all()
    assert (item.difficulty, item.saturated, item.dead) == (difficulty, saturated, dead)
    assert (item.discrimination, item.suspicion > 0) == (0, row == WRONG)


def test_trials_ties_and_needles_each_get_their_own_credit():
    ranked, tied = case("ranked"), case("tied:0", "Ties", right=2)
    pair, control = needle(0, 100, 0.5), needle(0, 100, 0.5, "needle_control")
    outcomes = [judged(ranked, lambda _: 0), outcome(tied, (3, 1, 2, 0))]
    outcomes += [outcome(pair, (0, 1)), outcome(control, (0, 1))]
    marked = credit.mark([ranked, tied, pair, control], outcomes, "rewardbench2")

    records = item_statistics.analyse([marked] * 3).records

    assert [(one.subset, one.difficulty, one.suspicion > 0) for one in records] == [
        ("Math", 0.75, False),
        ("Ties", 1, True),
        ("Needle", 1, False),
    ]


@pytest.mark.parametrize(
    ("abilities", "items", "copies", "expected"),
    [
        (ABILITIES, 200, 1, set()),
        ([0, 1, 3], 200, 1, {"few"}),
        ([0, 1, 3], 200, 2, {"few"}),
        (np.linspace(-2, 0.5, 6), 200, 1, {"weak"}),
        ([2] * 6, 200, 1, {"alike"}),
        (ABILITIES, 20, 1, {"few_items"}),
    ],
)
def test_scorers_that_cannot_judge_items_are_named_so(abilities, items, copies, expected):
    board = compare(table(simulated(abilities, items)[0] * copies))

    assert set(board.diagnosis.cautions) == expected
    assert set(board.diagnosis.cautions.values()) <= set(board.warnings)


def test_weak_is_measured_from_the_chance_of_the_items():
    panels = (analysed(simulated([0.6] * 5, replies=n)[0]).panel for n in (2, 4))

    assert ["weak" in dict(diagnosis.cautions(panel, 5)) for panel in panels] == [True, False]


def noise(credits, clusters=None):
    names = clusters or [str(n) for n in range(credits.shape[1])]
    return Noise.of([[Mean(names, row.tolist())] for row in credits], credits.shape[1])


def test_reliability_is_cronbachs_alpha_and_repeats_within_a_cluster_add_nothing():
    credits = np.array(simulated(items=20)[0])[:, :, 0]
    alpha = 20 / 19 * (1 - credits.var(axis=0).sum() / credits.sum(axis=1).var())

    repeated = noise(np.tile(credits, 3), [str(n) for n in range(20)] * 3)

    assert [noise(credits).reliability, repeated.reliability] == pytest.approx([alpha] * 2)
    assert noise(credits[:, :1]).reliability is None
    assert (noise(np.ones((3, 9))).reliability, noise(np.ones((3, 9))).items_for_gap(0.05)) == (
        0,
        None,
    )


def test_the_items_needed_find_the_gap_about_four_times_in_five():
    credits = np.array(simulated([1, 1.7], items=5000)[0])[:, :, 0]
    needed, draws = noise(credits).items_for_pair(0, 1), np.random.default_rng(0)

    samples = draws.choice(credits[0] - credits[1], (300, needed)).tolist()
    p_values = [bootstrap.p_value([Mean([*map(str, range(needed))], row)]) for row in samples]

    assert 0.7 < np.mean(np.array(p_values) < 0.05) < 0.87
    assert noise(credits).items_for_gap(np.ptp(credits.mean(axis=1))) == needed
    assert noise(np.array([[1] * 9, [0] * 9])).items_for_pair(0, 1) == 6


def test_three_scorers_get_a_table_of_items_and_two_do_not(tmp_path):
    scorers, _ = simulated([0, 1, 3], items=40)
    rows = table(scorers, subset=lambda n: "ab"[n % 2], source=lambda n: "web" if n < 10 else "log")

    board = compare(rows, tmp_path)

    items, credits = pd.read_parquet(tmp_path / "items.parquet"), np.array(scorers)[:, :, 0]
    assert list(items.columns[:5]) == ["id", "subset", *FIGURES]
    assert len(items) == board.items == 40
    odd = board.diagnosis.subsets["b"]
    assert (odd.saturated, odd.dead) == tuple((credits[:, 1::2] == n).all(0).sum() for n in (1, 0))
    assert board.sources == {"log": 30, "web": 10}
    web = {standing.name: standing.sources["web"].score for standing in board.standings}
    assert web == {f"s{n}": credits[n, :10].mean() for n in range(3)}
    assert compare(rows[:80], tmp_path).diagnosis is None
    assert not (tmp_path / "items.parquet").exists()


def test_a_users_own_table_of_items_is_left_alone(tmp_path):
    (tmp_path / "items.parquet").write_text("mine")
    rows = table([[RIGHT]] * 3)

    compare(rows[:2], tmp_path)
    with pytest.raises(InputError, match=r"already has 'items\.parquet'"):
        compare(rows, tmp_path)

    assert (tmp_path / "items.parquet").read_text() == "mine"


def test_the_sheet_takes_the_most_suspect_first(tmp_path):
    scorers, _ = simulated(ABILITIES[::2], items=60, flips=8)
    for n, rows in enumerate(scorers):
        write(tmp_path / str(n), *scored(rows), name=str(n))

    board = compare([tmp_path / str(n) for n in range(5)], tmp_path / "out")

    text = (tmp_path / "out" / board.review_sheet).read_text("utf-8-sig")
    ids = [row["prompt"].split()[-1] for row in csv.DictReader(io.StringIO(text))]
    suspicion = pd.read_parquet(tmp_path / "out/items.parquet").set_index("id").suspicion
    assert ids == [item.id for item in board.suspects] != sorted(ids)
    assert suspicion[ids].is_monotonic_decreasing
    assert set(suspicion.nlargest(5).index) <= set(ids)


def test_a_source_reaches_the_comparison_and_changes_no_digest(tmp_path):
    bench = [{"id": n, "prompt": f"{n}?", "chosen": "yes", "rejected": "no"} for n in range(2)]
    sourced = [bench[0] | {"source": "web"}, bench[1] | {"source": {"url": "x"}}]
    old, new = tmp_path / "old", tmp_path / "new"
    cases = benchmarks.read(bench).cases
    outcomes = [outcome(one, (1, 0)) for one in cases]
    write(old, cases, outcomes)
    stored = pq.read_table(old / folder.CASES)
    pq.write_table(stored.drop_columns("source"), old / folder.CASES)

    evaluate(sourced, new, scores=[{"id": n, "scores": [1, 0]} for n in range(2)])

    assert compare([old, new], rule="strict").sources == {"web": 1}
    assert benchmarks.read(sourced).about.digest == benchmarks.read(bench).about.digest


def test_an_eval_folder_gains_its_sources_when_it_is_written_again(tmp_path):
    cases, outcomes = scored([RIGHT])
    write(tmp_path, cases, outcomes)

    results = write(tmp_path, [replace(cases[0], source="web")], outcomes)

    assert folder.read_scores(tmp_path, results)[0][0].source == "web"


@pytest.mark.parametrize("seed", range(2))
def test_most_of_40_flipped_labels_of_llmbar_are_among_the_40_most_suspect(data, seed):
    if not (path := data / "scores/llmbar_verdicts.jsonl.gz").exists():
        pytest.skip("The public corpora lack LLMBar's verdicts.")
    rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    rows = [row for row in rows if row["subset"].startswith(("natural", "adversarial"))]
    keys = [(row["subset"], str(row["index"])) for row in rows]
    flipped = set(random.Random(seed).sample(sorted(set(keys)), 40))
    for key, row in zip(keys, rows, strict=True):
        row["label"] = 3 - row["label"] if key in flipped else row["label"]
    scorers, _ = contenders.read(rows, None)

    records = item_statistics.analyse(shared_items.mark(scorers, "strict", False)).records

    items = pd.DataFrame(records).set_index(["subset", "id"])
    assert (len(scorers), len(items)) == (65, 419)
    assert len(flipped & set(items.suspicion.nlargest(40).index)) >= 26
    assert len(flipped & set(items.wrong.nlargest(40).index)) < 16
