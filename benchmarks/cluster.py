"""Deduplication and a lexical audit on Dask, with an S3 server on loopback and a worker killed.

`REWARDSMITH_CLUSTER_ROWS` sets the size, which is 20M prompts. That takes an hour and 40 GB.
"""

import os
import re
import resource
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest
import yaml
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from werkzeug.http import parse_range_header

from benchmarks import leak_exam
from benchmarks.common import exam, fresh
from benchmarks.speed import recipe
from rewardsmith.storage import files
from tests.support.dask_cluster import DaskCluster
from tests.support.object_store import ObjectStore

_ROWS_A_FILE = 100_000
_POOL = "s3://bench/pool"


def _upload(store, folder, rows):
    for start in range(0, rows, _ROWS_A_FILE):
        leak_exam.pool(folder / "part", _ROWS_A_FILE, seed=start, first=start)
        store.files.put_file(folder / "part", f"{_POOL}/{start // _ROWS_A_FILE:04}.jsonl")


def _use(process):
    """Gives a process's CPU seconds and its memory in GB."""
    return sum(process.cpu_times()[:2]), process.memory_info().rss / 1e9


def _disturbed(cluster, store, stage, half, *arguments):
    """Runs a command. Once a stage has `half` shards, one worker is killed and another joins."""
    start, requests, killed = time.perf_counter(), store.methods.copy(), False
    before = {node.pid: _use(node)[0] for node in cluster.living()}
    driver, used = cluster.submit(*arguments), {}
    os.set_blocking(driver.stdout.fileno(), False)
    stored, disk = 0, shutil.disk_usage(tempfile.gettempdir()).used
    while driver.poll() is None:
        for process in (psutil.Process(driver.pid), *cluster.living()):
            with suppress(psutil.NoSuchProcess):
                seconds, memory = _use(process)
                used[process.pid] = seconds, max(memory, used.get(process.pid, (0, 0))[1])
        stored = max(stored, shutil.disk_usage(tempfile.gettempdir()).used - disk)
        print((driver.stdout.buffer.read() or b"").decode(errors="replace"), end="", flush=True)
        if not killed and len(re.findall(stage, "\n".join(store.markers))) >= half:
            cluster.living()[1].kill()
            cluster.start("worker")
            killed = True
        time.sleep(1)
    if driver.returncode or not killed:
        raise SystemExit("The run failed, or ended before a worker was killed.")
    cpu = {pid: seconds - before.get(pid, 0) for pid, (seconds, _) in used.items()}
    roles = {"driver": [driver.pid], "scheduler": [cluster.nodes[0].pid]}
    roles["workers"] = [node.pid for node in cluster.nodes[1:] if node.pid in used]
    figures = {
        "seconds": time.perf_counter() - start,
        "peak_stored_gb": stored / 1e9,
        "requests": dict(store.methods - requests),
        "cpu_seconds": {role: sum(cpu[pid] for pid in pids) for role, pids in roles.items()},
        "peak_gb": {role: max(used[pid][1] for pid in pids) for role, pids in roles.items()},
    }
    print(arguments[0], figures, flush=True)
    return figures


class _Store(ObjectStore):
    """Also counts requests by kind, and notes which shards are finished."""

    def __init__(self, patch):
        super().__init__(patch)
        self.markers, self.methods = [], Counter()

    def _answer(self, environ, start_response):
        is_listing = "list-type" in environ["QUERY_STRING"]
        self.methods["LIST" if is_listing else environ["REQUEST_METHOD"]] += 1
        if environ["REQUEST_METHOD"] == "PUT" and environ["PATH_INFO"].endswith(".done.json"):
            self.markers.append(environ["PATH_INFO"])
        if environ["REQUEST_METHOD"] == "GET" and "HTTP_RANGE" in environ:
            path = environ["PATH_INFO"].removeprefix("/bench/")
            if key := s3_backends[DEFAULT_ACCOUNT_ID]["aws"].get_object("bench", path):
                return _part(key, environ["HTTP_RANGE"], start_response)
        return super()._answer(environ, start_response)


def _part(key, wanted, start_response):
    """Answers for a range of an object. moto itself would read the whole object to do so."""
    start, stop = parse_range_header(wanted).range_for_length(key.size)
    with key.lock:
        key._value_buffer.seek(start)
        content = key._value_buffer.read(stop - start)
    span = f"bytes {start}-{stop - 1}/{key.size}"
    headers = {"Content-Length": str(len(content)), "Content-Range": span, "ETag": key.etag}
    start_response("206 Partial Content", [*headers.items()])
    return [content]


def run():
    rows, folder = int(os.environ.get("REWARDSMITH_CLUSTER_ROWS", 20_000_000)), fresh("cluster")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # the server keeps each object open
    half = rows // 17_000  # a shard has about 8,500 prompts
    with pytest.MonkeyPatch.context() as patch, _Store(patch) as store:
        patch.setenv("MOTO_S3_DEFAULT_KEY_BUFFER_SIZE", str(1 << 16))  # larger ones go to disk
        _upload(store, folder, rows)
        (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe(_POOL, "deduplicate")))
        build = ["build", folder / "recipe.yaml", "--until=deduplicate", "--out=s3://bench/build"]
        audit = ["audit", _POOL, "--against", exam() / "evals", "--mode=lexical"]
        with DaskCluster(folder) as cluster:
            cluster.start("scheduler", "worker", "worker")
            figures = {
                "deduplicate": _disturbed(cluster, store, r"_sort-\w+/1/", half, *build),
                "audit": _disturbed(cluster, store, "/scan-", half, *audit, "--out=s3://bench/a"),
            }
        summary = files.read_json("s3://bench/a/summary.json")
    return {"prompts": rows} | figures | {name: summary[name] for name in ("rows", "contaminated")}
