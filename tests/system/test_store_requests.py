"""What reading and deduplication ask of an object store."""

import s3fs

from rewardsmith.pipelines.runner import Runner
from rewardsmith.schemas.source import Source
from rewardsmith.sources.locate import locate
from rewardsmith.sources.reader import open_input
from rewardsmith.storage import files
from rewardsmith.storage.runs import Limits
from rewardsmith.storage.work import WorkFolder
from tests.support.duplicates import RULES, as_stage, chain, expected_drops


def test_requests_to_a_store_grow_with_the_shards_and_not_their_square(store):
    def requests(shards):
        rows, before = chain(10 * shards), store.requests
        runner = Runner(WorkFolder.open(f"s3://bench/{shards}"))
        found = as_stage(runner, rows, size=10, limits=Limits(task_bytes=100_000, fan_in=4))
        assert found == expected_drops(rows, RULES)
        return store.requests - before

    # Four times the shards take one more level of merging.
    assert requests(20) < 5 * requests(5)


def test_opening_a_file_does_not_fetch_it_for_every_look_at_its_start(store, monkeypatch):
    content, fetched = '{"prompt": "Où est la gare ?"}\n'.encode() * 300_000, []
    files.write_bytes("s3://bench/pool.jsonl", content)
    fetch = s3fs.S3File._fetch_range

    def counted(file, start, end):
        fetched.append(len(part := fetch(file, start, end)))
        return part

    monkeypatch.setattr(s3fs.S3File, "_fetch_range", counted)

    open_input(locate(Source.parse("s3://bench/pool.jsonl")).found[0])

    # Its encoding and its first rows are read as streams, which may go on to its end.
    assert len(content) <= sum(fetched) < 3 * len(content)
