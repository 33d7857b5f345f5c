"""Says how long the texts that this process is embedding will take."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

_READ = 1000  # about the most characters of a text that an encoder reads
_EACH = 20  # what any text costs, in characters
_ends: dict[object, tuple[int, float]] = {}
"""For each job under way: its texts that are left, and when it should end."""


def _work(texts: Sequence[str]) -> int:
    return sum(_EACH + min(len(text), _READ) for text in texts)


@contextmanager
def of(
    texts: Sequence[str], clock: Callable[[], float] = time.monotonic
) -> Iterator[Callable[[Sequence[str]], None]]:
    """Yields a function that notes some of the texts as done.

    The pace is taken in characters, as short texts go first. It counts from the end of the first
    few, which waited for the model to load.
    """
    job, count, work = object(), len(texts), _work(texts)
    first: list[tuple[float, int]] = []

    def finished(some: Sequence[str]) -> None:
        nonlocal count, work
        count, work, now = count - len(some), work - _work(some), clock()
        if first:
            _ends[job] = count, now + work * (now - first[0][0]) / (first[0][1] - work)
        first.append((now, work))

    try:
        yield finished
    finally:
        _ends.pop(job, None)


def left(now: float) -> tuple[int, float]:
    """Gives the texts that are waiting and their seconds, as far as a pace is known."""
    jobs = [*_ends.values()]
    return sum(count for count, _ in jobs), max([0, *(end - now for _, end in jobs)])
