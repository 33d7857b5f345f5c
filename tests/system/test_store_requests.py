"""What deduplication asks of an object store."""

from rewardsmith.pipelines.runner import Runner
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
