"""Stages and how they resume."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from rewardsmith import InputError, RewardsmithError
from rewardsmith.pipelines import embedded
from rewardsmith.pipelines.checkpoint import checkpoint
from rewardsmith.pipelines.runner import Runner
from rewardsmith.schemas.statistics import Calls, Statistics
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder
from tests.support.counting import Apply, Numbers, note_process, run


def refuse(batch):
    raise InputError("first line\nsecond line")


def test_only_shards_without_a_sound_marker_run_again(tmp_path):
    folder = Path(run(tmp_path, note_process).folder.url)
    (folder / "00001.done.json").unlink()
    (folder / "00003.done.json").write_text('{"entered"')

    assert run(tmp_path, note_process).fresh == {"00001", "00003"}
    assert run(tmp_path, refuse).fresh == set()


def test_every_setting_of_a_transform_is_in_its_fingerprint(tmp_path):
    settings = [None, 1, {"a": {"x"}}, {"a": {"y"}}, None, {"a": {"x"}}]

    made = [len(run(tmp_path, note_process, setting).fresh) for setting in settings]

    assert made == [4, 4, 4, 4, 0, 0]


def test_a_shard_with_an_unsettled_call_is_made_again(tmp_path):
    def fail_once(batch):
        return batch.with_table(batch.table, Statistics(calls=Calls(unsettled=batch.number == 2)))

    run(tmp_path, fail_once)

    assert run(tmp_path, note_process).fresh == {"00002"}


def test_statistics_add_up_over_shards(tmp_path):
    def count(batch):
        calls = Calls(paid={"judging": 2}, used={f"key {batch.number % 2}"})
        found = Statistics(calls=calls, dates={"log": {f"day {batch.number}"}}, tokens=5)
        return batch.with_table(batch.table, found)

    first, again = run(tmp_path, count), run(tmp_path, count)

    assert again.statistics == Statistics(
        calls=Calls(paid={"judging": 8}, used={"key 0", "key 1"}),
        dates={"log": {"day 0", "day 1", "day 2", "day 3"}},
        tokens=20,
    )
    assert (first.paid, again.paid) == ({"judging": 8}, {})


def test_kept_rows_can_be_recut_across_shards(tmp_path):
    batches = run(tmp_path, note_process).batches(rows=5)

    assert [rows.read()["n"].to_pylist() for rows in batches] == [
        [0, 1, 2, 3, 4],
        [5, 6, 7, 8, 9],
        [10, 11],
    ]


def test_a_transform_cannot_lose_a_row_without_a_reason(tmp_path):
    with pytest.raises(RewardsmithError, match="took 3 rows and gave 2"):
        run(tmp_path, lambda batch: batch.with_table(batch.table.slice(1)))


def test_an_error_in_a_transform_arrives_as_it_was_raised(tmp_path):
    with pytest.raises(InputError) as caught:
        run(tmp_path, refuse)

    assert str(caught.value) == "first line\nsecond line"


@pytest.mark.parametrize("root", ["local", "memory://atomic"])
def test_a_failed_write_leaves_the_old_file(tmp_path, root):
    folder = str(tmp_path) if root == "local" else root
    files.write_bytes(f"{folder}/file", b"old")

    def write_half():
        with files.open_write(f"{folder}/file") as file:
            file.write(b"ne")
            raise OSError("no space left")

    with pytest.raises(OSError, match="no space"):
        write_half()
    assert (files.names_in(folder), files.read_bytes(f"{folder}/file")) == (["file"], b"old")


def test_a_work_folder_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "work.json").write_text('{"format_version": 2}')

    with pytest.raises(InputError, match="Upgrade"):
        WorkFolder.open(tmp_path)


@dataclass
class OnACluster(Runner):
    """Runs on this machine all the same, and notes how many tasks each pipeline has."""

    is_cluster = True
    jobs = ()

    def run(self, graph, sizes, uses_models):
        self.jobs += (len(sizes),)
        embedded.run(graph, [])


class Limited(Apply):
    shares_limits = True


@pytest.mark.parametrize(("kind", "jobs"), [(Limited, (1, 1, 1, 1)), (Apply, (4,))])
def test_on_a_cluster_batches_that_share_a_limit_take_turns(tmp_path, kind, jobs):
    runner = OnACluster(WorkFolder.open(tmp_path))

    assert checkpoint(runner, "count", Numbers(), kind(note_process)).kept == 12
    assert runner.jobs == jobs
