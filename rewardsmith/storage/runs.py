"""Stores sorted runs of rows, and reads a range of keys from several of them in bounded memory.

These are the parts of an external merge sort. A run is a list of blocks, each an Arrow stream with
a checksum. A file holds many blocks, and those that lie together are fetched in one request.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from rewardsmith.errors import RunInterrupted
from rewardsmith.storage import files, sealed
from rewardsmith.storage.shards import MARKER

Key = Any
"""An integer, or bytes as hexadecimal digits, which sort the same way and fit in JSON."""
_FIRST, _LAST = attrgetter("first"), attrgetter("last")


@dataclass(frozen=True)
class Limits:
    """What bounds the memory and the requests of one task."""

    task_bytes: int = 24 << 20
    """About how much is sorted at a time."""
    fan_in: int = 32
    """How many runs are read together."""

    @property
    def block_bytes(self) -> int:
        """A task reads one block too many from each run, which is then a quarter more in all."""
        return self.task_bytes // (4 * self.fan_in)


class Block(NamedTuple):
    url: str
    start: int
    stop: int
    checksum: int
    first: Key
    last: Key

    @property
    def size(self) -> int:
        return self.stop - self.start


Run = list[Block]


def _key(cell: pa.Scalar) -> Key:
    return value.hex() if isinstance(value := cell.as_py(), bytes) else value


def _up_to(size: int, parts: Iterable[Any], size_of: Any) -> Iterator[list[Any]]:
    """Cuts a stream into lists, each of which ends once it reaches `size`."""
    held, total = [], 0
    for part in parts:
        held.append(part)
        if (total := total + size_of(part)) >= size:
            yield held
            held, total = [], 0
    if held:
        yield held


def _cut(table: pa.Table, size: int) -> Iterator[pa.Table]:
    """Cuts a table into slices of about `size` bytes, however uneven its rows are."""
    count = min(table.nbytes // size, len(table))
    if count < 2:
        yield table
        return
    for low, high in pairwise(len(table) * n // count for n in range(count + 1)):
        yield from _cut(table[low:high], size)


def _write_run(url: str, table: pa.Table, by: str, block_bytes: int) -> list[list[Any]]:
    blocks, start = [], 0
    with files.open_write(url) as file:
        for part in _cut(table, block_bytes):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, part.schema) as writer:
                writer.write_table(part)
            file.write(content := sink.getvalue())
            keys = _key(part[by][0]), _key(part[by][-1])
            blocks.append([start, start := start + len(content), zlib.crc32(content), *keys])
    return blocks


def write(stem: str, tables: Iterable[pa.Table], by: str, limits: Limits) -> None:
    """Stores tables as runs that are sorted by a column, and then a marker that lists them."""
    runs: list[Any] = []
    for held in _up_to(limits.task_bytes, filter(len, tables), attrgetter("nbytes")):
        table = pa.concat_tables(held).sort_by(by)
        held.clear()
        runs.append(_write_run(f"{stem}-{len(runs)}.run", table, by, limits.block_bytes))
        del table
    sealed.write(stem + MARKER, {"runs": runs})


def written(stem: str) -> list[Run] | None:
    """Lists the runs that `write` stored. Returns None if it did not finish."""
    if (runs := (sealed.read(stem + MARKER) or {}).get("runs")) is None:
        return None
    urls = (f"{stem}-{number}.run" for number in range(len(runs)))
    return [[Block(url, *block) for block in run] for url, run in zip(urls, runs, strict=True)]


def discard(folder: str) -> None:
    """Removes the runs in a folder. Their markers stay, and still tell what the runs held."""
    for name in files.names_in(folder):
        if name.endswith(".run"):
            files.remove_file(files.join(folder, name))


def _read(blocks: Iterable[Block]) -> Iterator[pa.Table]:
    for url, of_file in groupby(sorted(blocks), attrgetter("url")):
        together = list(of_file)
        start = together[0].start
        try:
            content = memoryview(files.read_bytes(url, start, together[-1].stop))
        except FileNotFoundError:
            content = memoryview(b"")
        for block in together:
            stream = content[block.start - start : block.stop - start]
            if zlib.crc32(stream) != block.checksum:
                files.remove(url.rpartition("-")[0] + MARKER)
                raise RunInterrupted(f"{url} is damaged. Run the command again to remake it.")
            yield pa.ipc.open_stream(pa.py_buffer(stream)).read_all()


@dataclass(frozen=True)
class KeyRange:
    """The rows of some runs whose keys are from `low` to under `high`. None leaves an end open.

    It iterates over them in order, as tables of bounded size, and can do so more than once.
    """

    blocks: Sequence[Block]
    """In the order of their first keys."""
    by: str
    limits: Limits
    low: Key = None
    high: Key = None

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    def __iter__(self) -> Iterator[pa.Table]:
        unread, carried = 0, list[pa.Table]()
        for blocks in _up_to(self.limits.task_bytes * 3 // 2, self.blocks, attrgetter("size")):
            table = pa.concat_tables([*carried, *_read(blocks)]).sort_by(self.by)
            keys, unread = table[self.by], unread + len(blocks)
            start = 0 if self.low is None else bisect_left(keys, self.low, key=_key)
            stop = end = len(keys) if self.high is None else bisect_left(keys, self.high, key=_key)
            if unread < len(self.blocks):  # what lies past the next block's first key must wait
                stop = max(start, bisect_right(keys, self.blocks[unread].first, key=_key))
            carried = [table.take(pa.arange(stop, end))]
            if start < stop:
                yield table[start:stop]
            del table, keys


def between(runs: Iterable[Run], by: str, limits: Limits, low: Key, high: Key) -> KeyRange:
    """Finds the blocks that may hold keys from `low` to under `high`."""
    blocks = []
    for run in runs:
        start = 0 if low is None else bisect_left(run, low, key=_LAST)
        blocks += run[start : None if high is None else bisect_left(run, high, key=_FIRST)]
    return KeyRange(sorted(blocks, key=_FIRST), by, limits, low, high)


def partition(runs: Sequence[Run], by: str, limits: Limits) -> list[KeyRange]:
    """Cuts runs into ranges of about a task's size. All the rows of one key are in one range."""
    blocks = sorted(chain.from_iterable(runs), key=_FIRST)
    starts = [held[0].first for held in _up_to(limits.task_bytes, blocks, attrgetter("size"))]
    bounds = [*dict.fromkeys(starts), None]
    return [between(runs, by, limits, low, high) for low, high in pairwise(bounds)]
