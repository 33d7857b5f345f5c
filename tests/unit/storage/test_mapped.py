"""Arrays that the processes of a machine share."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import psutil
import pytest

from rewardsmith.storage import mapped


class Inner(NamedTuple):
    records: np.ndarray
    nothing: np.ndarray


class Outer(NamedTuple):
    numbers: np.ndarray
    inner: Inner


class Builder:
    calls = 0

    def __call__(self):
        self.calls += 1
        return Outer(np.arange(1000), Inner(np.ones(3, "u4,f4"), np.zeros(0)))


@pytest.fixture
def build():
    return Builder()


def test_of_several_that_ask_at_once_one_builds_and_all_map_the_same_file(tmp_path, build):
    with ThreadPoolExecutor(4) as pool:
        values = [*pool.map(lambda _: mapped.shared(Outer, f"{tmp_path}/a/b", build), range(4))]

    assert build.calls == 1
    assert {value.numbers.base.filename for value in values} == {tmp_path / "a/b/numbers.npy"}
    np.testing.assert_equal(values[-1], build())


@pytest.mark.parametrize("damage", ["a changed byte", "a lost array", "lost checksums"])
def test_a_damaged_value_is_built_again(tmp_path, build, damage):
    mapped.shared(Outer, f"{tmp_path}/a", build)
    path = tmp_path / "a" / ("checksums.json" if "checksums" in damage else "numbers.npy")
    path.unlink() if "lost" in damage else path.write_bytes(path.read_bytes()[:-1] + b"\1")

    np.testing.assert_equal(mapped.shared(Outer, f"{tmp_path}/a", build), build())


def test_the_value_that_was_used_longest_ago_makes_room(tmp_path, build):
    held = []
    for age, name in enumerate("abc"):
        held.append(mapped.shared(Outer, f"{tmp_path}/{name}", build))
        os.utime(tmp_path / name, (age, age))

    for name in "ad":
        mapped.shared(Outer, f"{tmp_path}/{name}", build)

    assert {path.name for path in tmp_path.glob("*/")} == set("acd")
    assert held[1].numbers.sum() == 499_500


def test_a_folder_that_cannot_be_written_costs_only_the_sharing(tmp_path, build):
    (tmp_path / "file").touch()

    np.testing.assert_equal(mapped.shared(Outer, f"{tmp_path}/file/a/b", build), build())


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc keeps what is freed")
def test_memory_that_is_freed_between_living_arrays_goes_back():
    arrays = [np.ones(1 << 16, np.uint8) for _ in range(2000)]  # too small to be mapped apart
    arrays = arrays[::50]
    before = psutil.Process().memory_info().rss

    mapped.release_memory()

    assert before - psutil.Process().memory_info().rss > 100e6
