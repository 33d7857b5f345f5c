"""A real distributed engine: two Dask workers that share only an S3 server with their driver."""

import json
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import apache_beam as beam
import pytest
import yaml
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import rewardsmith
from rewardsmith.storage import files
from tests.support import long_world, tiny_rewards, user_pipeline, world
from tests.support.containers import WRITERS
from tests.support.dask_cluster import DaskCluster, finish
from tests.support.files import (
    FERRY,
    FRESH,
    SAMPLE,
    edit_recipe,
    read_jsonl,
    sentence,
    texts_in,
    write_jsonl,
)
from tests.support.jobs import AWKWARD, CONCURRENCY, Audit, Build, uploaded
from tests.support.server import ScriptedServer

BUCKET = f"s3://bench/{AWKWARD}"


@pytest.fixture(scope="module")
def cluster(store, tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("cluster")) as running:
        running.start("scheduler", "worker", "worker")
        yield running


@pytest.fixture(scope="module")
def embedded(cluster, store):
    """A build on the embedded runner and a local disk, and the same job on S3."""
    with ScriptedServer() as server:
        server.script = world.play
        job = Build.make(cluster.disk / "recipe", server)
        release = rewardsmith.build(f"{job.inputs}/recipe.yaml", cluster.disk / "out").release
        yield SimpleNamespace(
            job=uploaded(job, store, f"{BUCKET}/recipe"),
            outcome=job.outcome(cluster.disk / "out"),
            release=release,
            calls=len(server.seen),
        )


def at_call(server, number, action):
    """Act while that call is in flight."""

    def script(seen):
        if len(server.seen) > number and seen is server.seen[number]:
            action()
        return world.play(seen)

    server.seen.clear()
    server.script, server.latency = script, 0.02


def test_a_build_loses_a_worker_and_gives_the_embedded_runners_release(cluster, embedded):
    job, server, exposed = embedded.job, embedded.job.server, []

    def kill_the_caller():
        for node in cluster.living()[1:]:
            ports = {one.raddr.port for one in node.net_connections() if one.raddr}
            if server.server_port in ports:
                node.kill()
        own = type(node)(driver.pid).net_connections()
        exposed.extend(one for one in own if one.status == "LISTEN")

    at_call(server, 20, kill_the_caller)
    driver = cluster.submit(*job.arguments(f"{BUCKET}/built"))
    finish(driver)
    survivors = len(cluster.living())
    cluster.start("worker")

    assert (survivors, exposed) == (2, [])
    assert job.outcome(f"{BUCKET}/built") == embedded.outcome
    assert embedded.calls <= len(server.seen) <= embedded.calls + CONCURRENCY


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -signal.SIGKILL), ("SIGINT", 3)])
def test_workers_do_not_race_the_run_that_follows_their_drivers(cluster, embedded, name, status):
    job, server, out = embedded.job, embedded.job.server, f"{BUCKET}/{name}"
    at_call(server, 4, lambda: driver.send_signal(signal.Signals[name]))
    server.latency = 5  # so that the first run's task outlasts the start of the second
    driver = cluster.submit(*job.arguments(out))
    finish(driver, status)

    cluster.run(*job.arguments(out))

    assert job.outcome(out) == embedded.outcome
    assert len(server.seen) <= embedded.calls + CONCURRENCY


@pytest.mark.thorough
@pytest.mark.parametrize(("preset", "script"), [("rewardbench2", world), ("longform", long_world)])
def test_every_subset_builds_alike(cluster, monkeypatch, preset, script):
    with ScriptedServer(script.play) as server:
        monkeypatch.setenv("MODEL_SERVER", server.url)
        recipe = rewardsmith.init(cluster.disk / preset, preset=preset)
        subsets = yaml.safe_load(recipe.read_text())["subsets"]
        if "Precise IF" in subsets:  # the one constraint that the script knows
            subsets["Precise IF"]["constraints"] = ["punctuation:no_comma"]
        edit_recipe(recipe, subsets=subsets, endpoints=[{"url": server.url}])
        local = rewardsmith.build(recipe, cluster.disk / "out")

        cluster.run("build", recipe, "--out", f"{BUCKET}/presets")

    name = "/".join(local.release.split("/")[-2:])
    manifest = files.read_json(f"{BUCKET}/presets/{name}/manifest.json")
    assert manifest["content_digest"] == local.content_digest


