"""The storage design on a real distributed engine: two Dask workers, and S3 on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import fsspec
import pytest
import s3fs
from moto.server import ThreadedMotoServer

import rewardsmith
from tests.support.containers import WRITERS
from tests.support.files import sample_recipe, texts_in

NODE = [sys.executable, str(Path(__file__).parent / "support" / "dask_node.py")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    access = {"key": "test", "secret": "test", "endpoint_url": endpoint}
    store = s3fs.S3FileSystem(**access, use_listings_cache=False)
    store.mkdir("bench", region_name="eu-west-1")
    keys = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "eu-west-1",
    }
    environment = os.environ | keys | {"FSSPEC_S3_ENDPOINT_URL": endpoint}
    scheduler_file, logs = folder / "scheduler.json", [folder / f"{n}.log" for n in range(3)]
    nodes = []

    def run(*arguments):
        address = json.loads(scheduler_file.read_text())["address"]
        command = [
            *NODE,
            "driver",
            *map(str, arguments),
            "--",
            "--runner=DaskRunner",
            f"--dask_client_address={address}",
        ]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    try:
        for role, log in zip(("scheduler", "worker", "worker"), logs, strict=True):
            with log.open("w") as file:
                nodes.append(
                    subprocess.Popen(
                        [*NODE, role, scheduler_file], env=environment, cwd=folder, stderr=file
                    )
                )
        for _ in range(300):
            if all("Registered to" in log.read_text() for log in logs[1:]):
                break
            time.sleep(0.2)
        else:
            pytest.fail(logs[1].read_text())
        yield SimpleNamespace(run=run, store=store, access=access)
    finally:
        for node in nodes:
            node.kill()
            node.wait()
        server.stop()


def test_a_build_gives_the_same_funnel_on_dask_with_its_work_folder_on_s3(cluster, tmp_path, cli):
    recipe = sample_recipe(tmp_path / "recipe", decontamination={"mode": "lexical"})
    arguments = ("build", recipe, "--out", tmp_path / "out", "--until", "shortlist")

    distributed = cluster.run(*arguments, "--work", "s3://bench/work")
    embedded = cli(*arguments)

    assert distributed.returncode == 0, distributed.stderr
    assert distributed.stdout.partition("\n\n")[0] == embedded.out.partition("\n\n")[0]
    assert "4 contaminated" in distributed.stdout
    assert len(cluster.store.glob("bench/work/stages/decontaminate-*/*.done.json")) == 1


@pytest.mark.parametrize("extension", WRITERS)
def test_any_container_is_audited_on_s3(cluster, tmp_path, monkeypatch, extension):
    monkeypatch.setitem(fsspec.config.conf, "s3", cluster.access)
    rows = [{"id": "a", "prompt": "Which river runs through Vienna?"}, {"id": "b", "prompt": "Hi"}]
    cluster.store.pipe(f"bench/rows.{extension}", WRITERS[extension](rows))
    (tmp_path / "eval.txt").write_text(rows[0]["prompt"])
    out = f"s3://bench/audit-{extension}"

    rewardsmith.audit(f"s3://bench/rows.{extension}", tmp_path / "eval.txt", out, mode="lexical")

    assert texts_in(f"{out}/clean") == ["Hi"]


def test_an_audit_of_files_on_s3_gives_the_same_matches(cluster, tmp_path):
    folder = rewardsmith.init(tmp_path / "in").parent
    for name in ("a.jsonl", "b.jsonl", "c.jsonl"):
        cluster.store.put_file(folder / "prompts.jsonl", f"bench/in/{name}")
    evals = folder / "word_problems.jsonl"

    done = cluster.run(
        "audit",
        "s3://bench/in",
        "--against",
        evals,
        "--out",
        "s3://bench/audit",
        "--mode",
        "lexical",
    )
    local = rewardsmith.audit(folder / "prompts.jsonl", evals, tmp_path / "audit", mode="lexical")

    assert done.returncode == 0, done.stderr
    summary = json.loads(cluster.store.cat_file("bench/audit/summary.json"))
    assert (
        [source["contaminated"] for source in summary["sources"]]
        == [local.contaminated] * 3
        == [3] * 3
    )
    assert (
        cluster.store.cat_file("bench/audit/clean/b.jsonl")
        == (tmp_path / "audit/clean/prompts.jsonl").read_bytes()
    )
