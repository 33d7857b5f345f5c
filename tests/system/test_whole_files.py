"""Workers hash, stage and copy an audit's files where that takes long enough."""

import hashlib
import os
from pathlib import Path

import pytest

from rewardsmith.pipelines import runner
from rewardsmith.pipelines.runner import Runner
from rewardsmith.storage import files
from rewardsmith.storage.jobs import Job
from rewardsmith.storage.work import WorkFolder
from tests.support.jobs import Audit


@pytest.fixture
def processes(tmp_path):
    """Says which process ran each job of so many seconds."""

    def spread(*seconds, workers=2):
        jobs = [Job(os.getpid, each) for each in seconds]
        return Runner(WorkFolder.open(str(tmp_path)), workers).spread("read", jobs)

    return spread


def test_long_jobs_go_to_the_workers_and_the_drivers_own_stay(processes, tmp_path):
    first, own, second = processes(20, 0, 20)

    assert own == os.getpid()
    assert len({first, own, second}) == 3
    assert not [*tmp_path.glob("stages/*")]


def test_no_worker_is_started_for_what_it_would_not_speed_up(processes):
    assert {*processes(1, 1), *processes(100), *processes(20, 20, workers=1)} == {os.getpid()}


def test_an_audit_gives_the_same_when_workers_read_and_copy_its_files(tmp_path, cli, monkeypatch):
    job = Audit.make(tmp_path / "prompts")
    assert cli(*job.arguments(tmp_path / "alone")).status == 0
    monkeypatch.setattr(runner, "SECONDS_WORTH_WORKERS", 0)
    monkeypatch.setattr(runner, "SECONDS_WORTH_RUNNING_WORKERS", 0)

    ran = cli(*job.arguments(tmp_path / "spread"), "--workers", 2)

    assert "read: 3/3" in ran.err
    assert "write: 3/3" in ran.err
    assert job.outcome(tmp_path / "spread") == job.outcome(tmp_path / "alone")
    for source in files.read_json(f"{tmp_path}/spread/summary.json")["sources"]:
        assert source["digest"] == hashlib.sha256(Path(source["name"]).read_bytes()).hexdigest()
