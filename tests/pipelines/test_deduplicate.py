"""Deduplication gives what a plain loop gives, however its work is cut up or interrupted."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

from rewardsmith.curation.duplicates import Rules
from rewardsmith.errors import RunInterrupted
from rewardsmith.pipelines.runner import Runner
from rewardsmith.storage.runs import Limits
from rewardsmith.storage.work import WorkFolder
from rewardsmith.transforms.base import Batch
from rewardsmith.transforms.deduplicate import DeduplicatePrompts
from tests.support.duplicates import (
    RULES,
    as_stage,
    chain,
    copies,
    drops_in,
    expected_drops,
    family,
    mixed,
    tables,
)


@dataclass
class Stopping(Runner):
    """Stops after some pipelines."""

    most: int = 1000
    started: int = 0

    def run(self, *arguments):
        if self.started == self.most:
            raise RunInterrupted("Stopped.")
        self.started += 1
        super().run(*arguments)


def in_process(rows, rules, used, size, buckets):
    batches = [Batch(table, n) for n, table in enumerate(tables(rows, size))]
    context = [Batch(t, n, is_context=True) for n, t in enumerate(tables(used, 7), len(batches))]
    made = DeduplicatePrompts(rules, buckets).run(batches + context)
    return drops_in(batch.table for batch in made if not batch.is_context)


@pytest.mark.parametrize("seed", range(12))
def test_drops_and_evidence_are_a_plain_loops_in_any_order_and_shards(seed):
    rng = random.Random(seed)
    rows, used = mixed(seed, 150), mixed(seed + 100, rng.choice([0, 10]))
    rules = RULES if seed % 2 else Rules(rng.choice([None, 0.5, 0.8, 1]), rng.choice([None, 2]))
    expected = expected_drops(rows, rules, used)

    assert 0 < len(expected) < len(rows)
    for size, buckets in [(150, 1), (rng.randint(5, 40), rng.randint(2, 5))]:
        assert in_process(rng.sample(rows, len(rows)), rules, used, size, buckets) == expected


@pytest.mark.parametrize(
    "make",
    [lambda: mixed(0, 500), lambda: chain(500), lambda: family(800), lambda: copies(800)],
    ids=["mixed", "chain", "family", "copies"],
)
def test_skewed_pools_give_the_same_through_an_external_sort(tmp_path, make):
    rows, used = make(), mixed(1, 10)
    expected = expected_drops(rows, RULES, used)
    random.Random(0).shuffle(rows)

    assert 0 < len(expected) < len(rows)
    assert as_stage(Runner(WorkFolder.open(tmp_path)), rows, used, size=100) == expected
    assert [folder.name.split("-")[0] for folder in (tmp_path / "stages").iterdir()] == [
        "deduplicate"
    ]


@pytest.mark.parametrize("make", [family, copies])
def test_the_crowded_pools_reach_the_limit_on_comparisons(make):
    rows = make(800)

    assert expected_drops(rows, RULES) != expected_drops(rows, RULES, comparisons=800)


def test_a_crowd_of_used_prompts_displaces_new_ones():
    rows, used = family(40), family(300)

    found = in_process(rows, RULES, used, 15, 2)

    assert found == expected_drops(rows, RULES, used)
    assert Counter(drop.reason for drop in found.values())["used_before"] > 10


def test_a_run_that_stops_after_every_step_repeats_none(tmp_path):
    rows, limits = mixed(2, 120), Limits(fan_in=2)
    whole = Stopping(WorkFolder.open(tmp_path / "whole"))
    expected, work = as_stage(whole, rows, limits=limits), WorkFolder.open(tmp_path / "stopped")

    for _ in range(whole.started - 1):
        with pytest.raises(RunInterrupted, match="Stopped"):
            as_stage(Stopping(work, most=1), rows, limits=limits)

    assert as_stage(Stopping(work, most=1), rows, limits=limits) == expected
    assert as_stage(Stopping(work, most=0), rows, limits=limits) == expected


def test_only_the_last_finished_step_keeps_its_runs(tmp_path):
    with pytest.raises(RunInterrupted, match="Stopped"):
        as_stage(Stopping(WorkFolder.open(tmp_path), most=4), mixed(3, 120))

    assert {run.parent.name for run in tmp_path.rglob("*.run")} == {"4"}


def test_a_sort_starts_over_when_a_finished_step_loses_a_marker(tmp_path):
    rows, work = mixed(3, 120), WorkFolder.open(tmp_path)
    with pytest.raises(RunInterrupted, match="Stopped"):
        as_stage(Stopping(work, most=4), rows)
    max(tmp_path.glob("stages/*_sort-*/2/*.done.json")).write_text("{")

    assert as_stage(Runner(work), rows) == expected_drops(rows, RULES)


@pytest.mark.parametrize(("is_removed", "steps"), [(False, 1), (True, 4)])
def test_a_damaged_run_is_made_again(tmp_path, is_removed, steps):
    rows, work = mixed(3, 120), WorkFolder.open(tmp_path)
    with pytest.raises(RunInterrupted, match="Stopped"):
        as_stage(Stopping(work, most=steps), rows)
    run = max(tmp_path.rglob("*.run"))
    run.unlink() if is_removed else run.write_bytes(run.read_bytes()[::-1])

    with pytest.raises(RunInterrupted, match="is damaged"):
        as_stage(Runner(work), rows)

    assert as_stage(Runner(work), rows) == expected_drops(rows, RULES)
