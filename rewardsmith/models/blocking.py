"""Passes between synchronous and asynchronous code, without leaving the caller's thread.

Users' code relies on that: a verifier that times out by a signal works only in the main thread.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")
_MOST_THREADS = 1024  # an endpoint's highest concurrency; each starts only when it is needed
_SECONDS_TO_STOP = 1  # after which the requests in flight end in the background
# Loops are used again, because a user's asynchronous client stays bound to the first one it meets.
_spare_loops: list[asyncio.AbstractEventLoop] = []


@contextmanager
def outside_loop() -> Iterator[None]:
    """Sets this thread's running loop aside, such as a notebook's, so that another one can run."""
    loop = asyncio._get_running_loop()
    task = loop and asyncio.current_task(loop)
    if task:
        asyncio._leave_task(task.get_loop(), task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if task:
            asyncio._enter_task(task.get_loop(), task)


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Returns the coroutine's result. Ctrl-C cancels it, and lets it clean up in the background."""
    try:
        loop = _spare_loops.pop()
    except IndexError:
        loop = asyncio.new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    task = loop.create_task(coroutine)
    try:
        # Not `asyncio.run`, whose Ctrl-C waits for the next `await`, however long a model computes.
        with outside_loop():
            result = loop.run_until_complete(task)
    except BaseException:
        (cleaner := threading.Thread(target=_clean_up, args=[task], daemon=True)).start()
        cleaner.join(_SECONDS_TO_STOP)
        raise
    _spare_loops.append(loop)
    return result


def _clean_up(task: asyncio.Task[Any]) -> None:
    """Cancels a task and waits for it, and then does so with those that it has left."""
    loop, left = task.get_loop(), {task}
    while left:
        for other in left:
            other.cancel()
        ended = asyncio.gather(*left, return_exceptions=True)
        while not ended.done():
            with suppress(KeyboardInterrupt, RuntimeError):  # a task may pass the interrupt on
                loop.run_until_complete(ended)
        left = asyncio.all_tasks(loop)
    loop.stop()
    loop.run_forever()  # one turn, which uses up any order to stop that the interrupt left
    _spare_loops.append(loop)


@atexit.register
def _close_spare_loops() -> None:
    while _spare_loops:
        _spare_loops.pop().close()


if hasattr(os, "register_at_fork"):  # a child would share each loop's selector with its parent
    os.register_at_fork(after_in_child=_spare_loops.clear)