@pytest.mark.parametrize("is_on_s3", [True, False])
def test_an_audit_gives_the_embedded_runners_results(cluster, store, cli, is_on_s3):
    job, out = Audit.make(cluster.disk / "prompts"), f"{BUCKET}/audit-{is_on_s3}"
    assert cli(*job.arguments(cluster.disk / "audit")).status == 0
    expected = job.outcome(cluster.disk / "audit")
    job = uploaded(job, store, f"{BUCKET}/prompts") if is_on_s3 else job

    cluster.run(*job.arguments(out))

    assert job.outcome(out) == expected


def test_a_users_pipeline_gives_the_embedded_runners_rows(cluster, tmp_path):
    texts = [sentence(40, seed % 20) + " more" * (seed // 40) for seed in range(60)]
    rows = [{"id": id, "prompt": text} for id, text in enumerate([*texts, FERRY, None])]
    given = {
        "rows": [*rows, rows[-1], *[{"id": 99, "prompt": FRESH}] * 3],
        "evals": str(write_jsonl(cluster.disk / "private.jsonl", [FERRY])),
        "answers": read_jsonl(SAMPLE / "long_answers.jsonl"),
    }
    user_pipeline.run(lambda: beam.Pipeline(FnApiRunner()), given | {"out": tmp_path / "here"})
    expected = user_pipeline.results(tmp_path / "here")
    (tmp_path / "given.json").write_text(json.dumps(given | {"out": str(tmp_path / "there")}))

    finish(cluster.submit(tmp_path / "given.json", role="user"))

    assert len(expected["rows"]) == 20 + 2 + 1
    assert expected["rows"] == expected["tables"]
    assert expected["pairs"]
    assert user_pipeline.results(tmp_path / "there") == expected


def test_a_reward_model_on_the_drivers_disk_gives_the_same_scores(cluster, embedded, cli):
    tiny_rewards.save(cluster.disk / "model")
    arguments = ("eval", embedded.release, "--reward-model", f"hf:{cluster.disk}/model")
    assert cli(*arguments, "--out", cluster.disk / "eval").status == 0

    cluster.run(*arguments, "--out", f"{BUCKET}/eval")

    scores = files.read_bytes(f"{BUCKET}/eval/scores.jsonl")
    assert scores == (cluster.disk / "eval/scores.jsonl").read_bytes()


def test_a_judge_gives_the_same_verdicts(cluster, embedded, server, cli):
    server.script = lambda seen: f"[[{'AB'[len(seen.prompt) % 2]}]]"
    arguments = ("eval", embedded.release, "--judge", f"openai:j@{server.url}", "--limit", 8)
    assert cli(*arguments, "--out", cluster.disk / "judged").status == 0
    calls = len(server.seen)

    said = cluster.run(*arguments, "--out", f"{BUCKET}/judged")

    # Dask may run a task twice, whose calls then count again as stored ones.
    assert re.search(r"score: (\d+) of \1 calls\b.* tokens", said), said
    assert f"This run:       {calls} calls, " in said
    scores = files.read_bytes(f"{BUCKET}/judged/scores.jsonl")
    assert scores == (cluster.disk / "judged/scores.jsonl").read_bytes()


@pytest.mark.parametrize("extension", WRITERS)
def test_any_container_is_audited_on_s3(store, tmp_path, extension):
    rows = [{"id": "a", "prompt": "Which river runs through Vienna?"}, {"id": "b", "prompt": "Hi"}]
    store.files.pipe(f"bench/rows.{extension}", WRITERS[extension](rows))
    (tmp_path / "eval.txt").write_text(rows[0]["prompt"])
    out = f"s3://bench/audit-{extension}"

    rewardsmith.audit(f"s3://bench/rows.{extension}", tmp_path / "eval.txt", out, mode="lexical")

    assert texts_in(f"{out}/clean") == ["Hi"]


PROFILED = """
import gc, sys, threading, distributed, rewardsmith

def sample():
    garbage = [threading.local()]  # freeing it takes the lock that `_current_frames` holds
    garbage.append(garbage)
    del garbage
    return sys._current_frames()[threading.get_ident()].f_code.co_name

for threshold in range(1, 30):
    gc.set_threshold(threshold)
    assert {sample() for _ in range(50)} == {"sample"}
assert gc.isenabled()
"""


def test_a_collection_does_not_freeze_a_worker_that_dask_is_profiling():
    assert subprocess.run([sys.executable, "-c", PROFILED], timeout=120).returncode == 0


def test_dask_needs_a_schedulers_address(tmp_path, cli):
    done = cli(*Audit.make(tmp_path).arguments(tmp_path / "out"), "--", "--runner=dask")

    assert (done.status, "--dask_client_address" in done.err) == (2, True)
