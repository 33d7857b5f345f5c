"""Checksums, leases, refused writes, and inputs that change or fail under a run."""

import threading
import time
import uuid
from contextlib import suppress

import pyarrow as pa
import pytest

import rewardsmith
from rewardsmith import InputError, Progress, RunInterrupted
from rewardsmith.models import hub, rewards, worker_models
from rewardsmith.models.asking import Ask, ask_all
from rewardsmith.models.client import Client
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.rewards import RewardSpec
from rewardsmith.schemas.source import Source
from rewardsmith.sources.locate import locate
from rewardsmith.storage import files, leases, sealed
from rewardsmith.storage.work import WorkFolder
from tests.support.containers import WRITERS
from tests.support.files import EVAL, FERRY, FRESH, fill_disk


def flips(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        yield


def test_no_changed_bit_passes_for_a_sealed_record(tmp_path):
    record = {"reply": {"text": "2 + 2 = 4", "tokens": 17}}
    sealed.write(f"{tmp_path}/record", record)
    assert sealed.read(f"{tmp_path}/record") == record

    for _ in flips(tmp_path / "record"):
        assert (sealed.read(f"{tmp_path}/record") or record)["reply"] == record["reply"]


def test_no_changed_bit_passes_for_a_sealed_table(tmp_path):
    table = pa.table({"n": [1, 2, 3]})
    checksum = sealed.write_table(f"{tmp_path}/table", table)
    assert sealed.read_table(f"{tmp_path}/table", checksum) == table

    for _ in flips(tmp_path / "table"):
        assert sealed.read_table(f"{tmp_path}/table", checksum) is None


def test_a_name_with_brackets_removes_only_itself(store):
    for name in ("[ab]/x", "[ab].json", "a/x"):
        files.write_bytes(f"s3://bench/{name}", b"")

    files.remove("s3://bench/[ab]")

    assert files.names_in("s3://bench") == ["[ab].json", "a"]


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr(leases, "BEAT", 0.02)
    return WorkFolder.open(f"memory://{uuid.uuid4().hex}")


def test_an_object_store_takes_one_run_at_a_time(remote):
    other = WorkFolder(remote.url)
    with remote.held(print), pytest.raises(RunInterrupted, match="Another run"), other.held(print):
        pass

    notes = []
    with remote.held(notes.append):
        assert notes == []


def test_of_runs_that_start_together_no_two_go_on(remote):
    inside, most, start = [], [], threading.Barrier(4)

    def run():
        start.wait()
        try:
            with WorkFolder(remote.url).held(print):
                inside.append(1)
                time.sleep(0.1)
                most.append(len(inside))
                inside.pop()
        except RunInterrupted:
            most.append(0)

    threads = [threading.Thread(target=run) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert (len(most), max(most) <= 1) == (4, True)


def test_a_dead_run_is_replaced_and_its_workers_stop(remote, monkeypatch):
    monkeypatch.setattr(leases, "SILENCE", 0.1)
    dead, notes = WorkFolder(remote.url), []
    files.write_bytes(dead.lease, b"7")
    dead.require_held()

    with remote.held(notes.append):
        remote.require_held()
        with pytest.raises(RunInterrupted, match="taken over"):
            dead.require_held()

    assert "Waiting" in notes[0]


def test_a_worker_stops_paying_when_its_run_has_ended(remote, server):
    def script(seen):
        files.remove(remote.lease)
        return "ok"

    server.script, server.latency = script, 0.02
    client = Client(remote.cache, lease=remote.lease)
    spec = RewardSpec(model=f"openai:m@{server.url}")

    with remote.held(print), pytest.raises(RunInterrupted, match="taken over"):
        client.run(asking(server, str(number)) for number in range(200))
    assert 0 < (paid := len(server.seen)) < 200
    with pytest.raises(RunInterrupted, match="taken over"):
        rewards.backend(rewards.pin(spec), remote.cache, remote.lease).score_all([("p", "r")])
    assert len(server.seen) == paid


async def asking(server, prompt="p"):
    (reply,) = await ask_all([Ask(ChatModel(model=f"openai:m@{server.url}"), prompt, "test")])
    return reply.text


@pytest.mark.parametrize(("is_paid_elsewhere", "kept"), [(False, "1"), (True, "2")])
def test_a_reply_that_could_not_be_stored_is_kept_and_replaces_none(
    tmp_path, server, monkeypatch, is_paid_elsewhere, kept
):
    client, server.script = Client(f"{tmp_path}/cache"), lambda _: str(len(server.seen))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):  # noqa: PT012
        fill_disk(patch, after=0)
        client.run([asking(server)])
    with monkeypatch.context() as patch:
        patch.setenv("REWARDSMITH_CACHE", "/dev/null")
        client.run([asking(server)] if is_paid_elsewhere else [])

    assert client.run([asking(server)])[0] == [kept]
    assert len(server.seen) == int(kept)


@pytest.mark.parametrize("pattern", ["", "/*/*.jsonl", "/**/*.jsonl"])
def test_one_failed_request_never_loses_an_eval(store, pattern):
    for name in ("a/x", "a/y", "b/z"):
        files.write_bytes(f"s3://bench/a/evals/{name}.jsonl", b'{"prompt": "Why?"}\n')
    source, before = Source.parse(f"s3://bench/a/evals{pattern}"), store.requests
    assert len(locate(source).found) == 3

    for offset in range(1, store.requests - before + 1):
        store.fails = (store.requests + offset).__eq__
        with suppress(InputError):
            assert len(locate(source).found) == 3
    store.fails = lambda number: False


def test_a_worker_takes_the_drivers_commits_weights_and_offline_setting(tmp_path, monkeypatch):
    from huggingface_hub import constants

    for commit in "ab":
        snapshot = tmp_path / "hub/models--lab--m/snapshots" / (commit * 40)
        files.write_bytes(f"{snapshot}/config.json", b"{}")
    main, folder = f"{tmp_path}/hub/models--lab--m/refs/main", f"{tmp_path}/own"
    monkeypatch.setattr(constants, "HF_HUB_CACHE", f"{tmp_path}/hub")
    seen = []
    try:
        for commit, workers_own in ("ab", "ba"):
            files.write_bytes(main, commit.encode() * 40)
            files.write_bytes(f"{folder}/weights", commit.encode())
            with hub.offline(True):
                packed = worker_models.pack(["hf:lab/m", f"hf:{folder}"], f"{tmp_path}/work")
            files.write_bytes(main, workers_own.encode() * 40)
            worker_models.unpack(packed)
            seen.append((hub.resolve_revision("lab/m"), hub.resolve_revision(folder)))
            assert constants.HF_HUB_OFFLINE
    finally:
        worker_models.unpack(worker_models.WorkerModels(False, (), ()))

    assert [commit for commit, _ in seen] == ["a" * 40, "b" * 40]
    assert seen[0][1] != seen[1][1]


def test_two_audits_cannot_share_a_folder(tmp_path, audit):
    with (
        WorkFolder.open(tmp_path / "out/.work").held(print),
        pytest.raises(RunInterrupted, match="using"),
    ):
        audit([FRESH])


@pytest.mark.parametrize("extension", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("shards_done", [0, 1])
def test_a_leak_that_arrives_during_an_audit_is_not_called_clean(tmp_path, extension, shards_done):
    path = tmp_path / f"rows.{extension}"
    path.write_bytes(before := WRITERS[extension]([{"id": "a", "prompt": "x" * len(FERRY)}]))

    class Meddler(Progress):
        def update(self, stage, done, *_):
            if done == shards_done:
                path.write_bytes(WRITERS[extension]([{"id": "a", "prompt": FERRY}]))

    def audit(**options):
        return rewardsmith.audit(path, EVAL, tmp_path / "out", mode="lexical", **options)

    with pytest.raises(InputError, match="changed while it was being read"):
        audit(progress=Meddler())
    assert list(tmp_path.glob("out/clean/*")) == []
    assert audit().contaminated == 1
    path.write_bytes(before)
    assert audit().contaminated == 0
