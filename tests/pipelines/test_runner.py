"""Stages, resume, and the workarounds for Beam's worker processes."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

from rewardsmith import InputError, RewardsmithError, RunInterrupted
from rewardsmith.pipelines import embedded
from rewardsmith.pipelines.runner import Runner
from rewardsmith.storage import files
from rewardsmith.storage.shards import tasks_for
from rewardsmith.storage.work import WorkFolder
from rewardsmith.transforms.shards import MapShards


@dataclass(frozen=True)
class Numbers:
    start: int
    rows: int = 3

    def read(self):
        return pa.table({"n": range(self.start, self.start + self.rows)})


def note_process(shard):
    return shard.holding(shard.table, {f"process/{os.getpid()}": 1})


def note_listeners(shard):
    sockets = psutil.Process(os.getppid()).net_connections()
    return shard.holding(
        shard.table, {f"address/{s.laddr.ip}": 1 for s in sockets if s.status == "LISTEN"}
    )


def lose_a_row(shard):
    return shard.holding(shard.table.slice(1))


def refuse(shard):
    raise InputError("first line\nsecond line")


def die(shard):
    if shard.name == "00001":
        os.kill(os.getpid(), signal.SIGKILL)
    return shard


def linger(shard, folder):
    Path(folder, f"{os.getpid()}.pid").touch()
    time.sleep(60)


def run(folder, function, *settings, workers=1):
    work = WorkFolder.open(folder)
    tasks = tasks_for([Numbers(start) for start in range(0, 12, 3)])
    return Runner(work, workers).map(work.stage("count"), tasks, MapShards(function, *settings))


def test_only_shards_without_a_sound_marker_run_again(tmp_path):
    folder = Path(run(tmp_path, note_process).stage.url)
    (folder / "00001.done.json").unlink()
    (folder / "00003.done.json").write_text('{"entered"')

    assert run(tmp_path, note_process).fresh == {"00001", "00003"}
    assert run(tmp_path, refuse).fresh == set()


def test_kept_rows_can_be_recut_across_shards(tmp_path):
    tasks = run(tmp_path, note_process).tasks(rows=5)

    assert [task.read().table["n"].to_pylist() for task in tasks] == [
        [0, 1, 2, 3, 4],
        [5, 6, 7, 8, 9],
        [10, 11],
    ]


def test_a_transform_cannot_lose_a_row_without_a_reason(tmp_path):
    with pytest.raises(RewardsmithError, match="took 3 rows and gave 2"):
        run(tmp_path, lose_a_row)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_in_a_worker_arrives_as_it_was_raised(tmp_path, workers):
    with pytest.raises(InputError) as caught:
        run(tmp_path, refuse, workers=workers)

    assert str(caught.value) == "first line\nsecond line"


def test_workers_are_processes_even_where_python_has_a_space_in_its_path(tmp_path, monkeypatch):
    (tmp_path / "my env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "my env" / "bin" / "python"))

    processes = run(tmp_path / "work", note_process, workers=2).tally("process")

    assert len(processes.keys() - {str(os.getpid())}) == 2


def test_the_driver_listens_on_loopback_alone(tmp_path):
    addresses = run(tmp_path, note_listeners, workers=2).tally("address")

    assert addresses
    assert all(address.endswith("127.0.0.1") for address in addresses)


def test_a_killed_worker_stops_the_run_instead_of_hanging_it(tmp_path):
    with pytest.raises(RunInterrupted, match="worker process died"):
        run(tmp_path, die, workers=2)

    assert run(tmp_path, note_process).kept == 12


def test_workers_do_not_outlive_a_killed_driver(tmp_path):
    code = (
        "import sys; from tests.pipelines.test_runner import *; "
        "run(sys.argv[1], linger, sys.argv[1], workers=2)"
    )
    with subprocess.Popen([sys.executable, "-c", code, tmp_path]) as driver:
        while len(list(tmp_path.glob("*.pid"))) < 2 and driver.poll() is None:
            time.sleep(0.1)
        workers = [psutil.Process(int(path.stem)) for path in tmp_path.glob("*.pid")]
        driver.kill()

    _, left = psutil.wait_procs(workers, timeout=10)
    assert len(workers) == 2
    assert [worker for worker in left if worker.status() != psutil.STATUS_ZOMBIE] == []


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


@pytest.mark.parametrize(("shares_a_limit", "pipelines"), [(True, [1, 1, 1]), (False, [3])])
def test_on_a_cluster_tasks_that_share_a_limit_take_turns(
    tmp_path, monkeypatch, shares_a_limit, pipelines
):
    work, step, finished = WorkFolder.open(tmp_path), MapShards(note_process), [0]
    stage, step.one_at_a_time = work.stage("count"), shares_a_limit

    def execute(_, graph, processes):
        embedded.run(graph, [], 1)
        finished.append(len(stage.marked()) - sum(finished))

    monkeypatch.setattr(Runner, "_execute", execute)
    tasks = tasks_for([Numbers(start) for start in range(3)])
    Runner(work, beam_options=["--runner=FlinkRunner"]).map(stage, tasks, step)

    assert finished[1:] == pipelines
