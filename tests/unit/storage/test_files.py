"""Drafts, the user's cache folder, and the work folder's lock."""

import errno
import fcntl
import os

import pytest

from rewardsmith import RunInterrupted
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder


def test_a_draft_folder_appears_whole_or_not_at_all(tmp_path):
    def write(is_stopped):
        with files.draft_of(f"{tmp_path}/out") as draft:
            files.write_bytes(f"{draft}/a/b", b"x")
            assert files.names_in(str(tmp_path)) == []
            if is_stopped:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(is_stopped=True)
    assert os.listdir(tmp_path) == []
    write(is_stopped=False)
    assert (os.listdir(tmp_path), (tmp_path / "out/a/b").read_bytes()) == (["out"], b"x")


def test_a_cache_that_exists_stays_in_use_on_any_platform(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("REWARDSMITH_CACHE", "~/chosen")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda *_: "Library/Caches/rewardsmith")
    assert files.user_cache() == f"{tmp_path}/chosen"

    monkeypatch.delenv("REWARDSMITH_CACHE")
    assert files.user_cache() == "Library/Caches/rewardsmith"

    (tmp_path / ".cache/rewardsmith").mkdir(parents=True)
    assert files.user_cache() == f"{tmp_path}/.cache/rewardsmith"


def test_the_lock_keeps_out_an_earlier_versions_run_and_spares_a_file_of_its_name(tmp_path):
    (tmp_path / "lock").write_text("mine")
    work = WorkFolder.open(tmp_path)

    with open(tmp_path / "lock") as theirs:
        fcntl.flock(theirs, fcntl.LOCK_EX)
        with pytest.raises(RunInterrupted, match="Another run"), work.held(print):
            pass
    with work.held(print):
        pass

    assert (tmp_path / "lock").read_text() == "mine"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_is_held_by_a_lease(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    work = WorkFolder.open(tmp_path)

    with work.held(print):
        work.require_held()
