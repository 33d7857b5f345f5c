"""The workarounds for the embedded runner's worker processes."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import psutil
import pytest

import rewardsmith
from rewardsmith import InputError, RunInterrupted
from rewardsmith.pipelines.checkpoint import checkpoint
from rewardsmith.pipelines.runner import Runner
from rewardsmith.storage.work import WorkFolder
from tests.support.counting import Apply, Numbers, note_process, noting, run
from tests.support.files import edit_recipe, read_jsonl, sample_recipe, write_jsonl


def note_listeners(batch):
    sockets = psutil.Process(os.getppid()).net_connections()
    return noting(batch, (s.laddr.ip for s in sockets if s.status == "LISTEN"))


def refuse(batch):
    raise InputError("first line\nsecond line")


def die(batch):
    if batch.number == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return batch


def linger(folder, batch):
    Path(folder, f"{os.getpid()}.pid").touch()
    time.sleep(60)


def run_lingering(folder):
    run(folder, partial(linger, folder), workers=2)


def test_an_error_in_a_worker_arrives_as_it_was_raised(tmp_path):
    with pytest.raises(InputError) as caught:
        run(tmp_path, refuse, workers=2)

    assert str(caught.value) == "first line\nsecond line"


def test_workers_are_processes_even_where_python_has_a_space_in_its_path(tmp_path, monkeypatch):
    (tmp_path / "my env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "my env" / "bin" / "python"))

    processes = run(tmp_path / "work", note_process, workers=2).statistics.notes

    assert len(processes - {str(os.getpid())}) == 2


def test_the_driver_listens_on_loopback_alone(tmp_path):
    addresses = run(tmp_path, note_listeners, workers=2).statistics.notes

    assert addresses
    assert all(address.endswith("127.0.0.1") for address in addresses)


def test_a_killed_worker_stops_the_run_instead_of_hanging_it(tmp_path):
    with pytest.raises(RunInterrupted, match="worker process died"):
        run(tmp_path, die, workers=2)

    assert run(tmp_path, note_process).kept == 12


def test_workers_do_not_outlive_a_killed_driver(tmp_path):
    code = "import sys; from tests.system.test_workers import *; run_lingering(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path]) as driver:
        while len(list(tmp_path.glob("*.pid"))) < 2 and driver.poll() is None:
            time.sleep(0.1)
        workers = [psutil.Process(int(path.stem)) for path in tmp_path.glob("*.pid")]
        driver.kill()

    _, left = psutil.wait_procs(workers, timeout=10)
    assert len(workers) == 2
    assert [worker for worker in left if worker.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.usefixtures("encoders")
def test_two_workers_build_what_one_does_from_its_stored_calls(tmp_path, model):
    recipe, work = sample_recipe(tmp_path), tmp_path / "work"
    alone = rewardsmith.build(recipe, tmp_path / "one", work=work, workers=1)
    rows = read_jsonl(tmp_path / "prompts.jsonl")
    for part in range(2):  # two files make two shards
        write_jsonl(tmp_path / f"parts/{part}.jsonl", rows[part::2])
    edit_recipe(recipe, sources=[{"name": "chats", "path": "parts"}])

    shared = rewardsmith.build(recipe, tmp_path / "two", work=work, workers=2)

    assert (shared.content_digest, shared.model_calls) == (alone.content_digest, {})


def note_variable(batch):
    return noting(batch, [f"{os.getpid()} {os.environ['STAGE']}"])


def test_kept_workers_serve_each_stage_as_the_driver_then_stands_and_end_with_the_block(
    tmp_path, monkeypatch
):
    runner, seen = Runner(WorkFolder.open(tmp_path), 2), {}
    with runner.pool.kept():
        for stage in ("first", "second"):
            monkeypatch.setenv("STAGE", stage)
            seen[stage] = checkpoint(
                runner, stage, Numbers(), Apply(note_variable)
            ).statistics.notes

    processes = [note.split()[0] for note in seen["first"]]
    assert len(processes) == 2
    assert seen["second"] == {f"{process} second" for process in processes}
    assert not any(psutil.pid_exists(int(process)) for process in processes)


def test_kept_workers_import_from_a_folder_that_the_driver_has_added_since(tmp_path, monkeypatch):
    (tmp_path / "late_plugin.py").write_text("def keep(batch):\n    return batch\n")
    runner = Runner(WorkFolder.open(tmp_path / "work"), 2)
    with runner.pool.kept():
        checkpoint(runner, "first", Numbers(), Apply(note_process))
        monkeypatch.syspath_prepend(tmp_path)
        late = import_module("late_plugin")

        assert checkpoint(runner, "second", Numbers(), Apply(late.keep)).kept == 12


def test_a_failed_stage_leaves_no_worker_to_go_on_with_its_tasks(tmp_path):
    runner = Runner(WorkFolder.open(tmp_path), 2)
    with runner.pool.kept():
        processes = checkpoint(runner, "first", Numbers(), Apply(note_process)).statistics.notes
        with pytest.raises(InputError):
            checkpoint(runner, "second", Numbers(), Apply(refuse))

        assert not any(psutil.pid_exists(int(process)) for process in processes)
