"""Sorted runs, and the ranges of keys that are read from them."""

import numpy as np
import pyarrow as pa
import pytest

from rewardsmith.storage import runs
from rewardsmith.storage.runs import Limits

LIMITS = Limits(task_bytes=32_000, fan_in=4)
KEYS = {
    "uniform": lambda rng, count: rng.integers(0, 2**64, count, np.uint64),
    "one key": lambda rng, count: np.full(count, 7),
    "mostly one key": lambda rng, count: (
        rng.integers(0, 99, count) * (rng.random(count) < 0.1) % 50
    ),
    "bytes": lambda rng, count: pa.array([rng.bytes(2) for _ in range(count)], pa.binary(2)),
}


def stored(folder, keys):
    """Four long runs, each made as a merge makes it."""
    table, made = pa.table({"key": keys, "row": range(len(keys))}), []
    for number in range(LIMITS.fan_in):
        own = table.take(np.arange(number, len(table), LIMITS.fan_in)).sort_by("key")
        parts = (own[at : at + 500] for at in range(0, len(own), 500))
        runs.write(f"{folder}/{number}", parts, "key", LIMITS)
        made.append([block for run in runs.written(f"{folder}/{number}") for block in run])
    return table, made


@pytest.mark.parametrize("kind", KEYS)
def test_ranges_give_each_row_once_in_order_and_in_small_tables(tmp_path, kind):
    table, made = stored(tmp_path, KEYS[kind](np.random.default_rng(0), 40_000))

    ranges = [list(keys) for keys in runs.partition(made, "key", LIMITS)]

    parts = [part for tables in ranges for part in tables]
    merged = pa.concat_tables(parts)
    assert merged["key"].equals(table.sort_by("key")["key"])
    assert merged.sort_by("row").equals(table)
    assert max(part.nbytes for part in parts) < 2 * LIMITS.task_bytes < table.nbytes / 5
    distinct = [len(pa.concat_tables(tables)["key"].unique()) for tables in ranges if tables]
    assert sum(distinct) == len(table["key"].unique())


def test_what_ranges_read_is_linear_in_the_rows(tmp_path):
    for count in (20_000, 200_000):
        _, made = stored(tmp_path / str(count), KEYS["uniform"](np.random.default_rng(0), count))
        ranges = runs.partition(made, "key", LIMITS)

        assert sum(keys.size for keys in ranges) < 1.4 * sum(b.size for run in made for b in run)
        assert (
            max(len({block.url for block in keys.blocks}) for keys in ranges) <= 2 * LIMITS.fan_in
        )


def test_runs_count_only_once_their_marker_is_written(tmp_path):
    def failing():
        yield pa.table({"key": range(10_000)})
        raise OSError("The disk is full")

    with pytest.raises(OSError, match="full"):
        runs.write(f"{tmp_path}/0", failing(), "key", LIMITS)
    runs.write(f"{tmp_path}/1", [], "key", LIMITS)

    assert (runs.written(f"{tmp_path}/0"), runs.written(f"{tmp_path}/1")) == (None, [])
